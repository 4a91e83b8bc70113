package rpc

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/seawall-go/seawall/internal/adapter/header"
)

// A frame begins with its flags and its length.
const (
	prefixSize     = 5
	compressedFlag = 0x01
	endStreamFlag  = 0x02 // of Connect
	trailersFlag   = 0x80 // of gRPC-Web
)

// largestEnd is the size of the largest last frame that is read, before and after it is unpacked.
const largestEnd = 64 << 10

// A Scanner follows a response's body as it passes, and finds the call's status. It keeps no message.
type Scanner struct {
	protocol Protocol
	gzipped  bool // a frame that is compressed is so with gzip

	text     []byte // base64 that is short of four letters
	prefix   []byte // of the next frame, while it is short
	left     uint32 // of the present frame
	flags    byte   // of the present frame
	end      []byte
	messaged bool
	status   *Status
}

// NewScanner returns the scanner of a response with the headers h, which [Protocol.Frames] has accepted.
func NewScanner(h http.Header) *Scanner {
	encoding := cmp.Or(header.First(h, "Grpc-Encoding"), header.First(h, "Connect-Content-Encoding"))
	return &Scanner{protocol: framing(h), gzipped: encoding == "gzip"}
}

// Scan is given the next part of the body.
func (s *Scanner) Scan(p []byte) {
	switch s.protocol {
	case Web, ConnectStream:
		s.scan(p)
	case WebText: // Each flush may end with padding, so the letters are read four at a time.
		for _, letter := range p {
			if s.text = append(s.text, letter); len(s.text) == 4 {
				var plain [3]byte
				n, _ := base64.StdEncoding.Decode(plain[:], s.text) // What is no base64 is for the client to report.
				s.text = s.text[:0]
				s.scan(plain[:n])
			}
		}
	default:
		s.messaged = s.messaged || len(p) > 0
	}
}

func (s *Scanner) scan(p []byte) {
	for len(p) > 0 && s.status == nil {
		if s.left == 0 {
			n := min(prefixSize-len(s.prefix), len(p))
			if s.prefix, p = append(s.prefix, p[:n]...), p[n:]; len(s.prefix) < prefixSize {
				return
			}
			s.flags, s.left, s.prefix = s.prefix[0], binary.BigEndian.Uint32(s.prefix[1:]), s.prefix[:0]
			s.messaged = s.messaged || !s.inEnd()
			if s.inEnd() && s.left > largestEnd {
				s.status = &Status{}
				return
			}
		}
		n := min(uint64(s.left), uint64(len(p)))
		if s.inEnd() {
			s.end = append(s.end, p[:n]...)
		}
		if s.left, p = s.left-uint32(n), p[n:]; s.left == 0 && s.inEnd() {
			s.status, s.end = new(s.readEnd()), nil
		}
	}
}

func (s *Scanner) inEnd() bool {
	if s.protocol == ConnectStream {
		return s.flags&endStreamFlag != 0
	}
	return s.flags&trailersFlag != 0
}

// readEnd takes a frame that it cannot unpack for a success, since the client may well be able to.
// Of the frame's fields it keeps no advice, which a gate on the way could not have taken back.
func (s *Scanner) readEnd() Status {
	end := s.end
	if s.flags&compressedFlag != 0 {
		unpacked, err := gzip.NewReader(bytes.NewReader(end))
		if err == nil {
			end, err = io.ReadAll(io.LimitReader(unpacked, largestEnd+1))
		}
		if !s.gzipped || err != nil || len(end) > largestEnd {
			return Status{}
		}
	}
	status := Status{Fields: http.Header{}}
	if s.protocol == ConnectStream {
		var message struct {
			Error    *struct{ Code string }
			Metadata map[string][]string
		}
		if json.Unmarshal(end, &message) != nil {
			return Status{Code: Internal}
		}
		for name, values := range message.Metadata {
			status.Fields[http.CanonicalHeaderKey(name)] = values
		}
		if message.Error != nil {
			status.Code = errorNamed(message.Error.Code)
		}
		status.Fields.Set(StatusField.HTTP, strconv.Itoa(int(status.Code)))
	} else {
		for line := range strings.Lines(string(end)) {
			name, value, _ := strings.Cut(line, ":")
			status.Fields.Add(name, strings.TrimSpace(value))
		}
		status.Code, _ = CodeIn(status.Fields)
	}
	delete(status.Fields, header.Retry.HTTP)
	return status
}

// Messaged reports whether a message has begun.
func (s *Scanner) Messaged() bool { return s.messaged }

// Status returns the status, if the body has held it.
func (s *Scanner) Status() (_ Status, ok bool) {
	if s.status == nil {
		return Status{}, false
	}
	return *s.status, true
}

// End returns the status of a body that has ended with these trailers. With none, the call is broken.
func (s *Scanner) End(trailer http.Header) Status {
	if s.status != nil {
		return *s.status
	}
	if code, ok := CodeIn(trailer); ok {
		return Status{code, trailer}
	}
	return Status{Code: Internal}
}
