package proxy

import (
	"context"
	"io"
	"net/http"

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
	tunnel  io.Closer        // the upstream's end of an upgraded connection
	pace    pace
	call    call
	route   balance.Request[*upstream]
	attempt deadline.Work // the latest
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

// Done implements [context.Context]. ReverseProxy asks for it, and in virtual time there is none.
func (x *exchange) Done() <-chan struct{} {
	if x.site.pool.Env.Simulated() {
		return nil
	}
	return x.Context.Done()
}

func (x *exchange) end() {
	x.pace.pause()
	x.route.Leave()
	if x.tunnel != nil { // ReverseProxy forgets it if the protocol is not the one asked for.
		x.tunnel.Close()
	}
}
