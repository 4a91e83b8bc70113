package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// upgrade joins the client to an upstream that has switched protocols, until both have finished.
func (x *exchange) upgrade(out *http.Request, resp *http.Response) {
	upstream, writable := resp.Body.(io.ReadWriteCloser)
	if !writable || !offered(out.Header["Upgrade"], resp.Header["Upgrade"]) {
		fail(x.w, out, errors.New("the upstream switched to a protocol that was not asked for"))
		return
	}
	client, buffered, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		fail(x.w, out, err)
		return
	}
	defer client.Close()
	defer context.AfterFunc(x, func() { upstream.Close() })()

	addHeaders(x.w.Header(), resp.Header)
	if writeSwitch(buffered.Writer, x.w.Header()) != nil { // Asking again lets the gate settle the quota.
		return
	}
	ends := make(chan error, 2)
	go func() { ends <- pipe(upstream, buffered.Reader) }() // which holds what the client sent behind its request
	go func() { ends <- pipe(client, upstream) }()
	for range 2 {
		if <-ends != nil {
			return
		}
	}
}

// offered reports whether the client has offered all of the protocols that were chosen.
func offered(offers, chosen []string) bool {
	for protocol := range strings.SplitSeq(strings.Join(chosen, ","), ",") {
		if protocol = strings.TrimSpace(protocol); protocol == "" || !httpguts.HeaderValuesContainsToken(offers, protocol) {
			return false
		}
	}
	return true
}

func writeSwitch(w *bufio.Writer, h http.Header) error {
	fmt.Fprint(w, "HTTP/1.1 101 Switching Protocols\r\n")
	_ = h.Write(w) // Flush reports it.
	fmt.Fprint(w, "\r\n")
	return w.Flush()
}

// pipe copies one direction of a tunnel, and passes on its end.
func pipe(to io.Writer, from io.Reader) error {
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	if half, ok := to.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
