package spans

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"sync"
)

// A resource is the process of the OTLP spans around it. It may come after them, as it
// does in the collector's protobuf, and until then they wait: in the batch, or else in a file.
type resource struct {
	data     []byte
	complete bool
	waiting  *temporary

	once   sync.Once
	origin origin
	err    error
}

const mostWaitingBytes, mostWaitingSpans = 16 << 20, 1 << 16

// withResource calls read, which finds a resource's data and its spans.
func (x *export) withResource(f format, read func(*resource) error) error {
	r := new(resource)
	defer func() { _ = r.waiting.close() }() // It has been read, or is of no use.
	if err := read(r); err != nil {
		if !r.complete { // Nobody knows whose spans they are.
			x.batch.truncate(x.batch.firstOf(r))
		}
		return err
	}
	if r.complete = true; r.waiting == nil {
		return x.dispatchIfFull()
	}
	from := bufio.NewReaderSize(io.NewSectionReader(r.waiting, 0, math.MaxInt64), bufferSize)
	for {
		size, err := binary.ReadUvarint(from)
		if err == io.EOF { //nolint:errorlint // It returns that bare.
			return nil
		}
		if err == nil {
			x.batch.data, err = appendFrom(x.batch.data, from, int(size))
		}
		if err == nil {
			err = x.endPiece(f, r)
		}
		if err != nil {
			return err
		}
	}
}

// setAside moves the spans that wait for r from the batch to its file.
func (b *batch) setAside(r *resource) (err error) {
	if r.waiting == nil {
		if r.waiting, err = newTemporary(); err != nil {
			return noRoom(err)
		}
	}
	to, first := bufio.NewWriterSize(r.waiting, bufferSize), b.firstOf(r)
	for i := first; i < len(b.pieces); i++ {
		span := b.data[b.beginOf(i):b.pieces[i].end]
		_, _ = to.Write(binary.AppendUvarint(to.AvailableBuffer(), uint64(len(span)))) // Flush returns these errors.
		_, _ = to.Write(span)
	}
	b.truncate(first)
	if err := to.Flush(); err != nil {
		return noRoom(err)
	}
	return nil
}

// firstOf returns the index of the first of r's pieces, which are the last in the batch.
func (b *batch) firstOf(r *resource) int {
	first := len(b.pieces)
	for first > 0 && b.pieces[first-1].resource == r {
		first--
	}
	return first
}
