// Package rpc understands gRPC, gRPC-Web and Connect, for the library and the proxy alike.
//
// In most of these a call that failed is a 200, and its status comes last: in a trailer,
// or in the final frame of the body. By its HTTP status alone, every such call is a success.
package rpc

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/header"
)

// A Protocol is a way to make a call over HTTP.
type Protocol uint8

// The protocols.
const (
	None    Protocol = iota
	GRPC             // the status is in the trailers
	Web              // the trailers are the last frame of the body
	WebText          // as Web, in base64
	// ConnectStream ends its body with a frame of JSON.
	ConnectStream
	// ConnectUnary has real HTTP statuses.
	ConnectUnary
)

// ProtocolOf returns the protocol that r speaks. A unary call of Connect that does not
// name its version cannot be told from any other request.
func ProtocolOf(r *http.Request) Protocol {
	switch r.Method {
	case http.MethodPost:
		if p := framing(r.Header); p != None || header.First(r.Header, "Connect-Protocol-Version") != "1" {
			return p
		}
		return ConnectUnary
	case http.MethodGet:
		if r.URL != nil && strings.Contains(r.URL.RawQuery, "connect=v1") && r.URL.Query().Get("connect") == "v1" {
			return ConnectUnary
		}
	}
	return None
}

// framing returns the protocol that the content type of h names.
func framing(h http.Header) Protocol {
	kind := header.First(h, "Content-Type")
	if end := strings.IndexAny(kind, "+; "); end >= 0 {
		kind = kind[:end]
	}
	for p, name := range [...]string{GRPC: "application/grpc", Web: "application/grpc-web", WebText: "application/grpc-web-text", ConnectStream: "application/connect"} {
		if strings.EqualFold(kind, name) {
			return Protocol(p)
		}
	}
	return None
}

// Frames reports whether a response to a request in p is a 200 with a status of its own, which we can read.
func (p Protocol) Frames(status int, h http.Header) bool {
	if p == None || p == ConnectUnary || status != http.StatusOK {
		return false
	}
	_, early := CodeIn(h)
	return early || framing(h) != None && header.First(h, "Content-Encoding") == ""
}

func (p Protocol) timeoutField() string {
	if p == ConnectUnary || p == ConnectStream {
		return "Connect-Timeout-Ms"
	}
	return "Grpc-Timeout"
}

// Timeout returns how long a request with the headers h says that its caller will wait.
func (p Protocol) Timeout(h http.Header) (time.Duration, bool) {
	field := p.timeoutField()
	told := header.HTTP(http.Header{field: h[field]}).Hints()
	return told.Left, told.HasLeft
}

// SetTimeout writes that. It rounds up, so that the caller's own timeout fires before the server's.
func (p Protocol) SetTimeout(h http.Header, left time.Duration) {
	const mostConnect, mostGRPC = 9_999_999_999, 99_999_999
	n, unit := max(header.Ceil(left, time.Millisecond), 1), "m"
	switch {
	case p == ConnectUnary || p == ConnectStream:
		n, unit = min(n, mostConnect), ""
	case header.Ceil(left, time.Second) > mostGRPC:
		n, unit = header.Ceil(left, time.Hour), "H"
	case n > mostGRPC:
		n, unit = header.Ceil(left, time.Second), "S"
	}
	h[p.timeoutField()] = []string{strconv.FormatInt(n, 10) + unit}
}

// DropTimeout removes it.
func (p Protocol) DropTimeout(h http.Header) { delete(h, p.timeoutField()) }
