package transparent

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A conversation is what a client and an upstream say on one connection of the client's.
type conversation struct {
	seed      uint64
	exchanges []*exchange
	pipelined bool
}

type exchange struct {
	request, response message
	interim           []message
	// In step, a sender waits after the head and after half the body until the other end has them.
	inStep bool
	plot   plot
	reset  bool // whoever hangs up does so with a reset
}

// A plot is an order of writes and closes. Only a conversation's last exchange has one.
type plot string

const (
	plain             plot = "plain"
	clientSaysClose   plot = "the client asks to close"
	oldClient         plot = "the client speaks HTTP/1.0"
	halfClose         plot = "the client closes its sending side"
	uploadBreaks      plot = "the client hangs up within its body"
	clientLeaves      plot = "the client hangs up within the response"
	continued         plot = "the upstream says 100 Continue"
	notContinued      plot = "the upstream refuses an expected body"
	expectIgnored     plot = "both ends ignore Expect"
	answeredEarly     plot = "the upstream answers within the request's body"
	duplex            plot = "both bodies flow at once"
	upstreamSaysClose plot = "the upstream announces its close"
	upstreamCloses    plot = "the upstream closes after its response"
	closeDelimited    plot = "the response ends with the connection"
	noResponse        plot = "the upstream hangs up without a response"
	headBreaks        plot = "the upstream hangs up within the head"
	downloadBreaks    plot = "the upstream hangs up within its body"
	upgradeRefused    plot = "an upgrade is ignored"
	clientEndsTunnel  plot = "the client ends a tunnel"
	upstreamEnds      plot = "the upstream ends a tunnel"
)

var plots = []plot{
	plain, clientSaysClose, oldClient, halfClose, uploadBreaks, clientLeaves, continued, notContinued, answeredEarly, duplex,
	upstreamSaysClose, upstreamCloses, closeDelimited, noResponse, headBreaks, downloadBreaks, upgradeRefused, clientEndsTunnel, upstreamEnds,
}

func (p plot) in(some ...plot) bool { return slices.Contains(some, p) }

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// draw takes the plots in turn, so that a few seeds have them all.
func draw(seed uint64) *conversation {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	c := &conversation{seed: seed}
	last := plots[seed%uint64(len(plots))]
	if seed%100 == 0 { // It is rare because it takes a second.
		last = expectIgnored
	}
	c.pipelined = d.oneIn(2)
	for _, p := range append(slices.Repeat([]plot{plain}, d.IntN(4)), last) {
		x := &exchange{plot: p, reset: d.oneIn(2)}
		x.inStep = p.in(uploadBreaks, clientLeaves, downloadBreaks) || p.in(plain, closeDelimited, oldClient, continued) && d.oneIn(3)
		d.request(x)
		x.request.add("Case", fmt.Sprint(seed, " ", len(c.exchanges)))
		d.response(x)
		c.exchanges = append(c.exchanges, x)
	}
	return c
}

func (d dice) request(x *exchange) {
	m, p := &x.request, x.plot
	needsBody := p.in(uploadBreaks, continued, notContinued, expectIgnored, answeredEarly, duplex)
	upgrades := p.in(upgradeRefused, clientEndsTunnel, upstreamEnds)
	m.line = [3]string{pick(d, "GET", "GET", "POST", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "M-SEARCH"), d.target(), "HTTP/1.1"}
	host := pick(d, "shop.test", "Shop.TEST:8080", "shop.test:80", "shop.test.", "[::1]:81")
	switch {
	case upgrades:
		m.line[0] = "GET"
	case p == plain && d.oneIn(8):
		m.line[0] = "HEAD"
	case m.line[0] == "OPTIONS" && d.oneIn(3):
		m.line[1] = "*"
	case d.oneIn(20):
		m.line[1] = "http://" + host + m.line[1]
	}
	m.add(d.spell("Host"), host)
	d.fields(m, requestFields)
	switch {
	case upgrades:
		m.add("Connection", pick(d, "Upgrade", "upgrade", "keep-alive, Upgrade"))
		m.add("Upgrade", pick(d, "websocket", "WebSocket", "chat/2, websocket"))
	case p == oldClient:
		m.line[2] = "HTTP/1.0"
		d.body(m, pick(d, bodiless, byLength), false)
	case needsBody || m.line[0] != "HEAD" && d.oneIn(2):
		d.body(m, pick(d, byLength, byChunks), needsBody)
	}
	if p.in(continued, notContinued, expectIgnored) {
		m.add("Expect", pick(d, "100-continue", "100-Continue"))
	}
	if p == clientSaysClose {
		m.add("Connection", "close")
	} else if p == plain && d.oneIn(8) {
		m.add("Connection", "keep-alive, Hop")
		m.add("Hop", "1")
	}
}

func (d dice) target() string {
	var target string
	for range 1 + d.IntN(4) {
		target += "/" + pick(d, "a", "queues", "Orders", "42", "", ".", "..", "%2F", "%2f", "%41", "%20", "%25", "%2e%2e", "a|b", "a;v=1", "a:b@c",
			"{id}", "[0]", "^", "`", `"`, "<>", `\`, "%C3%A9", "*", "+", "~", "'!$&(),=")
	}
	if d.oneIn(10) { // These are rare because haproxy refuses them.
		target += pick(d, "é", "\xff", "#b", "?a#b", "?é")
	}
	if d.oneIn(60) {
		target += pick(d, "%", "%zz")
	}
	return target + pick(d, "", "", "", "?", "??", "?b=2&a=1&b", "?a=1;b=2", "?q=%zz%", "?q=a+b%20c", "?u=/../|{}", "?q="+strings.Repeat("x", 3000))
}

var (
	requestFields = fields{
		{"User-Agent", "curl/8"}, {"User-Agent", ""}, {"Accept", "*/*"}, {"Accept-Encoding", "gzip, br"}, {"Cookie", "a=1; b=2"}, {"Cookie", "c=3"},
		{"Authorization", "Bearer x"}, {"Range", "bytes=0-"}, {"Pragma", "no-cache"}, {"Cache-Control", "max-age=0"}, {"Content-Type", "text/plain"},
		{"Via", "1.0 fred"}, {"TE", "trailers"}, {"Keep-Alive", "timeout=60"}, {"Proxy-Authorization", "Basic eDp5"},
		{"X-Forwarded-For", "203.0.113.9"}, {"Idempotency-Key", "k"}, {"If-None-Match", `W/"1"`},
	}
	responseFields = fields{
		{"Content-Type", "application/json"}, {"Content-Type", "text/event-stream"}, {"Content-Encoding", "gzip"}, {"Set-Cookie", "a=1; Path=/"},
		{"Set-Cookie", "b=2"}, {"Server", "upstream"}, {"Location", "http://inner.test/a|b"}, {"ETag", `"1"`}, {"Pragma", "no-cache"}, {"Vary", "*"},
		{"Cache-Control", "private"}, {"Retry-After", "1"}, {"Keep-Alive", "timeout=60"}, {"Via", "1.1 inner"}, {"WWW-Authenticate", `Basic realm="a"`},
	}
)

func (d dice) fields(m *message, known fields) {
	for range d.IntN(5) {
		f := pick(d, known...)
		m.add(d.spell(f.name), f.value)
	}
	for range d.IntN(4) {
		m.fields = append(m.fields, d.ownField())
	}
}

// ownField returns a field that means nothing to a proxy.
func (d dice) ownField() field {
	value := pick(d, "1", "2", "", "a, b", "a  b\tc", `"q\"x"`, "é\xff", "a:b", strings.Repeat("v", 900))
	return field{d.spell(pick(d, "Own-A", "Own-B", "Own-Zed", "Own_under", "Own.dot")), pick(d, " ", " ", "", " \t ") + value + pick(d, "", "", " ")}
}

func (d dice) spell(name string) string {
	return pick(d, name, name, strings.ToLower(name), strings.ToUpper(name))
}

func (d dice) body(m *message, f framing, needed bool) {
	if m.framing = f; f == bodiless {
		return
	}
	size := pick(d, 0, 1, 2, 100, 100, 2047, 2049, 4096, 5000, 33_000, 70_000, 300_000)
	if needed {
		size = max(size, 2)
	}
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(d.Uint32())
	}
	m.body = string(content)
	switch f {
	case byLength:
		m.add(d.spell("Content-Length"), strconv.Itoa(size))
	case byChunks:
		m.add(d.spell("Transfer-Encoding"), pick(d, "chunked", "chunked", "Chunked"))
		m.chunk, m.sizeLine = max(size/50, pick(d, 1, 100, 5000, size+1)), pick(d, "%x", "%X", "%04x", "%x;a=b")
		for range pick(d, 0, 0, 1, 3) {
			m.trailers = append(m.trailers, d.ownField())
			if d.oneIn(2) {
				m.add("Trailer", m.trailers[len(m.trailers)-1].name)
			}
		}
	}
}

func (d dice) response(x *exchange) {
	m, p := &x.response, x.plot
	needsBody := p.in(clientLeaves, downloadBreaks, duplex, closeDelimited)
	status := pick(d, "200 OK", "200 OK", "200 Fine", "200 ", "201 Created", "206 Partial Content", "299 Odd", "302 Found", "404 Not Found",
		"409 Conflict", "429 Too Many Requests", "500 Internal Server Error", "503 Service Unavailable", "999 Odd")
	switch {
	case p.in(clientEndsTunnel, upstreamEnds):
		status = "101 Switching Protocols"
		m.add("Connection", "Upgrade")
		m.add("Upgrade", "websocket")
	case p.in(notContinued, answeredEarly):
		status = "413 Request Entity Too Large"
	case p == duplex:
		status = "200 OK"
	case !needsBody && d.oneIn(6):
		status = pick(d, "204 No Content", "304 Not Modified")
	}
	m.line = [3]string{"HTTP/1.1", status[:3], status[4:]}
	if !d.oneIn(5) {
		m.add("Date", "Tue, 01 Jan 2030 00:00:00 GMT")
	}
	d.fields(m, responseFields)
	switch {
	case m.line[1] == "101" || m.line[1] == "204":
	case m.line[1] == "304" || x.request.line[0] == "HEAD":
		if d.oneIn(2) {
			m.add("Content-Length", "1234")
		}
	case p == closeDelimited:
		m.line[0] = pick(d, "HTTP/1.1", "HTTP/1.0")
		d.body(m, byClose, true)
	case p == oldClient:
		d.body(m, pick(d, byLength, byClose), false)
	default:
		d.body(m, pick(d, byLength, byChunks), needsBody)
	}
	if p.in(upstreamSaysClose, notContinued, answeredEarly) {
		m.add("Connection", "close")
	}
	if !p.in(oldClient, noResponse, headBreaks) {
		for range pick(d, 0, 0, 0, 0, 1, 3) {
			interim := message{line: pick(d, [3]string{"HTTP/1.1", "103", "Early Hints"}, [3]string{"HTTP/1.1", "102", "Processing"})}
			interim.add("Link", pick(d, "</a.css>; rel=preload", "</b.js>"))
			x.interim = append(x.interim, interim)
		}
	}
}
