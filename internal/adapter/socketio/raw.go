//go:build linux && !race && !asan && !msan

package socketio

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// longestCall bounds the bytes of one system call, which the collector may have to wait for.
const longestCall = 256 << 10

// New returns conn's Read and Write. They heed its deadlines and its Close.
func New(conn *net.TCPConn) io.ReadWriter {
	raw, err := conn.SyscallConn()
	if err != nil {
		return conn
	}
	s := &socket{conn: conn, raw: raw}
	s.in.try, s.out.try, s.tryAsk = s.in.read, s.out.write, s.ask
	return s
}

type socket struct {
	conn    *net.TCPConn
	raw     syscall.RawConn
	in, out transfer
	tryAsk  func(fd uintptr) (over bool) // bound once
	asked   bool
}

// A transfer is the call under way in one direction.
type transfer struct {
	sync.Mutex
	try   func(fd uintptr) (over bool) // bound once
	p     []byte
	n     int
	errno syscall.Errno
}

// call moves some of the bytes that are left.
func (t *transfer) call(number, fd uintptr) {
	rest := t.p[t.n:]
	for t.errno = syscall.EINTR; t.errno == syscall.EINTR; {
		n, _, errno := syscall.RawSyscall(number, fd, uintptr(unsafe.Pointer(&rest[0])), uintptr(min(len(rest), longestCall)))
		if t.errno = errno; errno == 0 {
			t.n += int(n)
		}
	}
}

func (t *transfer) read(fd uintptr) bool {
	t.call(syscall.SYS_READ, fd)
	return t.errno != syscall.EAGAIN
}

func (t *transfer) write(fd uintptr) bool {
	for t.errno = 0; t.errno == 0 && t.n < len(t.p); {
		t.call(syscall.SYS_WRITE, fd)
	}
	return t.errno != syscall.EAGAIN
}

func (s *socket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return s.conn.Read(p)
	}
	t := &s.in
	t.Lock()
	defer t.Unlock()
	t.p, t.n = p, 0
	n, err := s.result("read", t, s.raw.Read(t.try))
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	t := &s.out
	t.Lock()
	defer t.Unlock()
	t.p, t.n = p, 0
	return s.result("write", t, s.raw.Write(t.try))
}

// Ask implements [Asker].
func (s *socket) Ask(question, answer []byte) (wrote, read int, err error) {
	s.in.Lock()
	defer s.in.Unlock()
	s.out.Lock()
	defer s.out.Unlock()
	s.in.p, s.in.n, s.out.p, s.out.n, s.asked = answer, 0, question, 0, false
	waitErr := s.raw.Read(s.tryAsk)
	wrote, s.out.p = s.out.n, nil
	switch read, err = s.result("read", &s.in, waitErr); {
	case waitErr != nil:
	case !s.asked:
		return 0, 0, ErrOutOfTurn
	case wrote < len(question):
		return wrote, 0, nil
	case read == 0 && err == nil:
		err = io.EOF
	}
	return wrote, read, err
}

// ask writes from within a read that has found nothing. Whatever comes after that ends the wait, so no second read need look for it.
func (s *socket) ask(fd uintptr) bool {
	if over := s.in.read(fd); over || s.asked {
		return over
	}
	s.asked = true
	s.out.write(fd)
	return s.out.n < len(s.out.p)
}

// result gives the errors that package net would, since net/http tells them apart by their Op.
func (s *socket) result(op string, t *transfer, waitErr error) (int, error) {
	t.p = nil
	if failure, ok := errors.AsType[*net.OpError](waitErr); ok {
		failure.Op = op
	} else if waitErr == nil && t.errno != 0 {
		return t.n, &net.OpError{Op: op, Net: "tcp", Source: s.conn.LocalAddr(), Addr: s.conn.RemoteAddr(), Err: os.NewSyscallError(op, t.errno)}
	}
	return t.n, waitErr
}
