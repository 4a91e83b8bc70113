package spans

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// A scanner finds where the values of a JSON stream begin and end, so that a document of any size
// can go to the formats' libraries a span at a time. Those check the syntax within a value.
type scanner struct {
	from   io.Reader
	buffer []byte
	at     int
	lines  int // before the buffer
	depth  int
}

// A syntaxError is JSON that is malformed. Like every error here it quotes nothing of the text.
type syntaxError struct {
	line    int
	problem string
}

func (e *syntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.problem) }

var errTooLarge = errors.New("it is too large")

func newScanner(from io.Reader) *scanner { return &scanner{from: from, buffer: make([]byte, 0, 1<<16)} }

// scannerOf scans text that is all there.
func scannerOf(text []byte) *scanner { return &scanner{from: bytes.NewReader(nil), buffer: text} }

func (s *scanner) fail(format string, args ...any) error {
	return &syntaxError{s.lines + bytes.Count(s.buffer[:s.at], []byte("\n")) + 1, fmt.Sprintf(format, args...)}
}

// fill replaces the buffer, all of which has been scanned.
func (s *scanner) fill() error {
	s.lines += bytes.Count(s.buffer, []byte("\n"))
	n, err := io.ReadAtLeast(s.from, s.buffer[:cap(s.buffer)], 1)
	s.buffer, s.at = s.buffer[:n], 0
	if errors.Is(err, io.EOF) && s.depth > 0 {
		return io.ErrUnexpectedEOF
	}
	return err
}

// peek returns the next byte that is not white space. It returns [io.EOF] only between documents.
func (s *scanner) peek() (byte, error) {
	for {
		for ; s.at < len(s.buffer); s.at++ {
			if c := s.buffer[s.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
				return c, nil
			}
		}
		if err := s.fill(); err != nil {
			return 0, err
		}
	}
}

// each calls member at the start of each member of an array or object. Null has none.
func (s *scanner) each(open, end byte, member func() error) error {
	c, err := s.peek()
	switch {
	case err != nil:
		return err
	case c == 'n':
		return s.skip()
	case c != open:
		return s.fail("%c is missing", open)
	case s.depth == deepestJSON:
		return s.tooDeep()
	}
	s.at++
	s.depth++
	for first := true; ; first = false {
		switch c, err := s.peek(); {
		case err != nil:
			return err
		case c == end:
			s.at++
			s.depth--
			return nil
		case first:
		case c != ',':
			return s.fail("a comma or %c is missing", end)
		default:
			s.at++
		}
		if err := member(); err != nil {
			return err
		}
	}
}

func (s *scanner) tooDeep() error { return s.fail("the JSON is nested more than %d deep", deepestJSON) }

func (s *scanner) elements(element func() error) error { return s.each('[', ']', element) }

// fields calls field before each value of an object. Its key is good until the scanner moves on, and is empty if it is very long.
func (s *scanner) fields(field func(key []byte) error) error {
	var key []byte
	return s.each('{', '}', func() error {
		c, err := s.peek()
		if err == nil && c != '"' {
			return s.fail("a key in double quotes is missing")
		}
		if key, err = s.value(key[:0], longestName); errors.Is(err, errTooLarge) {
			key, err = append(key, `""`...), nil
		}
		if err == nil {
			c, err = s.peek()
		}
		switch {
		case err != nil:
			return err
		case c != ':':
			return s.fail("a colon is missing")
		}
		s.at++
		return field(key[1 : len(key)-1])
	})
}

func (s *scanner) skip() error {
	if _, err := s.value(nil, 0); !errors.Is(err, errTooLarge) {
		return err
	}
	return nil
}

// value appends the next value to a slice. It passes over one of more than most bytes, and returns errTooLarge.
func (s *scanner) value(to []byte, most int) ([]byte, error) {
	c, err := s.peek()
	switch {
	case err != nil:
		return to, err
	case c == ',' || c == ':' || c == '}' || c == ']':
		return to, s.fail("a value is missing")
	}
	v, before, size := valueScan{bare: c != '"' && c != '{' && c != '['}, len(to), 0
	for {
		from := s.at
		done, err := s.scan(&v)
		if size += s.at - from; size <= most {
			to = append(to, s.buffer[from:s.at]...)
		}
		if !done && err == nil {
			if err = s.fill(); errors.Is(err, io.EOF) {
				done, err = v.bare, nil
				if !done {
					err = io.ErrUnexpectedEOF
				}
			}
		}
		switch {
		case err != nil:
			return to[:before], err
		case done && size > most:
			return to[:before], errTooLarge
		case done:
			return to, nil
		}
	}
}

// A valueScan is how far the scan of a value has come, from one buffer to the next.
type valueScan struct {
	bare              bool // a number or a word
	depth             int
	inString, escaped bool
}

// endsText marks the bytes that interrupt a string.
var endsText = [256]bool{'"': true, '\\': true, '\n': true}

// scan goes to the end of the value, or else of the buffer.
func (s *scanner) scan(v *valueScan) (done bool, err error) {
	b, i := s.buffer, s.at
	if v.bare {
		n := bytes.IndexAny(b[i:], ",]} \t\r\n")
		if s.at = i + n; n < 0 {
			s.at = len(b)
		}
		return n >= 0, nil
	}
	for ; i < len(b) && !done; i++ {
		switch c := b[i]; {
		case v.escaped:
			v.escaped = false
		case v.inString:
			for i < len(b)-1 && !endsText[b[i]] {
				i++
			}
			switch b[i] {
			case '"':
				v.inString, done = false, v.depth == 0
			case '\\':
				v.escaped = true
			case '\n':
				s.at = i
				return false, s.fail("the line ends within a string")
			}
		case c == '"':
			v.inString = true
		case c == '{' || c == '[':
			if v.depth++; s.depth+v.depth > deepestJSON {
				s.at = i
				return false, s.tooDeep()
			}
		case c == '}' || c == ']':
			v.depth--
			done = v.depth == 0
		}
	}
	s.at = i
	return done, nil
}
