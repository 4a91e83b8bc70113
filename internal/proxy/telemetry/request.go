// Package telemetry tells what became of each request of the proxy.
//
// An [Entry] follows one request, and fills in a [Request]. That goes to the access log, to
// a [Meter] and to a [Tracer]. None of them makes a request wait.
package telemetry

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/rpc"
)

// CutShort is the reason of a response that broke on its way.
const CutShort = "cut_short"

// A Request is what is known of one request. Its texts may come from the client, and be of any length.
type Request struct {
	// ID is empty without an access log, and TraceID without a tracer.
	ID, TraceID string
	Listener    string
	// Client is an address, as far back as trusted proxies vouch for it.
	Client string
	// Path is spelt as it came. It has no query, which may hold a secret.
	Method, Host, Path, Protocol, UserAgent string
	Secure                                  bool
	// Route and Backend are the matches of the gate's route and of the backend, where there are any.
	Route, Backend string

	Start time.Time
	// Waited is the time until the response began, and Duration until it ended.
	Waited, Duration time.Duration
	// Result is what the client got. Its Err is why the proxy answered itself, or cut the response short.
	Result
	Bytes int64
	// Reason is one word for Err, and RefusedBy the gate or guard whose refusal that is.
	Reason, RefusedBy string
	// DryRun is what a dry run has kept from the request, if anything.
	DryRun *Spared
	// ClientKey is what the gate calls the client, if the request was refused or would have been, unless that is Client.
	ClientKey string
	// Fallback is the kind of fallback that answered.
	Fallback string

	// Attempts counts the sends to upstreams, of which Last is the latest.
	Attempts int
	Last     Attempt
}

// Spared is a refusal or a timeout that did not happen.
type Spared struct {
	Err error
	// Reason is one word for Err, and By its gate or guard.
	Reason, By string
}

// An Attempt is one send to an upstream.
type Attempt struct {
	Upstream string
	// Began counts from the start of the request. Waited is the time from then until the
	// response began or the send failed, and Duration until the response ended.
	Began, Waited, Duration time.Duration
	Result
	// ID is the request id in the response, unless that is the proxy's own.
	ID string
}

// Failed reports whether the attempt has ended in an error, and not because the proxy gave it up.
func (a *Attempt) Failed() bool { return a.Err != nil && !errors.Is(a.Err, context.Canceled) }

// A Result is how a request or an attempt has ended.
type Result struct {
	// Status is zero if there was no response.
	Status int
	// Code is the status of an RPC, if HasCode.
	Code    rpc.Code
	HasCode bool
	Err     error
}

// Meaning returns the status or, for an RPC, the HTTP status that means what its code does.
func (r *Result) Meaning() int {
	if r.HasCode {
		return r.Code.HTTPStatus()
	}
	return r.Status
}

// A Meter counts requests and attempts as they end. It must not keep what it is given.
type Meter interface {
	CountRequest(*Request)
	// CountAttempt counts the request's last attempt.
	CountAttempt(*Request)
}

// A Tracer makes spans.
type Tracer interface {
	// Begin starts the span of a request that came with these headers, and sets its TraceID.
	Begin(*Request, http.Header) Trace
	// Dropped returns how many spans have been lost.
	Dropped() int64
	// Close sends the spans that still wait, for a limited time.
	Close()
}

// A Trace is the spans of one request.
type Trace interface {
	// BeginAttempt starts the span of the request's last attempt, and names it in the headers for the upstream.
	BeginAttempt(http.Header)
	EndAttempt()
	End()
}
