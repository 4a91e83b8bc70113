package consumer

import (
	"time"

	"github.com/seawall-go/seawall/internal/check"
)

// Config holds the settings of a consumer. The zero value is the recommended one.
type Config struct {
	// Name is the Policy of its events and timeouts. It may be empty.
	Name string
	// Workers is how many messages are handled at once. Zero means 8.
	Workers int
	// Timeout limits one run of the handler, apart from its waits in guards, and each
	// call to the broker other than Receive. Zero means 30s.
	Timeout time.Duration
	// Attempts is how often a message must fail, at least, to be poison. The first failure
	// counts, and later ones only while other messages succeed. Zero means 5.
	Attempts int
	// MaxWait is how long after its arrival a message that still fails is given up as a
	// dead letter, whatever the cause. Zero means never.
	MaxWait time.Duration
	// MaxHeld is how many messages may wait for another try before no more are
	// received. It is at least eight times Workers. Zero means that, or 1,000 if that is more.
	MaxHeld int
	// Drain is how long the messages in hand have to finish at shutdown. Zero means 20s.
	Drain time.Duration

	_ [0]func()
}

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	c.Workers = p.Count("Workers", c.Workers, 8, 100_000)
	c.Timeout = p.Duration("Timeout", c.Timeout, 30*time.Second)
	c.Attempts = p.Count("Attempts", c.Attempts, 5, 1_000_000)
	c.MaxWait = p.Duration("MaxWait", c.MaxWait, 0)
	least := 8 * c.Workers
	if c.MaxHeld = p.Count("MaxHeld", c.MaxHeld, max(1000, least), 1_000_000); c.MaxHeld < least {
		p.Add("MaxHeld", "%d would fill before poison could be told from an outage; give at least %d, or fewer workers", c.MaxHeld, least)
	}
	c.Drain = p.Duration("Drain", c.Drain, 20*time.Second)
	return c, p.Err()
}
