//go:build unix

package httpsend

import (
	"net"
	"syscall"
)

const canPeek = true

// A peeker asks the kernel about an idle socket. A direct has no goroutine that reads it, and
// on a busy machine that of any other connection may not run until a request has been written.
type peeker struct {
	raw  syscall.RawConn
	peek func(fd uintptr)
	news bool
	room [1]byte
}

// newPeeker returns nil for a socket that is not the kernel's.
func newPeeker(socket net.Conn) *peeker {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return nil
	}
	p := &peeker{raw: raw}
	p.peek = func(fd uintptr) { // Go's sockets never block.
		_, _, err := syscall.Recvfrom(int(fd), p.room[:], syscall.MSG_PEEK)
		p.news = err != syscall.EAGAIN && err != syscall.EINTR
	}
	return p
}

// hasNews reports whether the socket has data or its end waiting.
func (p *peeker) hasNews() bool { return p != nil && (p.raw.Control(p.peek) != nil || p.news) }
