package httpserver

import (
	"bufio"
	"maps"
	"net"
	"net/http"
	"slices"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/call/once"
	"github.com/seawall-go/seawall/internal/container/spool"
	"github.com/seawall-go/seawall/internal/storage/reply"
)

// A recorder holds back the response to a request with a key. One that cannot be
// held, because it is too large or a stream, is passed on as it comes, once the
// store knows that the work has run.
type recorder struct {
	http.ResponseWriter
	stream bool // the route is marked as one
	claim  once.Claim
	before http.Header // what was set outside the handler, which each repeat gets afresh

	status  int
	header  http.Header // as it was when the status came
	body    spool.Buffer
	copied  bool // body is a part of the record
	passing bool
}

func newRecorder(w *response, claim once.Claim, body spool.Buffer) *recorder {
	return &recorder{ResponseWriter: w.w, stream: w.work.IsStream(), claim: claim, body: body, before: w.Header().Clone()}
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
func (r *recorder) Write(p []byte) (held int, err error) {
	if !r.passing {
		if held, err = r.body.Write(p); err == nil {
			return held, nil
		}
	}
	if err := r.giveUp(); err != nil {
		return 0, err
	}
	n, err := r.ResponseWriter.Write(p[held:])
	return held + n, err
}

// FlushError serves [http.ResponseController].
func (r *recorder) FlushError() error {
	if !r.passing && !r.stream && !header.StartsStream(r.status, r.header) {
		return nil
	}
	if err := r.giveUp(); err != nil {
		return err
	}
	return http.NewResponseController(r.ResponseWriter).Flush()
}

// Hijack implements [http.Hijacker].
func (r *recorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if _, ok := unwrapTo[http.Hijacker](r.ResponseWriter); !ok { // The handler's other answer can still be kept.
		return nil, nil, http.ErrNotSupported
	}
	if err := r.giveUp(); err != nil {
		return nil, nil, err
	}
	return http.NewResponseController(r.ResponseWriter).Hijack()
}

func (r *recorder) giveUp() error {
	if r.passing {
		return nil
	}
	// This is the only copy of the response, so it goes out whatever the store says.
	_ = r.claim.End(once.Ending{Outcome: once.NotKept})
	return r.pass()
}

// pass sends what has been held back.
func (r *recorder) pass() error {
	defer r.body.Reset()
	if r.passing = true; r.status == 0 {
		return nil
	}
	held := reply.Reply{Status: r.status, Header: r.header, Trailer: changes(r.header, r.Header())}
	clear(r.Header())
	return send(r.ResponseWriter, held, r.body.Pieces()...)
}

// send writes r, with the pieces in place of its body.
func send(w http.ResponseWriter, r reply.Reply, body ...[]byte) (err error) {
	maps.Copy(w.Header(), r.Header)
	w.WriteHeader(r.Status)
	for _, piece := range body {
		if len(piece) > 0 && err == nil {
			_, err = w.Write(piece)
		}
	}
	if len(r.Trailer) > 0 && err == nil {
		err = http.NewResponseController(w).Flush() // or net/http may give the body a length, and send no trailer
		maps.Copy(w.Header(), r.Trailer)
	}
	return err
}

func (r *recorder) reset() {
	r.status, r.copied = 0, false
	r.body.Reset()
	clear(r.Header())
	maps.Copy(r.Header(), r.before.Clone())
}

// ending returns what a repeat is to get.
func (r *recorder) ending() once.Ending {
	header := changes(r.before, r.header)
	delete(header, "Connection")
	head := reply.Reply{Status: r.status, Header: header, Trailer: changes(r.header, r.Header())}.Encode()
	return once.Ending{
		Outcome: once.Answered, Result: append([][]byte{head}, r.body.Pieces()...),
		Copied: func(result []byte) {
			r.body.Replace(result[len(head):])
			r.copied = true
		},
	}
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
