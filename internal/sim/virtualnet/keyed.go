package virtualnet

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/hints"
	"github.com/seawall-go/seawall/internal/keystage"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
)

// keyed reports whether req has a key that its gate honours.
func keyed(req *model.Request) bool {
	c := cmp.Or(req.Link.Gate.Idempotency, hidden.Of(req.Replica.Gate).Load().Idempotency)
	return req.IdempotencyKey() != "" && c != nil && !c.Off
}

// A storedReply is what a repeat gets. As in HTTP, that may be a failure.
type storedReply struct {
	Degraded bool           `json:",omitempty"`
	Failure  *result.Reason `json:",omitempty"`
}

// serveOnce is the idempotency stage, before the replica's handler.
func serveOnce(work context.Context, client string, req *model.Request) (degraded bool, err error) {
	claim, stored, err := keystage.New(work, client).Claim(idempotency.Request{Key: req.IdempotencyKey()})
	if err != nil {
		return false, err
	}
	var reply storedReply
	if claim == nil {
		if err := json.Unmarshal(stored, &reply); err != nil || reply.Failure == nil {
			return reply.Degraded, err
		}
		hints.Spend(work)
		return false, &model.Failure{Reason: *reply.Failure}
	}
	if reply.Degraded, err = req.Replica.Serve(work, req); err != nil {
		reply.Failure = &model.Explain(err, req.Link.To).Reason
	}
	stored, _ = json.Marshal(reply) // It holds only strings and a bool.
	return reply.Degraded, cmp.Or(claim.Finish(stored), err)
}
