package http1

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A tape is a connection whose input is fixed.
type tape struct {
	net.TCPConn // for its deadlines, which fail
	in          io.Reader
	out         bytes.Buffer
	closed      chan struct{}
}

func (t *tape) Read(p []byte) (int, error)  { return t.in.Read(p) }
func (t *tape) Write(p []byte) (int, error) { return t.out.Write(p) }
func (t *tape) RemoteAddr() net.Addr        { return &net.TCPAddr{} }
func (t *tape) Close() error                { close(t.closed); return nil }

type oneClient struct {
	net.Listener
	conn net.Conn
}

func (l *oneClient) Close() error { return nil }

func (l *oneClient) Accept() (net.Conn, error) {
	conn := l.conn
	if l.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

// play returns what h sends for input, behind this package's server or that of net/http.
func play(standard bool, h http.HandlerFunc, input []byte) []byte {
	conn := &tape{in: bytes.NewReader(input), closed: make(chan struct{})}
	if standard {
		s := http.Server{Handler: h, MaxHeaderBytes: longestHead, DisableGeneralOptionsHandler: true, ErrorLog: log.New(io.Discard, "", 0)}
		_ = s.Serve(&oneClient{conn: struct{ net.Conn }{conn}})
	} else {
		newServer(h, io.Discard).Serve(context.Background(), struct{ net.Conn }{conn}, new(tracker), time.Time{})
	}
	<-conn.closed
	return conn.out.Bytes()
}

// requestsIn also reports whether the last request may end its connection.
func requestsIn(standard bool, input []byte) (seen []string, last bool) {
	play(standard, func(_ http.ResponseWriter, r *http.Request) {
		body, err := []byte("unread"), error(nil)
		if r.URL.Path != "/unread" {
			body, err = io.ReadAll(r.Body)
		}
		seen = append(seen, fmt.Sprintf("%s %s %s %q %q %q %q %t", r.Method, r.RequestURI, r.Proto, r.Host, r.Header, body, r.Trailer, err == nil))
		last = r.Close || !slices.Contains([]string{"", "keep-alive"}, strings.Join(r.Header["Connection"], ","))
	}, input)
	return seen, last
}

// sameRequests fails if the two servers find different requests in input. They may
// differ in when they close: after doubtful framing, or a Connection header that is no proper list.
func sameRequests(t interface{ Fatalf(string, ...any) }, input []byte) {
	if bytes.Contains(input, []byte("PRI * HTTP/2.0")) { // net/http hands that to its handler.
		return
	}
	ours, oursMayEnd := requestsIn(false, input)
	theirs, theirsMayEnd := requestsIn(true, input)
	both := min(len(ours), len(theirs))
	if !slices.Equal(ours[:both], theirs[:both]) || len(ours) > both && !theirsMayEnd || len(theirs) > both && !oursMayEnd {
		t.Fatalf("in %q\nthis server found %q\nnet/http found    %q", input, ours, theirs)
	}
}

var samples = []string{
	get,
	"GET /b?c HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
	"OPTIONS * HTTP/1.1\nhost:\nA: b\n c\n\n",
	"GET http://h/a HTTP/1.1\r\nHost: i\r\nConnection: close\r\n\r\n",
	"POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 29\r\n\r\n" + get + "x\r\n",
	"POST /unread HTTP/1.1\r\nHost: h\r\nContent-Length: 28\r\n\r\n" + get,
	"POST /a HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\nTrailer: A\r\n\r\n1c;x\r\n" + get + "\r\n0\r\nA: b\r\nC: d\r\n\r\n",
	"POST /unread HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n1c\r\n" + get + "\r\n0\r\n\r\n",
	"PUT /a HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\nx",
	"PUT /unread HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\nx",
}

func TestItFindsTheRequestsThatNetHTTPDoes(t *testing.T) {
	pieces := []string{"", " ", "\t", "\r", "\n", "\r\n", ":", "0", "-", "\x00", "\xff", "Content-Length: 5\r\n", "Transfer-Encoding: chunked\r\n", "Host: h\r\n"}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			input := strings.Join(rapid.SliceOfN(rapid.SampledFrom(samples), 1, 4).Draw(t, "requests"), "") + get
			for range rapid.IntRange(0, 2).Draw(t, "changes") {
				at := int(rapid.Uint64().Draw(t, "at") * 2654435761 % uint64(len(input)))
				input = input[:at] + rapid.SampledFrom(pieces).Draw(t, "piece") + input[at+rapid.IntRange(0, 1).Draw(t, "cut"):]
			}
			sameRequests(t, []byte(input))
		}
	})
}

func FuzzRequests(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample + get))
	}
	f.Fuzz(func(t *testing.T, input []byte) { sameRequests(t, input[:min(len(input), longestHead)]) })
}

func TestItSendsTheResponsesThatNetHTTPDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			var (
				method  = rapid.SampledFrom([]string{"GET", "HEAD"}).Draw(t, "method")
				version = rapid.SampledFrom([]string{"1.1", "1.1\r\nConnection: close", "1.0", "1.0\r\nConnection: keep-alive"}).Draw(t, "version")
				status  = rapid.SampledFrom([]int{200, 204, 299, 503}).Draw(t, "status")
				writes  = rapid.SliceOfN(rapid.SampledFrom([]int{-1, 0, 1, 1000, 9000}), 0, 4).Draw(t, "writes") // -1 is a flush
				length  = rapid.SampledFrom([]string{"", "right", "too long"}).Draw(t, "length")
				extra   = rapid.SampledFrom([]string{"", "close", "hint", "announced", "late"}).Draw(t, "extra")
			)
			if strings.HasPrefix(version, "1.0") && extra != "" || method == "HEAD" && length == "" {
				continue // net/http sends HTTP/1.0 a 1xx, and the length of a HEAD only up to a size.
			}
			h := func(w http.ResponseWriter, _ *http.Request) {
				fields, total := w.Header(), 0
				for _, n := range writes {
					total += max(n, 0)
				}
				fields["Content-Type"], fields["Date"], fields["A"], fields["bad name"] = nil, []string{"today"}, []string{" b\r\nC: d", "e"}, []string{"f"}
				if length != "" {
					fields.Set("Content-Length", strconv.Itoa(total+strings.Count(length, "long")))
				}
				switch extra {
				case "close":
					fields.Set("Connection", "close")
				case "hint":
					w.WriteHeader(http.StatusEarlyHints)
				case "announced":
					fields.Set("Trailer", "sum")
				}
				w.WriteHeader(status)
				for _, n := range writes {
					if n < 0 {
						_ = http.NewResponseController(w).Flush()
					} else {
						_, _ = w.Write(bytes.Repeat([]byte{'x'}, n))
					}
				}
				if fields.Set("Sum", "1"); extra == "late" && slices.Contains(writes, -1) {
					fields.Set(http.TrailerPrefix+"Late", "2")
				}
			}
			input := []byte(strings.Repeat(method+" / HTTP/"+version+"\r\nHost: h\r\n\r\n", 2))
			if ours, theirs := responsesIn(play(false, h, input), method), responsesIn(play(true, h, input), method); ours != theirs {
				t.Fatalf("this server sent\n%s\nnet/http sent\n%s", ours, theirs)
			}
		}
	})
}

func responsesIn(output []byte, method string) (seen string) {
	for reader := bufio.NewReader(bytes.NewReader(output)); ; {
		resp, err := http.ReadResponse(reader, &http.Request{Method: method})
		if err != nil {
			return seen + err.Error()
		}
		body, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		seen += fmt.Sprintln(resp.Proto, resp.Status, resp.Header, resp.TransferEncoding, resp.Close, len(body), err, resp.Trailer)
	}
}
