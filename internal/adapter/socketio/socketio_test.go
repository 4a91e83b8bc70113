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
