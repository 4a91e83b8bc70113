package consumer

import (
	"context"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// A receiver is the state of the calls to Receive.
type receiver struct {
	receiving   bool
	nextReceive env.Instant
	arrived     env.Instant // when the last message did
	proven      int         // new messages that have succeeded since one last failed
	failures    int         // in a row
	fatal       error
}

// A receipt is what Receive returned.
type receipt[M any] struct {
	values []M
	err    error
}

// receive asks for more messages if there is room for them. It returns when to look again.
func (l *loop[M]) receive(ctx context.Context, now env.Instant) env.Instant {
	room := l.config.MaxHeld - l.inHand()
	if l.receiving || l.draining || len(l.fresh) > 0 || room <= 0 {
		return env.Never
	}
	if next := max(l.nextReceive, l.slowStart()); now < next {
		return next
	}
	limit := min(room, l.config.Workers)
	if l.pause.on() || l.crammed() {
		limit = 1
	}
	l.receiving, l.nextReceive = true, now.Add(emptyPoll)
	var values []M
	go protect(func() (err error) {
		values, err = l.queue.Receive(ctx, limit)
		return err
	}, func(err error) { l.receipts <- receipt[M]{values, err} })
	return env.Never
}

// crammed reports whether half of the room is taken. The rest must fill slowly, since only
// new messages can show that the held ones are poison.
func (l *loop[M]) crammed() bool { return len(l.held) >= l.config.MaxHeld/2 }

// slowStart returns when a crammed consumer may take another message. After a new one has failed they
// come slowly, also past the first success, since only from then on do the held ones collect strikes.
// With further successes, as many may run at once as there have been.
func (l *loop[M]) slowStart() env.Instant {
	if l.crammed() && (l.proven < 2 || l.busy-l.reruns >= l.proven) {
		return l.arrived.Add(probeEvery)
	}
	return 0
}

func (l *loop[M]) accept(ctx context.Context, r receipt[M]) {
	now := l.env.Now()
	l.receiving = false
	for _, value := range r.values {
		l.fresh = append(l.fresh, &message[M]{value: value, received: now})
		l.arrived, l.nextReceive = now, now
	}
	switch {
	case ctx.Err() != nil:
		l.releaseLate()
	case r.err == nil:
		l.failures = 0
		l.brokerAnswered(nil)
	case seawall.OutcomeOf(r.err) == seawall.Success:
		l.fatal = r.err
		l.stop(r.err)
	default:
		l.failures++
		l.nextReceive = now.Add(backoff(l.env, firstBackoff, l.failures))
		l.brokerAnswered(r.err)
	}
}

// releaseLate is for messages that arrive during the drain. They run only if they can do so at once.
func (l *loop[M]) releaseLate() {
	if l.pause.on() || l.cancelled {
		l.releaseFresh()
	}
}

// brokerAnswered reports the first of a run of errors, and its end.
func (l *loop[M]) brokerAnswered(err error) {
	if failing := err != nil; failing != l.brokerFailing {
		l.brokerFailing = failing
		e := seawall.Event{Kind: seawall.StateChanged, Pattern: "broker", State: "working", Err: err}
		if failing {
			e.State = "failing"
		}
		l.emit(e)
	}
}
