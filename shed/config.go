package shed

import (
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
)

type slot = env.Slot

// An Order says which waiter of the highest priority gets a free slot.
type Order string

// The orders.
const (
	// Adaptive serves the oldest while the queue is short and fresh, and otherwise
	// the newest, whose callers are the likeliest to be still there.
	Adaptive    Order = "adaptive"
	OldestFirst Order = "oldest_first"
	NewestFirst Order = "newest_first"
)

// Config holds the settings of a shedder. The zero value is the recommended one.
type Config struct {
	slot

	// Off admits everything.
	Off bool
	// Limit is how many requests may run at once. Zero lets the shedder find the
	// limit, and set none while the service keeps up.
	Limit int
	// Queue is how many requests may wait. Zero means 4,096.
	Queue int
	// MaxWait is how long a request may wait. Zero follows the time that the work
	// takes, and is shorter under pressure.
	MaxWait time.Duration
	// Order says who is served next. Zero means Adaptive.
	Order Order
}

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	c.Limit = p.Count("Limit", c.Limit, 0, math.MaxInt32)
	c.Queue = p.Count("Queue", c.Queue, 4096, 1_000_000)
	c.MaxWait = p.Duration("MaxWait", c.MaxWait, 0)
	c.Order = check.Choice(&p, "Order", c.Order, Adaptive, OldestFirst, NewestFirst)
	return c, p.Err()
}
