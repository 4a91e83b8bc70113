package rpc

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"iter"
	"strings"
	"time"
)

// detailsField holds a google.rpc.Status, in protobuf and then in base64. At most largestEnd of it is read.
const detailsField = "Grpc-Status-Details-Bin"

// The numbers of the fields on the way from that message to a delay.
const (
	statusDetails                  = 3
	anyType, anyValue              = 1, 2
	retryDelay                     = 1
	durationSeconds, durationNanos = 1, 2
)

// retryInfo returns the delay that the value of detailsField asks for, or zero. It reads the
// protobuf itself, since the HTTP adapter must link no third-party code.
func retryInfo(text string) time.Duration {
	if len(text) > largestEnd {
		return 0
	}
	status, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return 0
	}
	for detail := range message(status).all(statusDetails) {
		if bytes.HasSuffix(detail.last(anyType), []byte("/google.rpc.RetryInfo")) {
			const mostSeconds = 1 << 32
			delay := detail.last(anyValue).last(retryDelay)
			seconds, nanos := delay.last(durationSeconds).integer(), delay.last(durationNanos).integer()
			if seconds < 0 || nanos < 0 || nanos >= int64(time.Second) {
				return 0
			}
			return time.Duration(min(seconds, mostSeconds))*time.Second + time.Duration(nanos)
		}
	}
	return 0
}

// A message is the encoding of a protobuf message, or of the value of one of its fields.
type message []byte

// all yields the values of a field. It stops at anything but a varint or a value with a length.
func (m message) all(field uint64) iter.Seq[message] {
	const varint, sized = 0, 2
	return func(yield func(message) bool) {
		for rest := m; ; {
			tag, n := binary.Uvarint(rest)
			if n <= 0 {
				return
			}
			rest = rest[n:]
			size, n := binary.Uvarint(rest)
			var value message
			switch kind := tag & 7; {
			case n > 0 && kind == varint:
				value, rest = rest[:n], rest[n:]
			case n > 0 && kind == sized && size <= uint64(len(rest)-n):
				value, rest = rest[n:][:size], rest[n:][size:]
			default:
				return
			}
			if tag>>3 == field && !yield(value) {
				return
			}
		}
	}
}

func (m message) last(field uint64) (value message) {
	for value = range m.all(field) {
		continue
	}
	return value
}

func (m message) integer() int64 {
	n, _ := binary.Uvarint(m)
	return int64(n)
}
