package httpclient

import (
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/outbound"
)

// A call is one request with what its attempts share.
type call struct {
	*transport
	guard *outbound.Guard // the transport's, or that of the request's host
	req   *http.Request
	// repeatable means that running the request twice does no harm.
	repeatable bool
	// unique means that a second call would be a second piece of work, whatever keys we add.
	unique bool
	hedged bool

	protocol rpc.Protocol
	made     time.Time // if it is an RPC

	resends atomic.Int32 // connections have failed it; after one it takes only new ones
	began   atomic.Bool  // some attempt may have reached the server

	// Only a request with a body uses the rest, and such a request is never hedged.
	relaysUpload bool    // the body is still coming from the relay's client
	handedOn     bool    // req.Body has gone to an attempt
	upload       *upload // the wrapper that it went in, if it cannot be had again
}

func (t *transport) newCall(req *http.Request) *call {
	c := &call{transport: t, guard: t.guard, req: req}
	if t.options.PerHost && req.URL != nil {
		c.guard = t.guard.Host(hostOf(req.URL))
	}
	c.relaysUpload = t.options.Relay != nil && c.hasBody() && !httpsend.IsAtHand(req.Body)
	method := req.Method
	if c.protocol = rpc.ProtocolOf(req); c.protocol != rpc.None {
		if c.made = time.Now(); method == http.MethodPost && req.URL != nil && t.options.Idempotent.Has(req.URL.Path) {
			method = http.MethodPut // which says the same
		}
	}
	switch method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions:
		c.repeatable = true
		c.hedged = t.options.Hedged && !c.hasBody() && header.First(req.Header, "Upgrade") == ""
	case http.MethodPut, http.MethodDelete, http.MethodTrace:
		// The proxy's gate promises one run of a request whose key it holds, whatever the method.
		c.repeatable = t.options.Relay == nil || t.options.Relay.RepeatsKeyed() || hints.Claim(req.Context()) == ""
	default:
		if c.unique = !c.keyed(); c.unique && t.options.AddKeys {
			c.req = withKey(req)
		}
		c.repeatable = c.keyed() && (t.options.Relay == nil || t.options.Relay.RepeatsKeyed())
	}
	return c
}

func (c *call) hasBody() bool { return c.req.Body != nil && c.req.Body != http.NoBody }

// smallToResend reports whether the request has no body, or one that can be had again and is no upload.
func (c *call) smallToResend() bool {
	return !c.hasBody() || c.req.GetBody != nil && 0 < c.req.ContentLength && c.req.ContentLength <= 64<<10
}

func (c *call) keyed() bool {
	keys := header.HTTP(c.req.Header).Keys()
	return len(keys) > 0 && keys[0] != ""
}

// mayHaveRun notes an attempt that got no whole answer, and may have had its effect.
func (c *call) mayHaveRun() {
	c.began.Store(true)
	if c.unique {
		hints.RaiseDoubt(c.req.Context())
	}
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

// withKey returns req, or a copy with a key if it needs one.
func withKey(req *http.Request) *http.Request {
	if req.Method != http.MethodPost && req.Method != http.MethodPatch {
		return req
	}
	for name, values := range req.Header {
		isKey := func(key header.Name) bool { return strings.EqualFold(name, key.HTTP) }
		if len(values) > 0 && slices.ContainsFunc(header.KeyNames[:], isKey) {
			return req
		}
	}
	keyed := *req
	keyed.Header = make(http.Header, len(req.Header)+1)
	maps.Copy(keyed.Header, req.Header)
	keyed.Header.Set(header.Key.HTTP, `"`+rand.Text()+`"`)
	return &keyed
}
