// Package httpclient sends HTTP requests through a guard, for package seawallhttp and for the proxy.
package httpclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
)

// Options are those that package seawallhttp describes, and the proxy's.
type Options struct {
	Judge                             func(*http.Response) seawall.Outcome // nil means by the status
	NoHints, Hedged, PerHost, AddKeys bool
	NotStartedOn429                   bool
	Idempotent                        rpc.Methods
	// Relay is nil except in the proxy.
	Relay Relay
	// OwnErrors makes a relay count and retry error responses, as a program does for its own calls.
	OwnErrors bool
}

// A Relay sends other people's requests to upstreams of which nothing is known. One
// attempt may go to several in turn. It is timed from the end of the request's body to
// the response's headers, and bodies by silence.
type Relay interface {
	httpsend.Sender
	// RepeatsKeyed reports whether a POST or PATCH with an idempotency key may be repeated.
	RepeatsKeyed() bool
	// ExpectStream is that of the gate which the attempt's request has passed.
	ExpectStream(attempt deadline.Work) error
	// Begin comes before an attempt's first send.
	Begin(attempt deadline.Work)
	// Failover is told of a send that got no response, and may amend the verdict. It
	// reports whether the attempt is to make another.
	Failover(attempt deadline.Work, v *verdict.Verdict) bool
	// CanResend reports whether the request's body is still there to be sent from its start.
	CanResend(attempt deadline.Work) bool
	// Messaged is told of the first message of an RPC whose status is still to come.
	Messaged(attempt deadline.Work)
	// Ended is told the status of an RPC whose response was a 200.
	Ended(attempt deadline.Work, code rpc.Code, advice hints.Advice)
}

// New returns the transport. With no base and no relay, it has a connection pool of its own.
func New(guard *outbound.Guard, base http.RoundTripper, options Options) http.RoundTripper {
	t := &transport{guard: guard, options: options}
	switch {
	case options.Relay != nil:
		t.sender = options.Relay
	case base == nil:
		t.sender = newPool(guard, t.options.PerHost)
	default:
		t.sender = httpsend.NewBase(base)
	}
	return t
}

type transport struct {
	guard   *outbound.Guard
	sender  httpsend.Sender
	options Options
	streams streamRoutes
}

// RoundTrip implements [http.RoundTripper].
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c := t.newCall(req)
	defer c.closeUnsent()
	var (
		s    *sending
		done func(error)
		err  error
	)
	ctx := req.Context()
	if ctx.Value(http.ServerContextKey) != nil && deadline.From(ctx) == nil {
		ctx = hints.WithServing(ctx)
	}
	if c.hedged {
		var winner io.Closer
		winner, done, err = hidden.Of(c.guard).OpenHedged(ctx, func(work deadline.Opening) (io.Closer, error) { return c.send(work) })
		s, _ = winner.(*sending)
	} else {
		done, err = hidden.Of(c.guard).Open(ctx, c.repeatable && c.smallToResend(), func(work deadline.Opening) (_ bool, err error) {
			s, err = c.send(work)
			return err == nil || s != nil && s.unread, err
		})
	}
	if err == nil {
		return s.handOver(done), nil
	}
	// An error response is a better answer than the refusal to ask again.
	if last, ok := errors.AsType[*statusError](err); ok && last.whole != nil && !cutShort(err) {
		return last.whole, nil
	}
	if req.Response != nil { // It follows a redirect, so the caller's own request has run.
		err = verdict.Report(err, false)
	}
	return nil, asNetError(err)
}

// hostOf spells a host one way, so that it has one guard.
func hostOf(u *url.URL) string {
	usualPort := ":80"
	if u.Scheme == "https" {
		usualPort = ":443"
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), usualPort)
}

func cutShort(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// A netError answers Timeout at the top, which is the only place that url.Error asks.
type netError struct{ error }

func (e netError) Unwrap() error { return e.error }
func (netError) Timeout() bool   { return true }

func asNetError(err error) error {
	if _, plain := err.(*seawall.TimeoutError); !plain && errors.Is(err, context.DeadlineExceeded) { //nolint:errorlint // The top is what matters.
		return netError{err}
	}
	return err
}

// CloseIdleConnections is what [http.Client.CloseIdleConnections] calls.
func (t *transport) CloseIdleConnections() {
	if pool, ok := t.sender.(interface{ CloseIdleConnections() }); ok {
		pool.CloseIdleConnections()
	}
}
