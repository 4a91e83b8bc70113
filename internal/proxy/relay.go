package proxy

import (
	"errors"
	"net/http"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/adapter/rpc"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/hidden"
)

// A relay is the [httpclient.Relay] of a site. It makes the sends that the balancer decides on.
type relay struct{ *site }

func (r relay) RepeatsKeyed() bool { return r.config.RetryKeyed }

func (relay) CanResend(attempt deadline.Work) bool { return exchangeOf(attempt).upload.replayable() }

func (relay) ExpectStream(attempt deadline.Work) error {
	if gate := exchangeOf(attempt).pace.gate; gate != nil {
		return gate.ExpectStream()
	}
	return nil
}

func (relay) Begin(attempt deadline.Work) {
	x := exchangeOf(attempt)
	x.attempt, x.call.status = attempt, 0
	x.route.Begin(attempt)
}

func (r relay) Send(send *httpsend.Send, req *http.Request) (*http.Response, error) {
	x := exchangeOf(req.Context())
	u := x.route.Send()
	u.aim(req)
	x.upload.ownTrailers(req)
	send.Interim = x
	if x.call.protocol != rpc.None {
		x.shortenTimeout(req.Header)
	}
	if x.pace.gate == nil { // Its route is exempt.
		hidden.Of(r.guard).CountSend()
	}

	x.pace.watch(x.attempt)
	x.entry.Sending(u.name, req.Header)
	resp, err := r.pool.send(u, send, req)
	x.entry.Sent(resp, err)
	x.pace.pause()
	if failure, ok := errors.AsType[*httpsend.Failure](err); ok {
		x.expireIfDue()
		if failure.Err = forOperators(failure.Err); failure.Kind == httpsend.Shortage {
			r.pool.settings.Load().closeIdle()
		}
		return nil, err
	}
	x.bodyBegun = send.BodyBegun
	framed := x.call.protocol.Frames(resp.StatusCode, resp.Header)
	hasBody := resp.Body != http.NoBody && resp.StatusCode != http.StatusSwitchingProtocols
	if hasBody {
		resp.Body = &download{ReadCloser: resp.Body, exchange: x, flushed: resp.ContentLength < 0, framed: framed && !x.call.unary, http2: resp.ProtoMajor == 2}
	}
	if framed { // Its status goes to Ended.
		return resp, nil
	}
	x.route.Replied(resp.StatusCode, resp.Status, header.Advice(resp.Header))
	if !hasBody || header.StartsStream(http.StatusOK, resp.Header) { // Events count as a stream here with any status.
		x.route.Completed()
	}
	return resp, nil
}

func (relay) Failover(attempt deadline.Work, v *verdict.Verdict) bool {
	x := exchangeOf(attempt)
	return x.route.Failover(v, x.upload.replayable())
}
