package proxy

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// pass sends out through transport, and the response to the client.
func (x *exchange) pass(transport http.RoundTripper, out *http.Request) {
	resp, err := transport.RoundTrip(out)
	x.interim.Lock()
	x.final = true
	x.interim.Unlock()
	if err != nil {
		fail(x.w, out, err)
		return
	}
	defer func() { resp.Body.Close() }()
	if resp.StatusCode < http.StatusOK && resp.StatusCode != http.StatusSwitchingProtocols {
		fail(x.w, out, fmt.Errorf("the upstream's status %d is not one of HTTP", resp.StatusCode))
		return
	}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		answer(resp)
		x.upgrade(out, resp)
		return
	}
	dropHopByHop(resp.Header)
	answer(resp)
	x.respond(resp)
}

func dropHopByHop(h http.Header) {
	dropNamed(h, h["Connection"])
	maps.DeleteFunc(h, func(name string, _ []string) bool { return isHopByHop(name) })
}

func addHeaders(to, from http.Header) {
	for name, values := range from {
		to[name] = extend(to[name], values)
	}
}

// Inform passes on a 1xx response, without the headers that are meant for the final one.
func (x *exchange) Inform(status int, h http.Header) {
	x.interim.Lock()
	defer x.interim.Unlock()
	if x.final {
		return
	}
	sent := x.w.Header()
	waiting := maps.Clone(sent)
	clear(sent)
	dropHopByHop(h)
	maps.Copy(sent, h)
	x.w.WriteHeader(status)
	clear(sent)
	maps.Copy(sent, waiting)
}

func (x *exchange) respond(resp *http.Response) {
	h := x.w.Header()
	addHeaders(h, resp.Header)
	var announced []string
	if len(resp.Trailer) > 0 {
		announced = slices.Sorted(maps.Keys(resp.Trailer))
		h["Trailer"] = []string{strings.Join(announced, ", ")}
	}
	x.w.WriteHeader(resp.StatusCode)
	if resp.Body != http.NoBody && x.copyBody(resp) != nil {
		panic(http.ErrAbortHandler) // or the client could take a part for the whole
	}
	resp.Body.Close()
	if len(resp.Trailer) == 0 {
		return
	}
	x.flush() // or the server may give the body a length, and send no trailer
	for name, values := range resp.Trailer {
		if !slices.Contains(announced, name) {
			name = http.TrailerPrefix + name
		}
		h[name] = values
	}
}

// flush leaves a failure for the next write to find.
func (x *exchange) flush() { _ = http.NewResponseController(x.w).Flush() }

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// copyBody never keeps what has come while it waits for more. A response that has
// come whole still leaves in one write.
func (x *exchange) copyBody(resp *http.Response) error {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	// A gRPC response with no body must end with its headers.
	if !x.bodyBegun && resp.ContentLength != 0 {
		x.flush()
	}
	for {
		n, err := resp.Body.Read(buffer[:])
		if n > 0 {
			if _, err := x.w.Write(buffer[:n]); err != nil {
				return err
			}
		}
		ended := errors.Is(err, io.EOF)
		if !ended && (n > 0 || err != nil) || ended && resp.ContentLength < 0 && x.bodyBegun {
			x.flush() // At the end this keeps the server from giving the body a length.
		}
		if ended {
			return nil
		} else if err != nil {
			return err
		}
	}
}
