package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/container/minheap"
	"github.com/seawall-go/seawall/internal/env"
)

// A loop is one call of Run. Only that goroutine touches it; Receive and the workers
// run on others, and send their results back.
type loop[M any] struct {
	*Consumer[M]
	ctx      context.Context // of the events
	counts   Stats
	evidence evidence
	pause    pause

	fresh   []*message[M]                           // received, and never run
	waiting minheap.Queue[env.Instant, *message[M]] // for another try, by when that is due
	held    map[*message[M]]struct{}                // the same messages
	crowded []*message[M]                           // those of them that wait for a slot
	busy    int                                     // workers
	reruns  int                                     // workers with a message that has failed before

	results  chan result[M] // with room for all that the workers can send
	receipts chan receipt[M]
	receiver
	brokerFailing bool

	draining  bool
	cancelled bool                    // the drain has run out
	stop      context.CancelCauseFunc // begins the drain
}

func newLoop[M any](c *Consumer[M]) *loop[M] {
	return &loop[M]{
		Consumer: c, counts: c.Stats(), evidence: evidence{dependencies: map[*job.Dependency]*dependency{}},
		held: map[*message[M]]struct{}{}, results: make(chan result[M], 2*c.config.Workers), receipts: make(chan receipt[M], 1),
	}
}

func (l *loop[M]) run(ctx context.Context) error {
	l.ctx = context.WithoutCancel(ctx)
	brokerCtx, cancelBroker := context.WithCancel(l.ctx)
	defer cancelBroker()
	handlerCtx, cancelHandlers := context.WithCancel(l.ctx)
	defer cancelHandlers()
	ctx, l.stop = context.WithCancelCause(ctx)
	defer l.stop(nil)
	timer := time.NewTimer(0)
	defer timer.Stop()

	stopped, drainEnd, unfinished := ctx.Done(), env.Never, 0
	for {
		now := l.env.Now()
		if !l.draining && ctx.Err() != nil {
			stopped, drainEnd = nil, now.Add(l.config.Drain)
			l.drain()
		}
		if now >= drainEnd && !l.cancelled {
			unfinished, drainEnd, l.cancelled = l.inHand(), now.Add(lastChance), true
			cancelHandlers()
			l.releaseFresh()
		}
		if now >= drainEnd || l.draining && l.inHand() == 0 && !l.receiving {
			break
		}
		wake := min(l.dispatch(handlerCtx, brokerCtx, now), l.receive(ctx, now), l.announce(now), drainEnd)
		l.publish()
		if timer.Stop(); wake != env.Never {
			timer.Reset(wake.Sub(now))
		}
		select {
		case r := <-l.results:
			l.finish(r)
		case r := <-l.receipts:
			l.accept(ctx, r)
		case <-stopped:
		case <-timer.C:
		}
	}
	l.counts.Released += int64(l.inHand())
	l.busy, l.held, l.pause = 0, nil, pause{}
	l.publish()
	if unfinished > 0 {
		return errors.Join(l.fatal, fmt.Errorf("seawall: the drain of %v ended with %d messages unfinished", l.config.Drain, unfinished))
	}
	return l.fatal
}

func (l *loop[M]) inHand() int { return l.busy + len(l.held) + len(l.fresh) }

// dispatch gives free workers the messages that are due, and then fresh ones. It returns when to look again.
func (l *loop[M]) dispatch(handlerCtx, brokerCtx context.Context, now env.Instant) (wake env.Instant) {
	start := func(m *message[M]) {
		l.busy++
		m.tries++
		if m.step != handle {
			go l.work(brokerCtx, m, l.results)
			return
		}
		m.rerun, m.noRetries = m.at != nil, l.evidence.length > 1
		if l.evidence.start(&m.record); m.rerun {
			l.reruns++
		}
		go l.work(handlerCtx, m, l.results)
	}
	wake = env.Never
	for first := l.waiting.First(); first != nil && l.busy < l.config.Workers; first = l.waiting.First() {
		m := first.Value
		if first.Rank() > now {
			wake = first.Rank()
			break
		}
		if m.step == handle && m.at != nil && l.reruns >= max(l.config.Workers/2, 1) { // Poison that hangs must leave workers for the rest.
			break
		}
		l.unhold(m)
		start(m)
	}
	for len(l.fresh) > 0 && l.busy+len(l.crowded) < l.config.Workers {
		if l.pause.on() {
			if now < l.pause.next {
				return min(wake, l.pause.next)
			}
			l.pause.probe(now)
		}
		m := l.fresh[0]
		l.fresh[0], l.fresh = nil, l.fresh[1:]
		start(m)
	}
	return wake
}

// hold keeps a message until its step is due.
func (l *loop[M]) hold(m *message[M], due env.Instant) {
	l.held[m], m.due.Value = struct{}{}, m
	l.waiting.Put(&m.due, due)
}

func (l *loop[M]) unhold(m *message[M]) {
	delete(l.held, m)
	l.waiting.Remove(&m.due)
	if m.crowded {
		m.crowded, l.crowded = false, slices.DeleteFunc(l.crowded, func(other *message[M]) bool { return other == m })
	}
}

// proceed moves a message on to another step, which comes before all that are due.
func (l *loop[M]) proceed(m *message[M], next step) {
	l.evidence.forget(&m.record)
	if next == release && l.queue.Release == nil {
		l.counts.Released++
		return
	}
	m.step, m.tries = next, 0
	l.hold(m, 0)
}

// drain releases the messages that would have to wait.
func (l *loop[M]) drain() {
	l.draining = true
	for m := range l.held {
		if m.step == handle {
			l.unhold(m)
			l.proceed(m, release)
		}
	}
	if l.pause.on() {
		l.releaseFresh()
	}
}

func (l *loop[M]) releaseFresh() {
	for _, m := range l.fresh {
		l.proceed(m, release)
	}
	l.fresh = nil
}

// announce reports a pause once it is notable, and returns when that will be.
func (l *loop[M]) announce(now env.Instant) env.Instant {
	if p := &l.pause; p.on() && !p.announced {
		if at := p.since.Add(notable); now < at {
			return at
		}
		p.announced = true
		l.emit(seawall.Event{Kind: seawall.StateChanged, State: "paused", Err: p.cause})
	}
	return env.Never
}

func (l *loop[M]) emit(e seawall.Event) {
	l.publish()
	e.Policy, e.Pattern = l.config.Name, cmp.Or(e.Pattern, "consumer")
	l.observers.Emit(l.ctx, e)
}

func (l *loop[M]) publish() {
	l.counts.InFlight, l.counts.Held, l.counts.Paused = l.busy, len(l.held), l.pause.on()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stats = l.counts
}
