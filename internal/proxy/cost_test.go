package proxy

import (
	"io"
	"math"
	"net"
	"testing"
)

// plainRequest returns a function that sends one small GET through a proxy. Neither end allocates.
func plainRequest(t *testing.T) func() {
	const response = "HTTP/1.1 200 OK\r\nServer: a\r\nDate: Tue, 01 Jan 2030 00:00:00 GMT\r\nContent-Type: text/plain\r\nContent-Length: 5\r\n\r\nhello"
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		conn, err := l.Accept()
		for in, out := make([]byte, 1000), []byte(response); err == nil; {
			if _, err = conn.Read(in); err == nil {
				_, err = conn.Write(out)
			}
		}
	}()
	conn := start(t, "proxy: [{listen: 0, to: 'http://%s'}]", l.Addr()).dial("")
	in, out := make([]byte, len(response)), []byte("GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	return func() {
		_, _ = conn.Write(out)
		if _, err := io.ReadFull(conn, in); err != nil || string(in[len(in)-5:]) != "hello" {
			t.Fatalf("got %q, %v", in, err)
		}
	}
}

// It counts the process's allocations, so it runs alone.
func TestARequestAllocatesLittle(t *testing.T) {
	const most = 46 // It takes 38, and a few more where the race detector empties the pools.
	send, least := plainRequest(t), math.Inf(1)
	for range 50 { // A request that the machine holds up takes more.
		least = min(least, testing.AllocsPerRun(5, send))
	}
	if least > most {
		t.Errorf("%v allocations, want at most %d", least, most)
	}
}
