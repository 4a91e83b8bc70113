package transparent

import (
	"net/url"
	"slices"
	"strings"
)

const absent = "(absent)"

// A difference is a fact that a proxy has changed.
type difference struct {
	fact
	straight, proxied string
	*conversation
	all map[fact]string // of the run through the proxy
}

func (d difference) x() *exchange { return d.exchanges[d.exchange] }

func (d difference) is(of string, what ...string) bool {
	return strings.HasPrefix(d.of, of) && slices.Contains(what, d.what)
}

func (d difference) status(i int) string { return d.all[fact{i, "response", "status"}] }

// arrived reports whether the upstream got the request of an exchange.
func (d difference) arrived(i int) bool { return d.all[fact{i, "request", "arrivals"}] != "" }

// A rule is a row of the table in docs/transparency.md, and allows no more than that row says.
type rule struct {
	name   string
	allows func(difference) bool
}

var rules = []rule{
	{"Malformed escapes", func(d difference) bool {
		for i, x := range d.exchanges[:d.exchange+1] {
			path, _, _ := strings.Cut(x.request.line[1], "?")
			if _, err := url.PathUnescape(path); err != nil {
				return !d.arrived(i) && slices.Contains([]string{"400", "none"}, d.status(i)) // A reset may overtake the 400.
			}
		}
		return false
	}},
	{"A half-closed client", func(d difference) bool {
		last := len(d.exchanges) - 1
		return d.exchanges[last].plot == halfClose && (d.exchange == last || d.pipelined)
	}},
	{"No response", func(d difference) bool {
		if !d.x().plot.in(noResponse, headBreaks) || d.status(d.exchange) != "502" {
			return false
		}
		idempotent := slices.Contains([]string{"GET", "OPTIONS", "PUT", "DELETE"}, d.x().request.line[0])
		return d.of == "response" || idempotent && (d.is("request", "arrivals") && d.proxied == "II" || d.is("request", "header seawall-attempt"))
	}},
	{"Added headers", func(d difference) bool {
		if d.is("request", "header via") {
			return strings.TrimPrefix(d.proxied, d.straight+"\n") == d.x().request.line[2][5:]+" seawall"
		}
		return d.is("request", "header x-forwarded-for", "header x-forwarded-host", "header x-forwarded-proto", "header seawall-timeout-ms") ||
			d.is("response", "header seawall-retry") && d.proxied == "no"
	}},
	{"Hop-by-hop headers", func(d difference) bool {
		if d.is("response", "header connection") && d.proxied == "close" {
			return d.x().plot.in(clientSaysClose, notContinued)
		}
		return d.is("", "header connection", "header keep-alive", "header hop", "header proxy-authorization") && d.proxied == absent ||
			d.is("request", "header connection") && d.proxied == "Upgrade" ||
			d.is("request", "header te") && d.proxied == "trailers"
	}},
	{"An early response", func(d difference) bool {
		return d.x().plot == duplex && d.is("response", "header connection") && d.proxied == "close"
	}},
	{"Spelling of headers", func(d difference) bool {
		names := func(list string) []string { return slices.Sorted(strings.FieldsSeq(strings.ToLower(list))) }
		return strings.HasPrefix(d.what, "spelling") && d.proxied != absent && slices.Equal(names(d.straight), names(d.proxied))
	}},
	{"The status line", func(d difference) bool {
		return d.is("", "reason", "version") && d.proxied != absent && d.straight != absent
	}},
	{"Date", func(d difference) bool { return d.is("response", "header date") && d.straight == absent }},
	{"Pragma", func(d difference) bool {
		return d.is("", "header cache-control") && d.straight == absent && d.proxied == "no-cache" && d.all[fact{d.exchange, d.of, "header pragma"}] != ""
	}},
	{"Absolute targets", func(d difference) bool {
		return d.is("request", "target") && d.straight == "http://"+d.x().request.fields.get("host")[0]+d.proxied
	}},
	{"Framing", func(d difference) bool {
		return d.is("request", "header content-length") && d.x().request.framing == bodiless && d.proxied == "0" ||
			d.is("response", "header transfer-encoding") && d.x().plot == closeDelimited
	}},
	{"Expect", func(d difference) bool { return d.x().plot == expectIgnored && d.is("response", "100 Continue") }},
}

// ruleFor returns the name of the rule that allows d, or "".
func ruleFor(d difference) string {
	for _, r := range rules {
		if r.allows(d) {
			return r.name
		}
	}
	return ""
}
