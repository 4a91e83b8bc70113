package seawallhttp

import (
	"bufio"
	"maps"
	"net"
	"net/http"
	"slices"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/reply"
)

// A recorder holds back the response to a request with a key. One that cannot be
// held, because it is too large or a stream, is passed on as it comes, once the
// store knows that the work has run.
type recorder struct {
	http.ResponseWriter
	stream bool // the route is marked as one
	claim  *idempotency.Claim
	most   int
	before http.Header // what was set outside the handler, which each repeat gets afresh

	status  int
	header  http.Header // as it was when the status came
	body    []byte
	passing bool
}

// Unwrap serves [http.ResponseController].
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// WriteHeader implements [http.ResponseWriter].
func (r *recorder) WriteHeader(status int) {
	switch {
	case r.passing || status < http.StatusOK && status != http.StatusSwitchingProtocols:
		r.ResponseWriter.WriteHeader(status)
	case r.status == 0:
		r.status, r.header = status, r.Header().Clone()
	}
}

// Write implements [http.ResponseWriter]. The status has come.
func (r *recorder) Write(p []byte) (int, error) {
	if !r.passing && len(r.body)+len(p) <= r.most {
		r.body = append(r.body, p...)
		return len(p), nil
	}
	if err := r.giveUp(); err != nil {
		return 0, err
	}
	return r.ResponseWriter.Write(p)
}

// FlushError serves [http.ResponseController].
func (r *recorder) FlushError() error {
	if !r.passing && !r.stream && !startsStream(r.status, r.header) {
		return nil
	}
	if err := r.giveUp(); err != nil {
		return err
	}
	return http.NewResponseController(r.ResponseWriter).Flush()
}

// Hijack implements [http.Hijacker].
func (r *recorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if err := r.giveUp(); err != nil {
		return nil, nil, err
	}
	return http.NewResponseController(r.ResponseWriter).Hijack()
}

func (r *recorder) giveUp() error {
	if r.passing {
		return nil
	}
	_ = r.claim.Finish(nil) // This is the only copy of the response, so it goes out whatever the store says.
	return r.pass()
}

// pass sends what has been held back.
func (r *recorder) pass() error {
	if r.passing = true; r.status == 0 {
		return nil
	}
	held := reply.Reply{Status: r.status, Header: r.header, Trailer: changes(r.header, r.Header()), Body: r.body}
	r.body = nil
	clear(r.Header())
	return send(r.ResponseWriter, held)
}

func send(w http.ResponseWriter, r reply.Reply) (err error) {
	maps.Copy(w.Header(), r.Header)
	w.WriteHeader(r.Status)
	if len(r.Body) > 0 {
		_, err = w.Write(r.Body)
	}
	if len(r.Trailer) > 0 && err == nil {
		err = http.NewResponseController(w).Flush() // or net/http may give the body a length, and send no trailer
		maps.Copy(w.Header(), r.Trailer)
	}
	return err
}

func (r *recorder) reset() {
	r.status, r.body = 0, nil
	clear(r.Header())
	maps.Copy(r.Header(), r.before.Clone())
}

// reply returns what a repeat is to get.
func (r *recorder) reply() reply.Reply {
	header := changes(r.before, r.header)
	delete(header, "Connection")
	return reply.Reply{Status: r.status, Header: header, Trailer: changes(r.header, r.Header()), Body: r.body}
}

// changes returns the fields that differ between two headers. One that was removed has no values.
func changes(from, to http.Header) http.Header {
	changed := http.Header{}
	for name, values := range to {
		if old, ok := from[name]; !ok || !slices.Equal(old, values) {
			changed[name] = values
		}
	}
	for name := range from {
		if _, kept := to[name]; !kept {
			changed[name] = nil
		}
	}
	return changed
}
