package spans

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields that lead from an OTLP request to its spans.
const (
	resourceSpansField = 1    // of a request
	resourceField      = 1    // of a ResourceSpans
	scopeSpansField    = 2    // of the same
	librarySpansField  = 1000 // of the same, before OTLP 0.19
	spansField         = 2    // of a ScopeSpans
)

var errProtobuf = errors.New("the protobuf is malformed")

// A protobufReader finds the spans in a stream of OTLP requests, so that one of any size can go to the library a span at a time.
type protobufReader struct {
	*export
	from *bufio.Reader
	at   int64
}

// readProtobuf reads one request, or several in a row. If framed, each comes after its length.
func (x *export) readProtobuf(from *bufio.Reader, framed bool) error {
	p := protobufReader{export: x, from: from}
	request := func(number protowire.Number, size int64) error {
		if number != resourceSpansField {
			return p.skip(size)
		}
		return p.withResource(otlpProtobuf, func(r *resource) error { return p.readResourceSpans(r, size) })
	}
	for {
		_, err := from.Peek(1)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case framed:
			var length []byte
			if length, err = p.take(nil, 4); err == nil {
				err = p.fields(int64(binary.BigEndian.Uint32(length)), request)
			}
		default:
			err = p.field(math.MaxInt64, request)
		}
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
}

func (p *protobufReader) readResourceSpans(r *resource, size int64) error {
	span := func(number protowire.Number, size int64) (err error) {
		if number != spansField {
			return p.skip(size)
		}
		if size > largestSpan {
			p.reject(errTooLarge)
			return p.skip(size)
		}
		if p.batch.data, err = p.take(p.batch.data, size); err != nil {
			return err
		}
		return p.endPiece(otlpProtobuf, r)
	}
	return p.fields(size, func(number protowire.Number, size int64) (err error) {
		switch {
		case number == scopeSpansField || number == librarySpansField:
			return p.fields(size, span)
		case number != resourceField || r.complete:
			return p.skip(size)
		case size > largestSpan:
			return errLargeResource
		}
		r.data, err = p.take(nil, size)
		r.complete = err == nil
		return err
	})
}

// fields calls visit before the content of each field that has a length, in a message of that size.
func (p *protobufReader) fields(size int64, visit func(protowire.Number, int64) error) (err error) {
	for end := p.at + size; p.at < end && err == nil; {
		err = p.field(end, visit)
	}
	return err
}

func (p *protobufReader) field(end int64, visit func(protowire.Number, int64) error) error {
	tag, err := p.varint()
	if err != nil {
		return err
	}
	var size uint64
	number, kind := protowire.DecodeTag(tag)
	switch kind {
	case protowire.BytesType:
		size, err = p.varint()
	case protowire.VarintType:
		_, err = p.varint()
	case protowire.Fixed32Type:
		size = 4
	case protowire.Fixed64Type:
		size = 8
	default:
		return errProtobuf
	}
	switch {
	case err != nil:
		return err
	case !number.IsValid() || p.at > end || size > uint64(end-p.at):
		return errProtobuf
	case kind != protowire.BytesType:
		return p.skip(int64(size))
	}
	return visit(number, int64(size))
}

func (p *protobufReader) varint() (uint64, error) {
	ahead, err := p.from.Peek(binary.MaxVarintLen64)
	n, size := protowire.ConsumeVarint(ahead)
	switch {
	case size > 0:
		return n, p.skip(int64(size))
	case err != nil:
		return 0, err
	}
	return 0, errProtobuf
}

func (p *protobufReader) skip(size int64) error {
	p.at += size
	_, err := p.from.Discard(int(size))
	return err
}

func (p *protobufReader) take(to []byte, size int64) ([]byte, error) {
	p.at += size
	return appendFrom(to, p.from, int(size))
}

// appendFrom appends that many bytes, or none.
func appendFrom(to []byte, from io.Reader, size int) ([]byte, error) {
	longer := slices.Grow(to, size)[:len(to)+size]
	if _, err := io.ReadFull(from, longer[len(to):]); err != nil {
		return to, err
	}
	return longer, nil
}
