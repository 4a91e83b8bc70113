package transparent

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
)

// playClient holds the conversation with address.
func (r *run) playClient(address string) {
	s := &socket{conn: must(net.Dial("tcp", address)).(*net.TCPConn), patience: r.patience}
	s.cutBy(r.seed, 1)
	var writing sync.WaitGroup
	writing.Go(func() {
		for i := range r.exchanges {
			// A hang-up would race with the responses that are on their way.
			if i > 0 && (!r.pipelined || r.exchanges[i].plot == uploadBreaks) {
				<-r.event(i-1, "the client's turn")
			}
			r.sendRequest(s, i)
		}
	})
	reader := bufio.NewReader(s)
	for i := 0; i < len(r.exchanges) && r.readResponse(s, reader, i); i++ {
		r.signal(i, "the client's turn")
	}
	close(r.over)
	for i := range r.exchanges {
		r.signal(i, "the client's turn")
	}
	s.conn.Close()
	writing.Wait()
}

func (r *run) sendRequest(s *socket, i int) {
	x := r.exchanges[i]
	m := &x.request
	first, second := m.halves()
	switch x.plot {
	case continued:
		say(s, m.head())
		r.await(i, "100 Continue")
		r.sendBody(s, i, "request", m, false)
	case notContinued:
		say(s, m.head())
	case answeredEarly:
		say(s, m.head()+first)
	case duplex:
		say(s, m.head()+first)
		r.await(i, "half the response")
		say(s, second)
	case clientEndsTunnel, upstreamEnds:
		say(s, m.head()+r.eagerBytes())
		r.await(i, "the head of the response")
		r.speakInTunnel(s, i, x.plot == clientEndsTunnel)
	default:
		s.join(!x.inStep && s.dice.oneIn(2), func() {
			say(s, m.head())
			if !r.sendBody(s, i, "request", m, x.plot == uploadBreaks) {
				s.hangUp(x.reset)
			}
		})
		if x.plot == halfClose {
			_ = s.conn.CloseWrite()
		}
	}
}

// readResponse reports whether another can follow.
func (r *run) readResponse(s *socket, reader *bufio.Reader, i int) bool {
	x := r.exchanges[i]
	var m *message
	for n := 1; ; n++ {
		var err error
		if m, err = readHead(reader, byClose); err != nil {
			r.note(i, "response", "status", ending(err, "", "none"))
			return false
		}
		if !slices.Contains([]string{"100", "102", "103"}, m.line[1]) {
			break
		}
		if m.line[1] == "100" {
			r.note(i, "response", "100 Continue", "came")
			r.signal(i, "100 Continue")
			n--
		} else {
			r.noteHead(i, fmt.Sprint("interim ", n), m)
		}
	}
	r.noteHead(i, "response", m)
	switch status := m.line[1]; {
	case status == "101":
		r.listenInTunnel(reader, i, "client")
		r.await(i, "the tunnel's end at the upstream")
		return false
	case status == "204" || status == "304" || x.request.line[0] == "HEAD":
		m.framing = bodiless
	}
	progress := r.progress(i, "response", &x.response)
	err := m.readBody(reader, func(n int) {
		if progress(n); x.plot == clientLeaves && n >= len(x.response.body)/2 {
			s.hangUp(x.reset)
		}
	})
	r.noteBody(i, "response", m, err)
	if x.plot.in(clientSaysClose, oldClient) && err == nil {
		extra, err := io.ReadAll(reader)
		r.note(i, "response", "close", ending(err, summary(string(extra)), "reset"))
	}
	return err == nil && m.framing != byClose && !m.fields.says("connection", "close")
}
