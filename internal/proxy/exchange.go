package proxy

import (
	"context"
	"net/http"
	"sync"

	"github.com/seawall-go/seawall/internal/adapter/balance"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

// An exchange is one request on its way between the gate and the upstreams, and
// is the context of that way.
type exchange struct {
	context.Context
	site    *site
	w       http.ResponseWriter
	entry   *telemetry.Entry // nil unless the request is logged, counted or traced
	upload  *upload          // nil if the request has no body
	pace    pace
	call    call
	route   balance.Request[*upstream]
	attempt deadline.Work // the latest

	bodyBegun bool // some of the response's body came with its headers
	interim   sync.Mutex
	final     bool // no more 1xx responses may pass; interim guards it
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// Value implements [context.Context].
func (x *exchange) Value(key any) any {
	if _, ok := key.(exchangeKey); ok {
		return x
	}
	return x.Context.Value(key)
}

func (x *exchange) end() {
	if x.pace.pause(); x.pace.refusal != nil {
		x.entry.Interrupted(x.pace.refusal)
	}
	x.route.Leave()
	if x.upload != nil {
		x.upload.over.Store(true)
	}
}
