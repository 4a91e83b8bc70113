package idempotency

import (
	"context"
	"encoding/hex"

	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/storage/digest"
)

// Derive returns a key for one step of the work that ctx belongs to, such as "charge".
// Pass it to the system that makes the step's effect. It is the same in every run of the
// work, in any process and release, and differs for another step, key, scope or gate.
//
// Its Key is 32 hexadecimal digits, and its Fingerprint stands for that of the work. If the
// work has no key the result is the zero Request, which protects nothing: see Config.Required.
func Derive(ctx context.Context, step string) Request {
	held := hints.HeldBy(ctx)
	if held.Key == "" {
		return Request{}
	}
	sum := digest.Sum("derived", held.Key, step)
	return Request{Key: hex.EncodeToString(sum[:]), Fingerprint: held.Fingerprint}
}

// AllowRerun says that the work of ctx is safe to run again, as when each of its effects
// has a key from [Derive]. If the work then fails, its key is released, so that a repeat
// runs. Without it, a gate replays a failure for the TTL, and an unknown outcome keeps the key.
//
// An answer is stored as ever, also one that says no. Work without a key is not affected.
func AllowRerun(ctx context.Context) {
	if rerun := hints.HeldBy(ctx).Rerun; rerun != nil {
		rerun.Store(true)
	}
}
