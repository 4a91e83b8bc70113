//go:build linux

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// unusedFor is how long an upstream keeps a connection that has brought no request.
const unusedFor = 2 * time.Second

// An upstream is a small, slow service. It is overloaded by sleeping, so the soak needs little CPU.
type upstream struct {
	address string
	server  *http.Server
	workers chan struct{}
	bank    *bank
	seen    *tally
}

func newUpstream(t *testing.T, b *bank, seen *tally) *upstream {
	// No other socket takes a port on this address while the upstream is dead.
	u := &upstream{address: "127.0.0.2:0", workers: make(chan struct{}, 3), bank: b, seen: seen}
	u.start()
	t.Cleanup(func() { u.server.Close() })
	return u
}

func (u *upstream) start() {
	listener := must(net.Listen("tcp", u.address))
	u.server = &http.Server{Handler: u, ReadHeaderTimeout: unusedFor}
	if strings.HasSuffix(u.address, ":0") {
		u.address = listener.Addr().String()
	}
	go u.server.Serve(listener) //nolint:errcheck // It ends when it is closed.
}

// die drops every connection, and refuses new ones for a while.
func (u *upstream) die(d time.Duration) {
	u.seen.add(upstreamDeaths, 1)
	u.seen.add(diedAtWork, len(u.workers))
	u.server.Close()
	time.Sleep(d)
	u.start()
}

func (u *upstream) closeIdleConnections() {
	u.server.SetKeepAlivesEnabled(false)
	u.server.SetKeepAlivesEnabled(true)
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch {
	case err != nil, r.URL.Path == "/healthz":
		return
	case r.URL.Path == "/hang":
		<-r.Context().Done()
		return
	case r.URL.Path == "/events":
		w.Header().Set("Content-Type", "text/event-stream")
		for n := rand.IntN(20); n > 0; n-- {
			fmt.Fprint(w, "data: news\n\n")
			w.(http.Flusher).Flush()
			time.Sleep(100 * time.Millisecond)
		}
		return
	}
	select {
	case u.workers <- struct{}{}:
		time.Sleep(20*time.Millisecond + rand.N(40*time.Millisecond))
		<-u.workers
	case <-r.Context().Done():
		return
	}
	code, reply := http.StatusOK, strings.Repeat("product ", 100)
	if r.URL.Path == "/pay" {
		code, reply = http.StatusCreated, u.bank.charge(string(body))
	}
	w.WriteHeader(code)
	switch rand.IntN(50) {
	case 0:
		u.seen.add(cutBeforeReply, 1)
		panic(http.ErrAbortHandler)
	case 1:
		u.seen.add(cutWithinReply, 1)
		fmt.Fprint(w, reply[:len(reply)/2])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	fmt.Fprint(w, reply)
}
