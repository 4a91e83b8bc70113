package storeguard

import (
	"bytes"
	"math"
	"sync"
	"time"
)

// Claims reports whether a swap is one that a later swap may undo. It must not arrive
// after that one, so it carries a deadline by the server's [Clock].
func Claims(old, next []byte) bool {
	return len(next) > 0 && (len(old) == 0 || len(next) <= len(old) && !bytes.Equal(old, next))
}

// EndOfTime is a deadline that no server reaches.
const EndOfTime int64 = math.MaxInt64

// A Clock follows a server's time from its replies, so the two machines need not agree.
// It runs behind the server's by up to a round trip, and not ahead.
type Clock struct {
	mu     sync.Mutex
	micros int64 // the server's time was at least this
	at     time.Time
}

// Learn takes the time that the server read between asked and now.
func (c *Clock) Learn(micros int64, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A slow reply says less than is known already, unless the server's time was set back.
	if now := time.Now(); c.at.IsZero() || c.guess(now) < micros || c.guess(asked) > micros {
		c.micros, c.at = micros, now
	}
}

func (c *Clock) guess(t time.Time) int64 { return c.micros + t.Sub(c.at).Microseconds() }

// Read returns a time that the server will have reached by t, or the end of time if it has told none.
func (c *Clock) Read(t time.Time) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.at.IsZero() {
		return EndOfTime
	}
	return c.guess(t)
}
