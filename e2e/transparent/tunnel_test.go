package transparent

import (
	"io"
	"strings"
)

// eagerBytes go into a tunnel right behind the head that asks for it or grants it.
func (r *run) eagerBytes() string { return strings.Repeat("eager", int(r.seed%3)) }

// speakInTunnel is one end's part. The end that is not first speaks after the other has closed its side.
func (r *run) speakInTunnel(s *socket, i int, first bool) {
	if !first {
		r.await(i, "a tunnel's first end")
	}
	say(s, strings.Repeat("\x00GET / HTTP/1.1\r\n\r\n\xff", 1+int(r.seed%7)*700))
	_ = s.conn.CloseWrite()
}

func (r *run) listenInTunnel(reader io.Reader, i int, who string) {
	heard, err := io.ReadAll(reader)
	r.note(i, "tunnel", "bytes at the "+who, summary(string(heard)))
	r.note(i, "tunnel", "end at the "+who, ending(err, "closed", "reset"))
	r.signal(i, "a tunnel's first end")
	r.signal(i, "the tunnel's end at the "+who)
}
