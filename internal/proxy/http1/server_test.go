package http1

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

//nolint:bodyclose // expect does.
func TestSlowAndSilentClientsAreClosedOnTime(t *testing.T) {
	for name, script := range map[string]func(*client){
		"silent from the start": func(c *client) { c.closesAfter(headerTimeout) },
		"a first head that never ends": func(c *client) {
			time.Sleep(time.Second)
			c.send("GET / HTTP/1.1\r\n")
			c.closesAfter(headerTimeout - time.Second)
		},
		"idle after many requests": func(c *client) {
			for range 200 {
				time.Sleep(time.Second)
				c.send(get)
				c.expect(200, "/a")
			}
			c.closesAfter(idleTimeout)
		},
		"idle after a spare line end": func(c *client) {
			c.send("POST /a HTTP/1.1\r\nHost: h\r\n\r\n\r\n")
			c.expect(200, "/a")
			c.closesAfter(idleTimeout)
		},
		"a later head that drips": func(c *client) {
			c.send(get)
			c.expect(200, "/a")
			time.Sleep(idleTimeout - time.Second)
			for _, piece := range []string{"GET / ", "HTTP/1.1\r\n", "Host: h\r\n"} {
				c.send(piece)
				time.Sleep(time.Second)
			}
			time.Sleep(headerTimeout - 3*time.Second)
			c.send("A: b\r\n")
			time.Sleep(headerTimeout / 32)
			c.closesAfter(0)
		},
		"a response that is never taken": func(c *client) {
			c.send(get)
			time.Sleep(idleTimeout + idleTimeout/16)
			c.closesAfter(0)
		},
		"an unwanted body that never ends": func(c *client) {
			c.send("POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\nabc")
			if !c.expect(200, "/a").Close {
				c.t.Error("the client was not told of the close")
			}
			c.closesAfter(finishTimeout)
		},
	} {
		t.Run(name, func(t *testing.T) { talk(t, sayPath, script) })
	}
}

//nolint:bodyclose // expect does.
func TestNoDeadlineOfOneRequestCutsALaterOne(t *testing.T) {
	talk(t, func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		switch r.URL.Path {
		case "/impose":
			_, _ = control.SetReadDeadline(time.Now()), control.SetWriteDeadline(time.Now())
		case "/read":
			time.Sleep(time.Hour)
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		case "/write":
			time.Sleep(time.Hour)
			_ = control.Flush()
		}
		sayPath(w, r)
	}, func(c *client) {
		for _, first := range []string{"/a", "/impose"} {
			opening := "GET " + first + " HTTP/1.1\r\nHost: h\r\n\r\n"
			c.send(opening + "POST /read HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n")
			c.expect(200, first)
			c.send("ok")
			c.expect(200, "ok/read")
			c.send(opening + "GET /write HTTP/1.1\r\nHost: h\r\n\r\n")
			c.expect(200, first)
			c.expect(200, "/write")
		}
	})
}

//nolint:bodyclose // expect does.
func TestAContextEndsWhenItsClientLeavesOrItsHandlerReturns(t *testing.T) {
	post := "POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nok"
	for _, request := range []string{get, post, get + get} {
		var contexts []context.Context
		talk(t, func(_ http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithCancel(r.Context()) // before the body's end
			defer cancel()
			_, _ = io.ReadAll(r.Body)
			<-ctx.Done()
			contexts = append(contexts, r.Context())
		}, func(c *client) {
			c.send(request)
			if time.Sleep(time.Hour); len(contexts) != 0 {
				t.Fatal("it ended while the client waited")
			}
			c.Close()
			if synctest.Wait(); len(contexts) != 1 {
				t.Fatalf("%d requests ended, want the first to, and no other to begin", len(contexts))
			}
		})
	}
	var ctx context.Context
	talk(t, func(_ http.ResponseWriter, r *http.Request) { ctx = r.Context() }, func(c *client) {
		c.send(get)
		if c.expect(200, ""); !errors.Is(context.Cause(ctx), context.Canceled) {
			t.Errorf("after the response its error is %v", ctx.Err())
		}
		<-ctx.Done()
		c.send(get) // Nothing has begun to read for the request that is over.
		c.expect(200, "")
	})
}

//nolint:bodyclose // expect does.
func TestRequestsThatComeWhileOneIsWatchedAreKept(t *testing.T) {
	talk(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-time.After(time.Second):
			sayPath(w, r)
		}
	}, func(c *client) {
		c.send(get)
		c.send(strings.Repeat(get, 300)) // more than the reader holds
		for range 301 {
			c.expect(200, "/a")
		}
	})
}

//nolint:bodyclose // expect does.
func TestAResponseDoesNotWaitForAReadThatItsHandlerLeftBehind(t *testing.T) {
	ended := make(chan error, 1)
	talk(t, func(w http.ResponseWriter, r *http.Request) {
		go func() { _, err := io.ReadAll(r.Body); ended <- err }()
		time.Sleep(time.Second)
		sayPath(w, r)
	}, func(c *client) {
		began := time.Now()
		c.send("POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 99\r\n\r\nabc")
		if resp := c.expect(200, "/a"); !resp.Close || time.Since(began) != time.Second {
			t.Errorf("it came after %v, with Close %t", time.Since(began), resp.Close)
		}
		c.send(get) // It is part of the body.
		c.closesAfter(finishTimeout)
	})
	if <-ended == nil {
		t.Error("the reader took a part of the body for all of it")
	}
}

//nolint:bodyclose // expect does.
func TestAClientIsAskedForItsBodyOnlyIfThatIsRead(t *testing.T) {
	const head = " HTTP/1.1\r\nHost: h\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n"
	talk(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/told" {
			w.WriteHeader(http.StatusContinue)
		}
		if r.URL.Path != "/refused" {
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		}
	}, func(c *client) {
		for _, path := range []string{"/read", "/told"} {
			c.send("PUT " + path + head)
			c.expect(100, "")
			c.send("ok")
			c.expect(200, "ok")
		}
		began := time.Now()
		c.send("PUT /refused" + head)
		if !c.expect(200, "").Close || time.Since(began) != 0 {
			t.Error("the server counts on a body that it has not asked for")
		}
	})
}

func TestAPanicSendsNothingMoreAndIsLoggedUnlessItIsAnAbort(t *testing.T) {
	for cause, logged := range map[error]bool{http.ErrAbortHandler: false, io.ErrNoProgress: true} {
		talk(t, func(w http.ResponseWriter, r *http.Request) {
			go func() { _, _ = io.ReadAll(r.Body) }()
			time.Sleep(time.Second)
			sayPath(w, r)
			panic(cause)
		}, func(c *client) {
			c.send("POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\nabc")
			c.closesAfter(time.Second)
			if synctest.Wait(); strings.Contains(c.errors.String(), cause.Error()) != logged {
				t.Errorf("after %v the log has %q", cause, c.errors.String())
			}
		})
	}
}

func TestAHijackedConnectionHasItsEarlyBytesAndNoDeadline(t *testing.T) {
	talk(t, func(w http.ResponseWriter, r *http.Request) {
		_ = r.Context().Done()
		time.Sleep(time.Second)
		conn, buffers, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		if _, _ = buffers.WriteTo(conn); r.Context().Err() != nil {
			t.Error("the end of the client's data ended the context")
		}
	}, func(c *client) {
		c.send(get + "one ")
		c.send("two ")
		time.Sleep(time.Hour)
		c.send("three\n")
		if echo, err := c.reader.ReadString('\n'); echo != "one two three\n" {
			t.Errorf("got %q, %v", echo, err)
		}
	})
}

func TestADismissedClientsRequestDoesNotRun(t *testing.T) {
	talk(t, func(http.ResponseWriter, *http.Request) { t.Error("it ran") }, func(c *client) {
		c.dismissed.Store(true)
		c.send(get)
		c.closesAfter(0)
	})
}

//nolint:bodyclose // expect does.
func TestARequestThatIsNotHTTPIsToldWhyAndIsTheLast(t *testing.T) {
	const start = "POST / HTTP/1.1\r\nHost: h\r\n"
	for head, want := range map[string]*Fault{
		"GET /%zz HTTP/1.1\r\nHost: h\r\n":                                     errMalformed,
		start + "Authorization secret\r\n":                                     errMalformed,
		start + "A: b\x00\r\n":                                                 errMalformed,
		start + "Host: i\r\n":                                                  errMalformed,
		start + "Content-Length: 1\r\nContent-Length: 2\r\n":                   errMalformed,
		start + "Content-Length : 1\r\n":                                       errHeaderName,
		"GET / HTTP/1.1\r\nX-Host: h\r\n":                                      errNoHost,
		"GET http://h/ HTTP/1.1\r\n":                                           errNoHost,
		"GET / HTTP/1.1\r\nHost: a/b\r\n":                                      errHost,
		start + "Expect: more\r\n":                                             errExpectation,
		start + "A: " + strings.Repeat("b", longestHead+4096) + "\r\n":         errHeadTooLong,
		start + "Transfer-Encoding: gzip, chunked\r\n":                         errEncoding,
		start + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n": errEncoding,
		"GET / HTTP/3.0\r\nHost: h\r\n":                                        errVersion,
	} {
		talk(t, sayPath, func(c *client) {
			c.send(head + "\r\n" + get)
			c.expect(want.Status, want.cause+"\n")
			if rest, _ := io.ReadAll(c.reader); len(rest) > 0 {
				t.Errorf("after %q came %q", head, rest)
			}
		})
	}
}

//nolint:bodyclose // expect does.
func TestNothingIsServedBehindABodyThatCouldEndInTwoPlaces(t *testing.T) {
	for _, request := range []string{
		"POST /a HTTP/1.1\r\nHost: h\r\ncontent-length: 34\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		"POST /a HTTP/1.0\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n",
	} {
		talk(t, sayPath, func(c *client) {
			c.send(request + get)
			c.expect(200, "/a")
			c.closesAfter(finishTimeout)
		})
	}
}

// A gate limits only the writes that can wait, and counts on these not to.
func TestALongHeadAndAShortBodyKeepNoHandlerWaitingForItsClient(t *testing.T) {
	long := strings.Repeat("x", 30<<10)
	returned := false
	talk(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Long", long)
		sayPath(w, r)
		returned = true
	}, func(c *client) {
		if c.send(get); !returned {
			t.Error("the handler waits for a client that reads nothing")
		}
		if c.expect(200, "/a").Header.Get("Long") != long { //nolint:bodyclose // expect does.
			t.Error("the header has changed")
		}
	})
}
