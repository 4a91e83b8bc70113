package seawallhttp

import (
	"io"
	"net/http"

	"github.com/seawall-go/seawall/internal/header"
)

// A call is one request with what its attempts share.
type call struct {
	*transport
	req *http.Request
	// repeatable means that running the request twice does no harm.
	repeatable bool
	hedged     bool

	// Only a request with a body uses the rest, and such a request is never hedged.
	handedOn bool    // req.Body has gone to an attempt
	upload   *upload // the wrapper that it went in, if it cannot be had again
}

func (t *transport) newCall(req *http.Request) *call {
	c := &call{transport: t, req: req}
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions:
		c.repeatable = true
		c.hedged = t.options.Hedged && !c.hasBody() && first(req.Header, "Upgrade") == ""
	case http.MethodPut, http.MethodDelete, http.MethodTrace:
		c.repeatable = true
	default:
		c.repeatable = c.keyed() && (!t.options.Relay || t.options.RelayKeyed)
	}
	return c
}

func (c *call) hasBody() bool { return c.req.Body != nil && c.req.Body != http.NoBody }

var keyHeaders = [...]string{header.Key.HTTP, "X-Idempotency-Key"}

func (c *call) keyed() bool {
	return first(c.req.Header, keyHeaders[0]) != "" || first(c.req.Header, keyHeaders[1]) != ""
}

// body returns the request's body for the attempt s.
func (c *call) body(s *sending) (body io.ReadCloser, err error) {
	body = c.req.Body
	if c.handedOn && c.req.GetBody != nil {
		if body, err = c.req.GetBody(); err != nil {
			return nil, err
		}
	}
	c.handedOn = true
	if c.req.GetBody != nil && !s.bySilence {
		return body, nil // bare, because net/http sends a body that it knows with the headers
	}
	s.upload = newUpload(body, c.req, s.limits)
	if c.req.GetBody == nil {
		c.upload = s.upload
	}
	return s.upload, nil
}

// canResend reports whether another attempt could have the body. If so, the last one has lost it.
func (c *call) canResend() bool { return c.upload == nil || c.upload.reclaim() }

// closeUnsent keeps a RoundTripper's promise to close the body, where no attempt has or will.
func (c *call) closeUnsent() {
	switch {
	case c.upload != nil:
		c.upload.giveUp()
	case !c.handedOn && c.req.Body != nil:
		c.req.Body.Close()
	}
}
