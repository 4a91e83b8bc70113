package transparent

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// This file writes and reads HTTP/1 by itself, since net/http would hide the very changes that it makes.

type field struct{ name, value string }

type fields []field

// get returns the values of a name, which is in lower case.
func (f fields) get(name string) (values []string) {
	for _, one := range f {
		if strings.ToLower(one.name) == name {
			values = append(values, strings.Trim(one.value, " \t"))
		}
	}
	return values
}

func (f fields) says(name, text string) bool {
	return strings.Contains(strings.ToLower(strings.Join(f.get(name), ",")), text)
}

func (f fields) String() string {
	var text strings.Builder
	for _, one := range f {
		fmt.Fprintf(&text, "%s:%s\r\n", one.name, one.value)
	}
	return text.String() + "\r\n"
}

type framing int

const (
	bodiless framing = iota
	byLength
	byChunks
	byClose
)

// A message is a request or a response.
type message struct {
	line     [3]string
	fields   fields
	framing  framing
	body     string
	chunk    int    // the size of a chunk
	sizeLine string // the format of a chunk's first line
	trailers fields
}

func (m *message) add(name, value string) { m.fields = append(m.fields, field{name, " " + value}) }

func (m *message) head() string { return strings.Join(m.line[:], " ") + "\r\n" + m.fields.String() }

// halves returns the body as it goes on the wire. The first has len(m.body)/2 bytes of content.
func (m *message) halves() (first, second string) {
	first, second = m.body[:len(m.body)/2], m.body[len(m.body)/2:]
	if m.framing != byChunks {
		return first, second
	}
	return m.chunked(first), m.chunked(second) + "0\r\n" + m.trailers.String()
}

func (m *message) chunked(content string) string {
	var text strings.Builder
	for chunk := range slices.Chunk([]byte(content), m.chunk) {
		fmt.Fprintf(&text, m.sizeLine+"\r\n%s\r\n", len(chunk), chunk)
	}
	return text.String()
}

func readLine(r *bufio.Reader) (string, error) {
	line, err := r.ReadString('\n')
	return strings.TrimRight(line, "\r\n"), err
}

func readFields(r *bufio.Reader) (all fields, _ error) {
	for {
		line, err := readLine(r)
		if line == "" || err != nil {
			return all, err
		}
		name, value, _ := strings.Cut(line, ":")
		all = append(all, field{name, value})
	}
}

// readHead reads up to the body, which has the given framing unless a field names one.
func readHead(r *bufio.Reader, otherwise framing) (*message, error) {
	line, err := readLine(r)
	if err != nil {
		return nil, err
	}
	m := &message{framing: otherwise}
	copy(m.line[:], strings.SplitN(line, " ", 3))
	if m.fields, err = readFields(r); m.fields.says("transfer-encoding", "chunked") {
		m.framing = byChunks
	} else if m.fields.get("content-length") != nil {
		m.framing = byLength
	}
	return m, err
}

// readBody tells progress how much content has come, whenever some does.
func (m *message) readBody(r *bufio.Reader, progress func(int)) error {
	body := &collector{progress: progress}
	defer func() { m.body = body.text.String() }()
	switch m.framing {
	case byClose:
		_, err := io.Copy(body, r)
		return err
	case byLength:
		length, err := strconv.ParseInt(m.fields.get("content-length")[0], 10, 64)
		if err == nil {
			_, err = io.CopyN(body, r, length)
		}
		return err
	case byChunks:
		for {
			line, err := readLine(r)
			digits, _, _ := strings.Cut(line, ";")
			size, malformed := strconv.ParseInt(digits, 16, 64)
			if err = errors.Join(err, malformed); err != nil {
				return err
			}
			if size == 0 {
				m.trailers, err = readFields(r)
				return err
			}
			if _, err = io.CopyN(body, r, size); err == nil {
				_, err = readLine(r)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

type collector struct {
	text     strings.Builder
	progress func(int)
}

func (c *collector) Write(p []byte) (int, error) {
	c.text.Write(p)
	c.progress(c.text.Len())
	return len(p), nil
}
