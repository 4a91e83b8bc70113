package inbound

import (
	"cmp"
	"errors"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/call/once"
)

// Refusals returns the gate's recent refusals, the latest first.
func (a *adapterAPI) Refusals() []observe.Refusal { return a.gate.journal.Refusals(a.gate.env) }

// RefusedClients returns the clients that the gate has lately refused most.
func (a *adapterAPI) RefusedClients() []observe.RefusedClient {
	return a.gate.ranking.Clients(a.gate.env)
}

// noteRefusal keeps r, which err holds, with its cause. Only a rate limit is about one client.
func (v *visit) noteRefusal(r *seawall.Rejection, err error, dryRun bool) {
	j, now := &v.route.gate.journal, v.route.gate.env.Recent()
	var cause, client string
	switch reason := observe.ReasonOf(r); {
	case reason == observe.RateLimited:
		cause, client = "the client has used up "+v.rateLimit.describe(), v.client
	case reason == observe.Overloaded:
		cause = cmp.Or(j.Cause(now, "shed"), seawall.ErrOverloaded.Error())
	case errors.Is(err, once.ErrNoRoom):
		cause = "requests with idempotency keys have filled the memory that max_memory allows"
	default:
		cause = "as many streams are open as max_streams allows"
	}
	v.route.gate.ranking.Refused(now, v.client, observe.ReasonOf(r), dryRun)
	j.Refused(now, r, cause, v.label, client, dryRun)
}
