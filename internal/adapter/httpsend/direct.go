package httpsend

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/contextwatch"
	"github.com/seawall-go/seawall/internal/adapter/socketio"
)

// A link is a connection as a pool sees it: an [http.ClientConn] or a [direct].
type link interface {
	Reserve() error
	Release()
	Available() int
	InFlight() int
	Err() error
	Close() error
}

// A direct is an HTTP/1 connection with no TLS and no proxy. Its request is written and
// its response is read on the caller's goroutine, with net/http's writer and parser.
// An [http.ClientConn] hands both to goroutines of its own, which costs more than the work.
type direct struct {
	socket *net.TCPConn
	data   io.ReadWriter  // of the socket
	asker  socketio.Asker // or nil
	reader *bufio.Reader
	writer *bufio.Writer
	peeker *peeker
	ended  func() // tells the pool
	abort  func() // is Close, bound once
	closed atomic.Bool

	// watched is closed when the goroutine that waits for an idle connection's end has left.
	// It is set under the pool's lock while the connection is kept.
	watched chan struct{}

	// The rest belongs to the request that has the connection.
	ending   contextwatch.Watch
	headroom int64       // how much more may be read
	wrote    atomic.Bool // some of the request is out
	writeErr error       // of the socket
	question []byte      // a whole request, which goes out with the next read
	line     string      // takes the place of the next line that is written
}

func newDirect(socket *net.TCPConn, ended func()) *direct {
	d := &direct{socket: socket, data: socketio.New(socket), peeker: newPeeker(socket), ended: ended}
	d.reader, d.writer = bufio.NewReader(d), bufio.NewWriter(d)
	d.asker, _ = d.data.(socketio.Asker)
	d.abort = func() { d.Close() }
	return d
}

// Reserve fails if the connection is known to be closed. Its request will ask the kernel.
func (d *direct) Reserve() error {
	if d.watched != nil {
		// These fail only on a closed connection.
		_ = d.socket.SetReadDeadline(time.Unix(1, 0))
		<-d.watched
		_ = d.socket.SetReadDeadline(time.Time{})
		d.watched = nil
	}
	return d.Err()
}

// The pool gives a direct to one request at a time, and needs no count of its own.
func (*direct) Release()       {}
func (*direct) Available() int { return 1 }
func (*direct) InFlight() int  { return 0 }

func (d *direct) Err() error {
	if d.closed.Load() {
		return net.ErrClosed
	}
	return nil
}

func (d *direct) Close() error {
	if d.closed.Swap(true) {
		return nil
	}
	defer d.ended()
	return d.socket.Close()
}

// watchAfter is how long a direct is idle before a goroutine waits for its end. That frees
// the socket, and tells the pool how long the server waits. A busy one is spared the cost.
const watchAfter = 10 * time.Millisecond

func (d *direct) watch() {
	left := make(chan struct{})
	d.watched = left
	go func() {
		defer close(left)
		if _, err := d.socket.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			d.Close()
		}
	}()
}

var errHeadTooLong = errors.New("the response's headers are too long")

func (d *direct) Read(p []byte) (int, error) {
	if d.headroom <= 0 {
		return 0, errHeadTooLong
	}
	n, err := d.read(p[:min(int64(len(p)), d.headroom)])
	d.headroom -= int64(n)
	return n, err
}

func (d *direct) read(p []byte) (int, error) {
	if question := d.question; question != nil {
		d.question = nil
		wrote, n, err := d.asker.Ask(question, p)
		if d.wrote.Store(wrote > 0); wrote == len(question) || err != nil {
			return n, err
		}
		_, _ = d.Write(question[wrote:]) // A server that takes no more may still have answered.
	}
	return d.data.Read(p)
}

func (d *direct) Write(p []byte) (int, error) {
	text := p
	if d.line != "" {
		_, rest, ended := bytes.Cut(p, []byte("\n"))
		if !ended {
			return len(p), nil
		}
		text, d.line = append([]byte(d.line), rest...), ""
	}
	n, err := d.data.Write(text)
	if n > 0 {
		d.wrote.Store(true)
	}
	if err != nil {
		d.writeErr = err
		return 0, err
	}
	return len(p), nil
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// ReadFrom makes the writer pass on each piece of a body as it comes.
func (d *direct) ReadFrom(body io.Reader) (int64, error) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{d}, body, buffer[:])
}

// upgraded is a connection that has switched protocols, and left the pool.
type upgraded struct{ d *direct }

func (d *direct) upgrade() upgraded {
	if !d.closed.Swap(true) {
		d.ended()
	}
	return upgraded{d}
}

func (u upgraded) Read(p []byte) (int, error)  { return u.d.reader.Read(p) }
func (u upgraded) Write(p []byte) (int, error) { return u.d.socket.Write(p) }
func (u upgraded) Close() error                { return u.d.socket.Close() }
func (u upgraded) CloseWrite() error           { return u.d.socket.CloseWrite() }
