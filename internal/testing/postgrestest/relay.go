//go:build unix

package postgrestest

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Fate is what a relay does with a request.
type Fate int

// The fates.
const (
	pass        Fate = iota
	LoseRequest      // the connection breaks, and the server never sees the request
	LoseReply        // the server answers, and then the connection breaks
	Delay            // the client's side breaks, and the server gets the request at [Relay.Deliver]
)

// A Relay is the network between a client and a database.
type Relay struct {
	Database
	// Trips counts round trips: the times that a client sent first, or after it had been sent something.
	Trips atomic.Int64
	// Frozen drops all that clients send, and keeps their connections.
	Frozen atomic.Bool

	mu      sync.Mutex
	text    []byte
	fate    Fate
	deliver func()
	cut     func()
}

// BehindRelay returns a relay to d that lasts as long as the test.
func (d Database) BehindRelay(t testing.TB) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String()) // It has both.
	open, cut := context.WithCancel(t.Context())              // At the end, a client that waits for a frozen server must not keep the test.
	context.AfterFunc(open, func() { listener.Close() })
	r := &Relay{Database: Database{port, d.Name}, cut: cut}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", "127.0.0.1:"+d.port)
			if err != nil {
				client.Close()
				continue
			}
			context.AfterFunc(open, func() { client.Close() })
			go r.carry(client, server)
		}
	}()
	return r
}

// Cut breaks all connections, and takes no more.
func (r *Relay) Cut() { r.cut() }

// Next gives a fate to the next request that holds text, which is in lower case, in any case.
func (r *Relay) Next(text string, fate Fate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text, r.fate = []byte(text), fate
}

// Deliver sends the request that met [Delay], and waits for the server's answer.
func (r *Relay) Deliver() {
	r.mu.Lock()
	deliver := r.deliver
	r.mu.Unlock()
	deliver()
}

func (r *Relay) fateOf(request []byte, deliver func()) (fate Fate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fate != pass && bytes.Contains(bytes.ToLower(request), r.text) {
		fate, r.fate, r.deliver = r.fate, pass, deliver
	}
	return fate
}

func (r *Relay) carry(client, server net.Conn) {
	var asking, deaf atomic.Bool
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		defer client.Close()
		defer server.Close()
		for buffer := make([]byte, 1<<16); ; {
			n, err := server.Read(buffer)
			if asking.Store(false); err != nil || deaf.Load() {
				return
			}
			_, _ = client.Write(buffer[:n]) // The other loop sees a client that has left.
		}
	}()
	for buffer := make([]byte, 1<<16); ; {
		n, err := client.Read(buffer)
		if err != nil {
			server.Close()
			return
		}
		if !asking.Swap(true) {
			r.Trips.Add(1)
		}
		deliver := func() {
			deaf.Store(true)
			_, _ = server.Write(buffer[:n]) // The other loop sees a server that has left.
			<-answered
		}
		switch r.fateOf(buffer[:n], deliver) {
		case LoseRequest:
			server.Close()
		case LoseReply:
			deliver()
		case Delay:
			client.Close()
		default:
			if !r.Frozen.Load() {
				_, _ = server.Write(buffer[:n]) // as above
			}
			continue
		}
		return
	}
}
