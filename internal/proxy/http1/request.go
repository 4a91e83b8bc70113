package http1

import (
	"bufio"
	"bytes"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A Fault is why a request cannot be served. It never quotes the request, which may hold a secret.
type Fault struct {
	Status int
	cause  string
}

func (f *Fault) Error() string { return f.cause }

var (
	errMalformed   = &Fault{http.StatusBadRequest, "the request's line, a header or its length is malformed"}
	errHeaderName  = &Fault{http.StatusBadRequest, "the name of a header is malformed"}
	errNoHost      = &Fault{http.StatusBadRequest, "the request has no Host header"}
	errHost        = &Fault{http.StatusBadRequest, "the Host header is malformed"}
	errExpectation = &Fault{http.StatusExpectationFailed, "the only Expect that is known is 100-continue"}
	errHeadTooLong = &Fault{http.StatusRequestHeaderFieldsTooLarge, "the request's line and headers are too long"}
	errEncoding    = &Fault{http.StatusNotImplemented, "the only Transfer-Encoding that is known is chunked"}
	errVersion     = &Fault{http.StatusHTTPVersionNotSupported, "the request's version of HTTP is not known"}
)

// A head is a request's line and headers while they are being read.
type head struct {
	text  *bytes.Buffer // what has come from the first byte on; nil at other times
	room  int           // how much more may be read
	timed bool          // the header timeout has begun
}

func (c *conn) readHead(p []byte) (int, error) {
	h := &c.head
	if h.room == 0 {
		return 0, errHeadTooLong
	}
	if !h.timed {
		h.timed = true
		c.read.within(c.HeaderTimeout)
	}
	n, err := c.socket.Read(p[:min(len(p), h.room)])
	if h.room -= n; err != nil {
		c.cancel()
	}
	h.text.Write(p[:n])
	return n, err
}

// readRequest returns a request even with a fault. It borrows the empty buffer text.
func (c *conn) readRequest(text *bytes.Buffer, timed bool) (*http.Request, *Fault) {
	defer text.Reset()
	early, _ := c.reader.Peek(c.reader.Buffered()) // from memory
	text.Write(early)
	c.head = head{text: text, room: c.MaxHeaderBytes + c.reader.Size() - len(early), timed: timed}
	r, err := http.ReadRequest(c.reader)
	c.head.text = nil
	switch {
	case err == nil:
		return r, check(r, text.Bytes()[:text.Len()-c.reader.Buffered()])
	case c.head.room == 0:
		return unreadable(), errHeadTooLong
	case strings.HasPrefix(err.Error(), "unsupported transfer encoding"), strings.HasPrefix(err.Error(), "too many transfer encodings"): // Their type is not exported.
		return unreadable(), errEncoding
	}
	return unreadable(), errMalformed
}

func unreadable() *http.Request {
	return &http.Request{ProtoMajor: 1, ProtoMinor: 1, URL: new(url.URL), Header: http.Header{}}
}

// check does what the parser leaves to a server. The parser has taken some headers out of r, and text still has them.
func check(r *http.Request, text []byte) *Fault {
	if r.ProtoMajor != 1 {
		r.ProtoMajor, r.ProtoMinor = 1, 1
		return errVersion
	}
	host := r.Host
	if host == "" || r.URL.Host != "" {
		hosts := asSent(text)["Host"]
		if hosts == nil && r.ProtoMinor > 0 && r.Method != http.MethodConnect {
			return errNoHost
		}
		host = strings.Join(hosts, ",")
	}
	if !httpguts.ValidHostHeader(host) {
		return errHost
	}
	for name := range r.Header { // The parser checks the values, but lets a name hold a space.
		if !httpguts.ValidHeaderFieldName(name) {
			return errHeaderName
		}
	}
	if expect := r.Header["Expect"]; expect != nil && expect[0] != "" && !expectsContinue(r) {
		return errExpectation
	}
	// A proxy before this one may have seen the body end elsewhere, so what follows it is not to be trusted.
	r.Close = r.Close || r.ContentLength < 0 && asSent(text)["Content-Length"] != nil || r.ProtoMinor == 0 && asSent(text)["Transfer-Encoding"] != nil
	return nil
}

// asSent returns all the headers of a head that has been parsed once.
func asSent(head []byte) textproto.MIMEHeader {
	_, lines, _ := bytes.Cut(head, []byte("\n"))
	fields, _ := textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(lines), len(lines))).ReadMIMEHeader()
	return fields
}

func expectsContinue(r *http.Request) bool {
	for word := range strings.FieldsFuncSeq(r.Header.Get("Expect"), func(c rune) bool { return c == ',' || c == ' ' || c == '\t' }) {
		if strings.EqualFold(word, "100-continue") {
			return true
		}
	}
	return false
}
