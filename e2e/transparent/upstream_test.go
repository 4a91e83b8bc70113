package transparent

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

// An upstream plays its part in one run at a time.
type upstream struct {
	address  string
	patience time.Duration

	mu  sync.Mutex
	run *run
}

func newUpstream(t *testing.T, patience time.Duration) *upstream {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	u := &upstream{address: l.Addr().String(), patience: patience}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go u.serve(&socket{conn: conn.(*net.TCPConn), patience: patience})
		}
	}()
	return u
}

// play returns the facts of c, as held with an address that leads to u.
func (u *upstream) play(c *conversation, address string) map[fact]string {
	r := &run{conversation: c, patience: u.patience, facts: map[fact]string{}, events: map[fact]chan struct{}{}, over: make(chan struct{})}
	u.expect(r)
	r.playClient(address)
	u.expect(nil)
	r.serving.Wait()
	return r.facts
}

func (u *upstream) expect(r *run) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.run = r
}

// join returns the run and the exchange that a request belongs to, unless that run is over.
func (u *upstream) join(request *message) (r *run, i int) {
	var seed uint64
	_, err := fmt.Sscan(strings.Join(request.fields.get("case"), ""), &seed, &i)
	u.mu.Lock()
	defer u.mu.Unlock()
	if err != nil || u.run == nil || u.run.seed != seed {
		return nil, 0
	}
	u.run.serving.Add(1)
	return u.run, i
}

func (u *upstream) serve(s *socket) {
	defer s.conn.Close()
	reader := bufio.NewReader(s)
	for more := true; more; {
		if _, err := reader.Peek(1); ending(err, "", "") == "never" {
			continue // A close for idleness would race with the next request.
		}
		request, err := readHead(reader, bodiless)
		if err != nil {
			return
		}
		r, i := u.join(request)
		if r == nil {
			return
		}
		s.cutBy(r.seed, uint64(2+i))
		if more = r.answer(s, reader, i, request); !more {
			s.conn.Close()
		}
		r.serving.Done()
	}
}

// answer reports whether the connection stays open.
func (r *run) answer(s *socket, reader *bufio.Reader, i int, request *message) bool {
	x := r.exchanges[i]
	m := &x.response
	r.mu.Lock()
	r.facts[fact{i, "request", "arrivals"}] += "I"
	r.mu.Unlock()
	r.noteHead(i, "request", request)
	readBody := func() bool {
		err := request.readBody(reader, r.progress(i, "request", &x.request))
		r.noteBody(i, "request", request, err)
		return err == nil
	}
	var heads string
	for _, interim := range x.interim {
		heads += interim.head()
	}
	heads += m.head()
	first, second := m.halves()

	switch x.plot {
	case notContinued, answeredEarly:
		say(s, heads+first+second)
		_ = s.conn.CloseWrite()
		<-r.over // A close with bytes unread would be a reset, which drops what has not left yet.
		return false
	case duplex:
		var writing sync.WaitGroup
		writing.Go(func() { say(s, heads+first) })
		whole := readBody()
		writing.Wait()
		say(s, second)
		return whole
	case clientEndsTunnel, upstreamEnds:
		say(s, heads+r.eagerBytes())
		var speaking sync.WaitGroup
		speaking.Go(func() { r.speakInTunnel(s, i, x.plot == upstreamEnds) })
		r.listenInTunnel(reader, i, "upstream")
		speaking.Wait()
		return false
	case continued:
		say(s, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	if !readBody() {
		return false
	}
	whole := false
	s.join(!x.inStep && s.dice.oneIn(2), func() {
		if x.plot == headBreaks {
			say(s, heads[:len(heads)/2])
		} else if x.plot != noResponse {
			say(s, heads)
			whole = r.sendBody(s, i, "response", m, x.plot.in(downloadBreaks, clientLeaves))
		}
	})
	if x.plot == clientLeaves {
		_, err := reader.ReadByte()
		r.note(i, "request", "the client's leaving", ending(err, "more bytes", "seen"))
	}
	if !whole {
		if i > 0 { // A reset drops what has not left yet.
			r.await(i-1, "the client's turn")
		}
		s.hangUp(x.reset)
	}
	return whole && m.framing != byClose && !x.plot.in(upstreamSaysClose, upstreamCloses) &&
		request.line[2] == "HTTP/1.1" && !request.fields.says("connection", "close")
}
