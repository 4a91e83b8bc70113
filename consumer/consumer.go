// Package consumer handles the messages of a queue, on any broker.
//
// A loop that fails a message whenever its handler does will empty the whole queue
// into the dead letters during one outage. A loop that retries until it succeeds is
// stopped for good by one poison message. A [Consumer] tells the two apart by what
// happens to the other messages: it pauses while they fail too, and gives a message
// up only if it keeps failing while they succeed.
package consumer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/observe"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
)

// A Queue is a broker's queue of messages of type M. A function that fails is called
// again after a backoff, unless its error is marked [seawall.Permanent].
type Queue[M any] struct {
	// Receive waits for up to limit messages, and may return none. It should return soon
	// after ctx ends. One call runs at a time. A Permanent error stops the consumer.
	Receive func(ctx context.Context, limit int) ([]M, error)
	// Ack tells the broker that a message is done.
	Ack func(ctx context.Context, message M) error
	// DeadLetter is given a poison message and its last error, in place of Ack. It must
	// take the message off the queue.
	DeadLetter func(ctx context.Context, message M, cause error) error
	// Release gives a message back at shutdown, and is tried once. It may be nil if the
	// broker delivers again what was never acknowledged.
	Release func(ctx context.Context, message M) error

	_ [0]func()
}

// A Consumer takes messages from one queue. It is safe for concurrent use.
type Consumer[M any] struct {
	env       *env.Env
	config    Config
	queue     Queue[M]
	handle    func(context.Context, M) error
	observers observe.List
	running   atomic.Bool

	mu    sync.Mutex
	stats Stats
}

// New returns a consumer, or an error that lists every wrong field.
//
// A message is done when handle returns nil. After an error or a panic it is handled
// again, and later messages overtake it, so handle must be safe to repeat. An error
// marked [seawall.Permanent] makes it a dead letter at once. A [*seawall.Rejection],
// or an error marked [seawall.Blameless] or [seawall.RetryAfter], never does.
//
// The guards that handle calls with its context wait for their rate limits, and do not
// count its failures against their breakers, since the consumer backs off by itself.
func New[M any](config Config, queue Queue[M], handle func(ctx context.Context, message M) error) (*Consumer[M], error) {
	config, err := config.Resolve()
	var p check.Problems
	if queue.Receive == nil || queue.Ack == nil || queue.DeadLetter == nil {
		p.Add("Queue", "a function is missing; give Receive, Ack and DeadLetter")
	}
	if handle == nil {
		p.Add("handle", "it is nil; give the function that handles a message")
	}
	if err := errors.Join(err, p.Err()); err != nil {
		return nil, err
	}
	return &Consumer[M]{env: env.New(nil), config: config, queue: queue, handle: handle, stats: Stats{Name: config.Name}}, nil
}

// Run handles messages until ctx ends, and then drains: it receives no more, lets those
// in hand finish, and releases those that wait for another try. Handlers get the values
// of ctx, and are cancelled only once Config.Drain has passed.
//
// It returns nil after a whole drain. Otherwise its error is the Permanent one of
// Receive, or says how many messages were left unfinished.
func (c *Consumer[M]) Run(ctx context.Context) error {
	if c.running.Swap(true) {
		return errors.New("seawall: the consumer is running already")
	}
	defer c.running.Store(false)
	return newLoop(c).run(ctx)
}

// Observe adds an observer. It gets Finished for each message that is done or dead, and
// Retried for each that will run again. StateChanged has the Pattern "consumer" with the
// State "paused" or "running", or the Pattern "broker" with "failing" or "working".
func (c *Consumer[M]) Observe(o seawall.Observer) { c.observers.Add(o) }

// Stats is what a consumer has done since it was made, and its state now.
type Stats struct {
	Name string
	// Done and DeadLetters count messages by how they ended. Released counts those that
	// were left to the broker to deliver again, and Retried the runs that failed before.
	Done, DeadLetters, Released, Retried int64
	// InFlight is how many workers are busy, and Held how many messages wait for another try.
	InFlight, Held int
	// Paused means that only a few messages are tried, to see whether they succeed again.
	Paused bool

	_ struct{}
}

// Stats returns the figures now.
func (c *Consumer[M]) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}
