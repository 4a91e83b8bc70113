package seawallhttp

import (
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/httpopt"
)

const (
	headerKey      = "Idempotency-Key"
	headerReplayed = "Idempotent-Replayed"
)

// AddKeys gives each POST and PATCH that has no Idempotency-Key a random one, the
// same on every attempt, and so lets it be repeated. Use it only for a server that
// honours keys.
func AddKeys() TransportOption {
	return func(o *httpopt.Transport) { o.AddKeys = true }
}

// KeyScope says whose idempotency key each request carries, such as its signed-in
// user, in place of the header that the gate's settings name. Requests for which
// scope returns "" are anonymous.
func KeyScope(scope func(*http.Request) string) HandlerOption {
	return func(o *httpopt.Handler) { o.KeyScope = scope }
}

// withKey returns req, or a copy with a key if it needs one.
func withKey(req *http.Request) *http.Request {
	if req.Method != http.MethodPost && req.Method != http.MethodPatch {
		return req
	}
	for name, values := range req.Header {
		if isKey := strings.EqualFold(name, keyHeaders[0]) || strings.EqualFold(name, keyHeaders[1]); isKey && len(values) > 0 {
			return req
		}
	}
	keyed := *req
	keyed.Header = make(http.Header, len(req.Header)+1)
	maps.Copy(keyed.Header, req.Header)
	keyed.Header.Set(headerKey, `"`+rand.Text()+`"`)
	return &keyed
}

// stillRunning reports whether resp says that an earlier request with the call's
// key is in flight, so that a later one will get its result.
func (c *call) stillRunning(resp *http.Response) bool {
	return resp.StatusCode == http.StatusConflict && c.keyed() && first(resp.Header, "Retry-After") != "" && first(resp.Header, headerReplayed) == ""
}

// readKey returns the key of a header's one value, without its quotes, or "".
func readKey(values []string) string {
	if len(values) != 1 {
		return ""
	}
	quoted, ok := strings.CutPrefix(values[0], `"`)
	if !ok {
		return values[0]
	}
	var key []byte
	for i := 0; i < len(quoted); i++ { // as in RFC 9651
		switch quoted[i] {
		case '"':
			if i < len(quoted)-1 {
				return ""
			}
			return string(key)
		case '\\':
			if i++; i == len(quoted) || quoted[i] != '"' && quoted[i] != '\\' {
				return ""
			}
		}
		key = append(key, quoted[i])
	}
	return ""
}

var (
	errNoKey       = errors.New("seawall: the request has no idempotency key")
	errBodyTooLong = errors.New("seawall: the request's body is too large to fingerprint")
	errBodyBroken  = errors.New("seawall: the request's body is malformed or cut short")
	errInterrupted = errors.New("seawall: the work for the idempotency key was interrupted")
)

var keyProblems = [...]struct {
	err            error
	status         int
	reason, detail string
}{
	{errNoKey, http.StatusBadRequest, "key_missing", "this request needs an Idempotency-Key header"},
	{idempotency.ErrBadKey, http.StatusBadRequest, "key_malformed", "send one Idempotency-Key of 1 to 255 visible ASCII characters, quoted or bare"},
	{errBodyBroken, http.StatusBadRequest, "body_broken", "the request's body is malformed or cut short"},
	{errBodyTooLong, http.StatusRequestEntityTooLarge, "body_too_large", "the body is too large for a request with an Idempotency-Key"},
	{idempotency.ErrMismatch, http.StatusUnprocessableEntity, "key_reused", "this Idempotency-Key was used for another request"},
	{idempotency.ErrInFlight, http.StatusConflict, "key_in_flight", "a request with this Idempotency-Key is still running; send it again later"},
	{idempotency.ErrLeaseLost, http.StatusConflict, "key_in_flight", "another request has taken over this Idempotency-Key; send it again later"},
	{idempotency.ErrNotKept, http.StatusGone, "response_not_kept", "the request with this Idempotency-Key has run, but its response was a stream or too large to keep"},
	{idempotency.ErrUnreadable, http.StatusInternalServerError, "record_unreadable", "the record of this Idempotency-Key cannot be read, so the request was not run again"},
	{errInterrupted, http.StatusInternalServerError, "interrupted", "the request with this Idempotency-Key was interrupted, and may have had an effect"},
	{idempotency.ErrUnavailable, http.StatusServiceUnavailable, "store_unavailable", "idempotency keys cannot be checked now, so the request was not run"},
	{idempotency.ErrUnrecorded, http.StatusServiceUnavailable, "response_not_stored", "the request has run, but its response is not stored yet; send it again with the same key"},
}

// keyProblemOf returns the response to an error that is about an idempotency key.
func keyProblemOf(err error) (p problem, ok bool) {
	for _, known := range keyProblems {
		if errors.Is(err, known.err) {
			p = problem{Title: http.StatusText(known.status), Status: known.status, Reason: known.reason, Detail: known.detail}
			if p.Status == http.StatusConflict || p.Status == http.StatusServiceUnavailable {
				p.retryAfter = time.Second
			}
			return p, true
		}
	}
	return p, false
}
