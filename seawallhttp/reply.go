package seawallhttp

import (
	"encoding/binary"
	"maps"
	"net/http"
	"slices"
)

// A reply is a whole response, as it is stored for an idempotency key.
type reply struct {
	status          int
	header, trailer http.Header
	body            []byte
}

func (r reply) send(w http.ResponseWriter) (err error) {
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	if len(r.body) > 0 {
		_, err = w.Write(r.body)
	}
	if len(r.trailer) > 0 && err == nil {
		err = http.NewResponseController(w).Flush() // or net/http may give the body a length, and send no trailer
		maps.Copy(w.Header(), r.trailer)
	}
	return err
}

// encode gives the status, the two headers and the body. Each number is a uvarint,
// and each list and text comes after its length. This is part of a record's format,
// so a change needs a new version of that.
func (r reply) encode() []byte {
	b := make([]byte, 0, 256+len(r.body))
	number := func(n int) { b = binary.AppendUvarint(b, uint64(n)) }
	text := func(s string) {
		number(len(s))
		b = append(b, s...)
	}
	number(r.status)
	for _, h := range [...]http.Header{r.header, r.trailer} {
		number(len(h))
		for _, name := range slices.Sorted(maps.Keys(h)) {
			text(name)
			number(len(h[name]))
			for _, value := range h[name] {
				text(value)
			}
		}
	}
	return append(b, r.body...)
}

func decodeReply(b []byte) (r reply, ok bool) {
	ok = true
	number := func(most int) int {
		n, size := binary.Uvarint(b)
		if ok = ok && size > 0 && n <= uint64(most); !ok {
			return 0
		}
		b = b[size:]
		return int(n)
	}
	length := func() int { return number(max(len(b)-1, 0)) }
	text := func() (s string) {
		n := length()
		if ok = ok && n <= len(b); ok {
			s, b = string(b[:n]), b[n:]
		}
		return s
	}
	r = reply{status: number(999), header: http.Header{}, trailer: http.Header{}}
	for _, h := range [...]http.Header{r.header, r.trailer} {
		for range length() {
			name := text()
			h[name] = nil
			for range length() {
				h[name] = append(h[name], text())
			}
		}
	}
	r.body = b
	return r, ok && r.status >= http.StatusContinue
}
