package transparent

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// A fact names one thing that an end saw, such as the target of the second request.
type fact struct {
	exchange int
	of       string // "request", "response", "interim 1", "tunnel" or "wait"
	what     string
}

// A run is one playing of a conversation. The ends are ordered by events and not by the
// clock, so a run's facts depend only on the seed and on what stands between them.
type run struct {
	*conversation
	patience time.Duration
	serving  sync.WaitGroup // the upstream's part

	mu     sync.Mutex
	facts  map[fact]string
	events map[fact]chan struct{}
	over   chan struct{} // the client has finished
}

func (r *run) note(i int, of, what, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.facts[fact{i, of, what}] = value
}

func (r *run) event(i int, name string) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := fact{i, "wait", name}
	if r.events[key] == nil {
		r.events[key] = make(chan struct{})
	}
	return r.events[key]
}

func (r *run) signal(i int, name string) {
	event := r.event(i, name)
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-event:
	default:
		close(event)
	}
}

// await notes a wait in vain, which means that something was held back on its way.
func (r *run) await(i int, name string) {
	select {
	case <-r.event(i, name):
	case <-r.over:
	case <-time.After(r.patience):
		r.note(i, "wait", name, "in vain")
	}
}

// progress signals when half of m's body has come.
func (r *run) progress(i int, of string, m *message) func(int) {
	return func(n int) {
		if n >= len(m.body)/2 {
			r.signal(i, "half the "+of)
		}
	}
}

// sendBody follows m's head. It reports whether it went on past the first half.
func (r *run) sendBody(w io.Writer, i int, of string, m *message, breaks bool) bool {
	inStep := r.exchanges[i].inStep && m.framing != bodiless
	if inStep {
		r.await(i, "the head of the "+of)
	}
	first, second := m.halves()
	if say(w, first); inStep && first != "" {
		r.await(i, "half the "+of)
	}
	if !breaks {
		say(w, second)
	}
	return !breaks
}

func (r *run) noteHead(i int, of string, m *message) {
	names := [3]string{"version", "status", "reason"}
	if of == "request" {
		names = [3]string{"method", "target", "version"}
	}
	for n, name := range names {
		r.note(i, of, name, m.line[n])
	}
	r.noteFields(i, of, "header", m.fields)
	r.signal(i, "the head of the "+of)
}

func (r *run) noteFields(i int, of, kind string, all fields) {
	var own []string
	for _, f := range all {
		name := strings.ToLower(f.name)
		values := all.get(name)
		switch {
		case strings.HasPrefix(name, "own"):
			own = append(own, f.name)
		case name == "trailer": // a set of names
			values = strings.FieldsFunc(strings.ToLower(strings.Join(values, ",")), func(r rune) bool { return r == ',' || r == ' ' })
			values = slices.Compact(slices.Sorted(slices.Values(values)))
		case name == "transfer-encoding":
			values[0] = strings.ToLower(values[0])
		}
		r.note(i, of, kind+" "+name, strings.Join(values, "\n"))
	}
	r.note(i, of, "spelling of "+kind+"s", strings.Join(own, " "))
}

func (r *run) noteBody(i int, of string, m *message, err error) {
	r.note(i, of, "body", summary(m.body))
	r.noteFields(i, of, "trailer", m.trailers)
	r.note(i, of, "end", ending(err, "whole", "broken"))
}

func summary(content string) string {
	return fmt.Sprintf("%d bytes, sum %x", len(content), crc32.ChecksumIEEE([]byte(content)))
}

func ending(err error, well, badly string) string {
	switch {
	case err == nil:
		return well
	case errors.Is(err, os.ErrDeadlineExceeded):
		return "never"
	}
	return badly
}

// A socket cuts its writes into pieces, with a pause after some, and limits each wait.
type socket struct {
	conn     *net.TCPConn
	patience time.Duration
	dice     dice
	joined   string // goes out with the next write
	joining  bool
}

func (s *socket) cutBy(seed, stream uint64) { s.dice = dice{rand.New(rand.NewPCG(seed, stream))} }

func (s *socket) Read(p []byte) (int, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(3 * s.patience)) // The other end may first wait in vain.
	return s.conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	if s.joined += string(p); s.joining {
		return len(p), nil
	}
	rest := []byte(s.joined)
	s.joined = ""
	_ = s.conn.SetWriteDeadline(time.Now().Add(3 * s.patience))
	for len(rest) > 0 {
		n := min(len(rest), pick(s.dice, 1, 1+s.dice.IntN(len(rest)), len(rest), len(rest)))
		if _, err := s.conn.Write(rest[:n]); err != nil {
			return 0, err
		}
		if rest = rest[n:]; s.dice.oneIn(8) {
			time.Sleep(time.Millisecond)
		}
	}
	return len(p), nil
}

// join makes the writes of f one, if asked, so that a head and a body can share a packet.
func (s *socket) join(asked bool, f func()) {
	s.joining = asked
	f()
	s.joining = false
	say(s, "")
}

func (s *socket) hangUp(reset bool) {
	if reset {
		_ = s.conn.SetLinger(0)
	}
	s.conn.Close()
}

// say leaves a failure for the reading end to note.
func say(w io.Writer, text string) { _, _ = io.WriteString(w, text) }
