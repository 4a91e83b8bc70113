package http1

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/seawall-go/seawall/internal/adapter/socketio"
)

// mostHeld is how much of a body waits for the end of the head, in case that is all, and its length can be told.
const mostHeld = 2048

// A response is one request's [http.ResponseWriter].
type response struct {
	*room
	conn *conn
	ctx  requestContext
	body body

	headOnly bool // the request is a HEAD
	old      bool // the client speaks HTTP/1.0
	expects  bool // it waits for 100 Continue before it sends the body
	closes   bool // the connection ends with this response

	interim  sync.Mutex // guards the writing of 1xx responses, and answered
	answered bool       // the client is no longer to be asked for its body

	status          int
	length, written int64    // the first is negative if it is not known
	trailers        []string // the values of the Trailer header
	framed          bool     // the head is complete
	overflow        []byte   // the start of a head that is too long for the writer
	chunked         bool
	finishing       bool // the handler has returned
}

// begin makes r the request that w answers. One that is not sound has no body, and is the last.
func (w *response) begin(r *http.Request, sound bool) {
	c := w.conn
	w.ctx.Context, w.ctx.conn, w.body.w = c.ctx, c, w
	w.headOnly, w.old, w.closes = r.Method == http.MethodHead, r.ProtoMinor == 0, r.Close || !sound
	*r = *r.WithContext(&w.ctx) // The parser adds the trailers to r itself.
	r.RemoteAddr, r.TLS = c.address, c.tls
	w.expects = sound && r.ContentLength != 0 && !w.old && expectsContinue(r)
	switch {
	case r.ContentLength == 0 || !sound:
		r.Body = http.NoBody
	case r.ContentLength > 0 && r.ContentLength <= int64(c.reader.Buffered()) && !w.expects:
		takeWhole(r)
	default:
		if r.ContentLength < 0 && r.Trailer == nil {
			r.Trailer = http.Header{} // so that the copies of r share trailers that were not announced
		}
		w.body.source, w.body.left, r.Body = r.Body, r.ContentLength, &w.body
		return
	}
	w.ctx.mayRead = sound
	w.body.ended.Store(true)
}

// Header implements [http.ResponseWriter].
func (w *response) Header() http.Header { return w.header }

// SetReadDeadline serves [http.ResponseController].
func (w *response) SetReadDeadline(t time.Time) error { return w.conn.read.impose(t) }

// SetWriteDeadline serves [http.ResponseController].
func (w *response) SetWriteDeadline(t time.Time) error { return w.conn.write.impose(t) }

func (w *response) askForBody() {
	if !w.expects {
		return
	}
	w.interim.Lock()
	defer w.interim.Unlock()
	if !w.answered {
		w.answered = true
		_, _ = io.WriteString(w.conn, "HTTP/1.1 100 Continue\r\n\r\n") // The read that follows fails too.
	}
}

// The headers that are not the handler's to send.
var (
	framing       = map[string]bool{"Connection": true, "Transfer-Encoding": true}
	framingLength = map[string]bool{"Connection": true, "Transfer-Encoding": true, "Content-Length": true}
)

// WriteHeader implements [http.ResponseWriter]. A write's error stays in the writer, and the next Write or flush returns it.
func (w *response) WriteHeader(status int) {
	if w.status != 0 || w.conn.hijacked {
		return
	}
	if status < http.StatusOK {
		w.inform(status)
		return
	}
	w.stopAsking()
	h, withheld := w.header, framing
	w.status, w.trailers = status, h["Trailer"]
	w.closes = w.closes || httpguts.HeaderValuesContainsToken(h["Connection"], "close")
	if told := h["Content-Length"]; told != nil {
		if length, err := strconv.ParseUint(strings.Join(told, ","), 10, 63); err == nil && status != http.StatusNoContent {
			w.length = int64(length)
		} else {
			withheld = framingLength
		}
	}
	w.writeFields(status, withheld)
	if _, dated := h["Date"]; !dated {
		w.put("Date: ")
		_, _ = w.writer.Write(time.Now().UTC().AppendFormat(w.writer.AvailableBuffer(), http.TimeFormat))
		w.put("\r\n")
	}
}

func (w *response) inform(status int) {
	if w.old {
		return
	}
	w.interim.Lock()
	defer w.interim.Unlock()
	w.answered = w.answered || status == http.StatusContinue
	w.writeFields(status, framingLength)
	w.put("\r\n")
	_ = w.writer.Flush()
}

func (w *response) stopAsking() {
	if w.expects {
		w.interim.Lock()
		defer w.interim.Unlock()
		w.answered = true
	}
}

func (w *response) put(text string) { _, _ = w.writer.WriteString(text) }

func (w *response) putNumber(n int64, base int) {
	_, _ = w.writer.Write(strconv.AppendInt(w.writer.AvailableBuffer(), n, base))
}

func (w *response) writeFields(status int, withheld map[string]bool) {
	if w.old {
		w.put("HTTP/1.0 ")
	} else {
		w.put("HTTP/1.1 ")
	}
	w.putNumber(int64(status), 10)
	w.put(" ")
	if phrase := http.StatusText(status); phrase != "" {
		w.put(phrase)
	} else {
		fmt.Fprint(w.writer, "status code ", status)
	}
	w.put("\r\n")
	_ = w.header.WriteSubset(w.writer, withheld)
}

func (w *response) mayHaveBody() bool {
	return w.status != http.StatusNoContent && w.status != http.StatusNotModified
}

// frame ends the head with how the body ends, and whether the connection does.
func (w *response) frame() {
	w.framed = true
	switch {
	case w.length >= 0 || !w.mayHaveBody():
	case w.finishing && (w.written > 0 || !w.headOnly) && (w.old || w.trailers == nil && w.trailer() == nil):
		w.length = w.written
		w.put("Content-Length: ")
		w.putNumber(w.length, 10)
		w.put("\r\n")
	case w.headOnly:
	case w.old:
		w.closes = true
	default:
		w.chunked = true
		w.put("Transfer-Encoding: chunked\r\n")
	}
	switch w.closes = w.closes || !w.body.ended.Load() || w.conn.ctx.Err() != nil; {
	case w.closes && !w.old:
		w.put("Connection: close\r\n")
	case !w.closes && w.old:
		w.put("Connection: keep-alive\r\n")
	}
	w.put("\r\n")
	_, _ = w.send(w.held.Bytes())
}

// Write implements [http.ResponseWriter].
func (w *response) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	switch {
	case w.conn.hijacked:
		return 0, http.ErrHijacked
	case len(p) == 0:
		return 0, nil
	case !w.mayHaveBody():
		return 0, http.ErrBodyNotAllowed
	case w.length >= 0 && w.written+int64(len(p)) > w.length:
		return 0, http.ErrContentLength
	}
	switch w.written += int64(len(p)); {
	case w.headOnly:
		return len(p), nil
	case w.framed:
	case w.written <= mostHeld:
		return w.held.Write(p)
	default:
		w.frame()
	}
	return w.send(p)
}

func (w *response) send(p []byte) (int, error) {
	if !w.chunked || len(p) == 0 {
		return w.writer.Write(p)
	}
	w.putNumber(int64(len(p)), 16)
	w.put("\r\n")
	n, err := w.writer.Write(p)
	w.put("\r\n")
	return n, err
}

// Flush implements [http.Flusher].
func (w *response) Flush() { _ = w.FlushError() }

// FlushError serves [http.ResponseController].
func (w *response) FlushError() error {
	if w.conn.hijacked {
		return http.ErrHijacked
	}
	if w.WriteHeader(http.StatusOK); !w.framed {
		w.frame()
	}
	return w.writer.Flush()
}

// Hijack implements [http.Hijacker].
func (w *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	c := w.conn
	if c.hijacked || w.status != 0 {
		return nil, nil, http.ErrHijacked
	}
	w.stopAsking()
	w.ctx.stopWatching()
	w.body.stop()
	if err := cmp.Or(c.read.impose(time.Time{}), c.write.impose(time.Time{})); err != nil {
		return nil, nil, err
	}
	c.hijacked = true
	c.tracker.Done()
	return c.socket, bufio.NewReadWriter(c.reader, bufio.NewWriter(c.socket)), nil
}

// trailer returns the fields that the handler has set to follow the body, or nil.
func (w *response) trailer() (fields http.Header) {
	add := func(name string, values []string) {
		if len(values) > 0 && httpguts.ValidTrailerHeader(name) {
			if fields == nil {
				fields = http.Header{}
			}
			fields[name] = values
		}
	}
	for _, line := range w.trailers {
		for name := range strings.SplitSeq(line, ",") {
			name = http.CanonicalHeaderKey(strings.TrimSpace(name))
			add(name, w.header[name])
		}
	}
	for name, values := range w.header {
		if name, late := strings.CutPrefix(name, http.TrailerPrefix); late {
			add(name, values)
		}
	}
	return fields
}

// finish sends the rest after the handler has returned. It reports whether the connection can take another request.
func (w *response) finish() bool {
	c := w.conn
	w.finishing = true
	w.ctx.end()
	c.write.within(c.IdleTimeout)
	sound := w.body.stop()
	if w.WriteHeader(http.StatusOK); !w.framed {
		if sound && !w.closes && !w.expects && !w.body.ended.Load() {
			w.body.discard()
			c.write.within(c.IdleTimeout)
		}
		w.frame()
	}
	if w.chunked {
		w.put("0\r\n")
		_ = w.trailer().Write(w.writer)
		w.put("\r\n")
	}
	socketio.Gather()
	short := w.written < w.length && w.mayHaveBody() && !w.headOnly
	return w.writer.Flush() == nil && !w.closes && !short && c.ctx.Err() == nil
}

// A sink is the socket as a response's writer sees it. It holds back a final head until that is
// complete, since a handler does not expect WriteHeader to wait for the client, and sets it no limit.
type sink response

func (s *sink) Write(p []byte) (int, error) {
	if s.status != 0 && !s.framed {
		s.overflow = append(s.overflow, p...)
		return len(p), nil
	}
	if !s.finishing {
		s.conn.liftDeadlines()
	}
	if early := s.overflow; early != nil {
		s.overflow = nil
		if _, err := s.conn.Write(early); err != nil {
			return 0, err
		}
	}
	return s.conn.Write(p)
}

// release runs after a panic too. What has not been sent then never is.
func (w *response) release() {
	if !w.finishing && w.ctx.conn != nil {
		w.ctx.end()
		if !w.conn.hijacked {
			w.conn.write.interrupt()
			w.body.stop()
		}
	}
	if room := w.room; len(room.header) <= 100 && room.held.Cap() <= 64<<10 { // Larger ones are left to the collector.
		clear(room.header)
		room.held.Reset()
		room.writer.Reset(nil)
		rooms.Put(room)
	}
	w.room = nil
}
