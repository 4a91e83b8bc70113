package proxy

import (
	"cmp"
	"net"
	"net/http"
	"net/textproto"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/routing"
)

// isHopByHop reports whether a header is always about one connection.
func isHopByHop(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	return false
}

// dropNamed removes the headers that a Connection header names. It reads that list once, since a sender can make both long.
func dropNamed(h http.Header, connection []string) {
	for _, line := range connection {
		for item := range strings.SplitSeq(line, ",") {
			if name := textproto.TrimString(item); name != "keep-alive" { // It goes anyway, and its canonical form costs an allocation.
				h.Del(name)
			}
		}
	}
}

// forward returns the headers for the upstream, which tell it who is asking. What a client
// says of that, and its Seawall-* headers, go on only if the gate trusts it.
func forward(r *http.Request, gate *inbound.Config) http.Header {
	in, out := r.Header, make(http.Header, len(r.Header)+4)
	proxy, peer := routing.ComesFrom(gate.TrustedProxies, r.RemoteAddr), routing.ComesFrom(gate.TrustedPeers, r.RemoteAddr)
	for name, values := range in {
		if !isHopByHop(name) && (proxy || !namesClient(name)) && (peer || !hasPrefix(name, "seawall-")) {
			out[name] = slices.Clip(values)
		}
	}
	dropNamed(out, in["Connection"])
	if httpguts.HeaderValuesContainsToken(in["Te"], "trailers") {
		out["Te"] = []string{"trailers"}
	}
	if asksToUpgrade(r) {
		out["Connection"], out["Upgrade"] = []string{"Upgrade"}, in["Upgrade"]
	}

	client, _, _ := net.SplitHostPort(r.RemoteAddr) // A server has set it.
	added := &[...]string{client, r.Host, "http", via(r)}
	if r.TLS != nil {
		added[2] = "https"
	}
	if earlier := in["X-Forwarded-For"]; proxy && earlier != nil {
		added[0] = strings.Join(earlier, ", ") + ", " + client
	}
	out["X-Forwarded-For"] = added[0:1:1]
	for i, name := range [...]string{"X-Forwarded-Host", "X-Forwarded-Proto"} {
		if !proxy || out[name] == nil {
			out[name] = added[i+1 : i+2 : i+2]
		}
	}
	out["Via"] = extend(out["Via"], added[3:])
	return out
}

// extend is append that copies nothing when there is nothing to append to.
func extend(values, more []string) []string {
	if len(values) == 0 {
		return slices.Clip(more)
	}
	return append(values, more...)
}

func via(r *http.Request) string {
	switch {
	case r.ProtoMajor == 2:
		return "2 seawall"
	case r.ProtoMinor == 0:
		return "1.0 seawall"
	}
	return "1.1 seawall"
}

// asksToUpgrade leaves out h2c, since the requests inside such a tunnel would pass no gate.
func asksToUpgrade(r *http.Request) bool {
	offers := r.Header["Upgrade"]
	return offers != nil && r.ProtoMajor == 1 && r.ProtoMinor > 0 && httpguts.HeaderValuesContainsToken(r.Header["Connection"], "upgrade") &&
		!strings.Contains(strings.ToLower(strings.Join(offers, ",")), "h2c")
}

// targetOf returns the path and query as the client has spelt them. If routed, the path has chosen a route or a backend.
func targetOf(r *http.Request, routed bool) string {
	target := r.RequestURI
	if r.URL.Scheme != "" { // An upstream is sent no scheme and host. RawPath has any spelling but the usual one.
		if target = cmp.Or(r.URL.RawPath, r.URL.EscapedPath(), "/"); r.URL.ForceQuery || r.URL.RawQuery != "" {
			target += "?" + r.URL.RawQuery
		}
	}
	if path, _, _ := strings.Cut(target, "?"); routed && strings.ContainsAny(path, `#\`) {
		target = ambiguous.Replace(path) + target[len(path):]
	}
	return strings.ReplaceAll(target, " ", "%20") // HTTP/2 lets it in, and it would end the target in HTTP/1.
}

// Many servers end a path at # and read \ as a slash. They would serve another path than the one that was matched.
var ambiguous = strings.NewReplacer("#", "%23", `\`, "%5C")

func namesClient(header string) bool {
	return hasPrefix(header, "x-forwarded-") || hasPrefix(header, "x-real-ip") || strings.EqualFold(header, "forwarded")
}

// hasPrefix reads an underscore as a hyphen, as servers in the manner of CGI do.
func hasPrefix(header, prefix string) bool {
	return len(header) >= len(prefix) && strings.EqualFold(strings.ReplaceAll(header[:len(prefix)], "_", "-"), prefix)
}

// dropSafe removes an upstream's word that no work began, which holds for one hop.
// It reports whether that word was all that the upstream said of retrying.
func dropSafe(h http.Header) bool {
	const name = "Seawall-Retry"
	safe := len(h[name]) == 1 && strings.EqualFold(h[name][0], "safe")
	if slices.ContainsFunc(h[name], func(v string) bool { return strings.Contains(strings.ToLower(v), "safe") }) {
		delete(h, name)
	}
	return safe
}
