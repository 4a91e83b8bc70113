package socketio_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"regexp"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/socketio"
)

func pair(t *testing.T) (near, far *net.TCPConn) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if near, err = net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr)); err == nil {
		far, err = l.AcceptTCP()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	return near, far
}

func TestAWriteLargerThanTheSocketsBufferArrivesWhole(t *testing.T) {
	near, far := pair(t)
	sent := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		if n, err := socketio.New(near).Write(sent); n != len(sent) || err != nil {
			t.Errorf("wrote %d bytes, %v", n, err)
		}
		near.Close()
	}()
	if got, err := io.ReadAll(socketio.New(far)); !bytes.Equal(got, sent) || err != nil {
		t.Errorf("read %d bytes, %v", len(got), err)
	}
}

func TestEveryEndGivesTheErrorsOfPackageNet(t *testing.T) {
	ports := regexp.MustCompile(`:\d+`)
	for name, end := range map[string]func(near, far *net.TCPConn){
		"a close":       func(_, far *net.TCPConn) { _ = far.CloseWrite() },
		"a reset":       func(_, far *net.TCPConn) { _ = far.SetLinger(0); far.Close() },
		"a deadline":    func(near, _ *net.TCPConn) { _ = near.SetDeadline(time.Now()) },
		"our own close": func(near, _ *net.TCPConn) { near.Close() },
	} {
		results := func(wrap func(*net.TCPConn) io.ReadWriter) string {
			near, far := pair(t)
			socket := wrap(near)
			end(near, far)
			read, readErr := socket.Read(make([]byte, 1))
			wrote, writeErr := socket.Write([]byte("it"))
			return ports.ReplaceAllString(fmt.Sprintf("%d %T %[2]v; %d %T %[4]v", read, readErr, wrote, writeErr), "")
		}
		if got, want := results(socketio.New), results(func(c *net.TCPConn) io.ReadWriter { return c }); got != want {
			t.Errorf("after %s: got %s, want %s", name, got, want)
		}
	}
}

func TestAskWritesOnlyToASilentPeer(t *testing.T) {
	for name, c := range map[string]struct {
		early, late func(far *net.TCPConn)
		size        int
		want        string
	}{
		"an answer":       {late: func(far *net.TCPConn) { _, _ = far.Write([]byte("yes")) }, want: `true "yes" <nil>`},
		"a close":         {late: func(far *net.TCPConn) { far.Close() }, want: `true "" EOF`},
		"early words":     {early: func(far *net.TCPConn) { _, _ = far.Write([]byte("no")) }, want: `false "" ` + socketio.ErrOutOfTurn.Error()},
		"an early close":  {early: func(far *net.TCPConn) { _ = far.CloseWrite() }, want: `false "" ` + socketio.ErrOutOfTurn.Error()},
		"a long question": {size: 64 << 20, want: `true "" <nil>`},
	} {
		near, far := pair(t)
		asker, ok := socketio.New(near).(socketio.Asker)
		if !ok {
			t.Skip("this build leaves sockets to package net")
		}
		question, answer := make([]byte, max(c.size, 1)), make([]byte, 10)
		if c.early != nil {
			c.early(far)
			_, _ = near.Read(make([]byte, 1)) // Then the rest has arrived.
		} else if c.late != nil {
			go func() {
				_, _ = far.Read(make([]byte, 1))
				c.late(far)
			}()
		}
		wrote, read, err := asker.Ask(question, answer)
		if got := fmt.Sprintf("%t %q %v", wrote > 0, answer[:read], err); got != c.want || c.size > 0 && wrote == c.size {
			t.Errorf("%s: got %s after %d bytes, want %s", name, got, wrote, c.want)
		}
	}
}
