package consumer_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/consumer"
	"github.com/seawall-go/seawall/outbound"
)

const ms = time.Millisecond

var errBoom = errors.New("boom")

// A broker has messages that are numbers, and remembers what became of each.
type broker struct {
	t     *testing.T
	ready chan int
	// trouble, unless it is nil, gives the error of a call.
	trouble func(call string) error

	mu                    sync.Mutex
	acked, dead, released []int
	ackedAt               []time.Time
	causes                []error
	states                []string
}

func newBroker(t *testing.T, messages int) *broker {
	b := &broker{t: t, ready: make(chan int, 100_000)}
	b.send(0, messages)
	return b
}

func (b *broker) send(from, to int) {
	for m := from; m < to; m++ {
		b.ready <- m
	}
}

func (b *broker) note(call string, record func()) error {
	if b.trouble != nil {
		if err := b.trouble(call); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	record()
	return nil
}

func (b *broker) queue() consumer.Queue[int] {
	return consumer.Queue[int]{
		Receive: func(ctx context.Context, limit int) ([]int, error) {
			if err := b.note("receive", func() {}); err != nil {
				return nil, err
			}
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case m := <-b.ready:
				batch := []int{m}
				for len(batch) < limit && len(b.ready) > 0 {
					batch = append(batch, <-b.ready)
				}
				return batch, nil
			}
		},
		Ack: func(_ context.Context, m int) error {
			return b.note("ack", func() { b.acked, b.ackedAt = append(b.acked, m), append(b.ackedAt, time.Now()) })
		},
		DeadLetter: func(_ context.Context, m int, cause error) error {
			return b.note("dead", func() { b.dead, b.causes = append(b.dead, m), append(b.causes, cause) })
		},
		Release: func(_ context.Context, m int) error {
			return b.note("release", func() { b.released = append(b.released, m) })
		},
	}
}

// consume starts a consumer. Stop shuts it down, and returns the error of Run.
func (b *broker) consume(config consumer.Config, handle func(context.Context, int) error) (c *consumer.Consumer[int], stop func() error) {
	c, err := consumer.New(config, b.queue(), handle)
	if err != nil {
		b.t.Fatal(err)
	}
	c.Observe(func(_ context.Context, e seawall.Event) {
		if e.Kind == seawall.StateChanged {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.states = append(b.states, e.State)
		}
	})
	ctx, cancel := context.WithCancel(b.t.Context())
	ended := make(chan error)
	go func() { ended <- c.Run(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-ended })
	b.t.Cleanup(func() { _ = stop() })
	return c, stop
}

// want checks that so many messages were acknowledged once each, and which are dead.
func (b *broker) want(acked int, dead ...int) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if different := len(slices.Compact(slices.Sorted(slices.Values(b.acked)))); len(b.acked) != acked || different != acked {
		b.t.Errorf("%d acknowledgements of %d messages, want %d", len(b.acked), different, acked)
	}
	if got := slices.Sorted(slices.Values(b.dead)); !slices.Equal(got, dead) {
		b.t.Errorf("the dead letters are %v, want %v", got, dead)
	}
}

// longestStall returns the longest time with no acknowledgement, from since to the last.
func (b *broker) longestStall(since time.Time) (stall time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, at := range b.ackedAt {
		if at.After(since) {
			stall, since = max(stall, at.Sub(since)), at
		}
	}
	return stall
}

func newGuard(t *testing.T, config outbound.Config) *outbound.Guard {
	g, err := outbound.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// takes answers with err after d, unless its context ends first.
func takes(ctx context.Context, d time.Duration, err error) error {
	select {
	case <-time.After(d):
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func failIf(fails bool) error {
	if fails {
		return errBoom
	}
	return nil
}

func numbers(from, to int) (all []int) {
	for n := from; n < to; n++ {
		all = append(all, n)
	}
	return all
}
