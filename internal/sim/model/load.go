package model

import (
	"cmp"
	"context"
	"hash/fnv"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A load is the clients of one entry of the scenario's Load.
type load struct {
	*scenario.Load
	sys   *System
	index int
	end   time.Duration
	links []*Link  // one for each instance
	keys  []string // of as many clients, which is all of them in most loads
	ctx   context.Context

	identities atomic.Uint64 // the last request's
}

func (sys *System) addLoad(index int) error {
	spec := &sys.scenario.Load[index]
	l := &load{Load: spec, sys: sys, index: index, end: sys.scenario.End(spec.At, spec.For), ctx: seawall.WithPriority(sys.Life, spec.Priority)}
	l.identities.Store(l.randomStream(-1).Uint64())
	for i := range max(spec.Instances, 1) {
		link, err := (&process{sys: sys, name: spec.Label()}).newLink(spec.Call())
		if err != nil {
			return err
		}
		l.links, l.keys = append(l.links, link), append(l.keys, l.keyOf(i))
	}
	if spec.Users == 0 {
		sys.addSender(l.send)
	}
	answer := env.Scale(time.Second, sys.traffic.Seconds(spec.Call()))
	for user := range spec.Users {
		sys.addSender(func() { l.browse(user, answer) })
	}
	return nil
}

// randomStream returns a stream of random numbers that nothing in the system disturbs.
// It follows the load's name, so that adding a load of another name changes no arrivals.
func (l *load) randomStream(stream int) *rand.Rand {
	sameName := slices.DeleteFunc(slices.Clone(l.sys.scenario.Load[:l.index]), func(other scenario.Load) bool { return other.Label() != l.Label() })
	hash := fnv.New64a()
	hash.Write([]byte(l.Label() + "/" + strconv.Itoa(len(sameName)) + "/" + strconv.Itoa(stream)))
	return rand.New(rand.NewPCG(l.sys.Seed, hash.Sum64()))
}

// send offers requests that do not wait for each other.
func (l *load) send() {
	n := 0
	for after := range l.arrivals() {
		at := later(l.At, after)
		if at >= l.end || !l.sys.sleepUntil(at) {
			return
		}
		arrival, turn := l.sys.recorder.Offer(l.index, at), n
		if n++; l.sys.recorder.InProgress() > scenario.MostInProgress {
			l.sys.recorder.End(arrival, l.sys.Now(), failure(result.Failed, "backlog", l.To).Reason, false)
		} else {
			l.sys.Env.Go(func() { l.request(arrival, turn) })
		}
	}
}

// browse is one user, who waits for each answer. The user starts at a random point of
// a think time, or of the usual time of an answer if that is longer, so that the
// load has no surge at its start.
func (l *load) browse(user int, answer time.Duration) {
	random := l.randomStream(user)
	at := later(l.At, env.Scale(max(l.Think.DrawUnderWay(random), answer), random.Float64()))
	for at < l.end && l.sys.sleepUntil(at) {
		l.request(l.sys.recorder.Offer(l.index, at), user)
		at = max(later(l.sys.Now(), l.Think.Draw(random)), at+scenario.ShortestCycle)
	}
}

// request makes one request, from the instance and with the key whose turn it is.
func (l *load) request(arrival result.Arrival, turn int) {
	sys, ctx := l.sys, l.ctx
	if l.Patience > 0 {
		patient := sys.Env.WithDeadline(ctx, sys.Env.Now().Add(l.Patience))
		defer patient.Cancel()
		ctx = patient
	}
	from := Origin{Key: l.keyOf(turn % cmp.Or(l.Keys, len(l.links))), Priority: l.Priority, arrival: arrival, identity: l.identities.Add(1)}
	if sys.tracksCalls.Load() {
		from.logical = new(logicalCall)
	}
	degraded, err := l.links[turn%len(l.links)].call(ctx, from)
	var reason result.Reason
	if err != nil {
		reason = Explain(err, l.To).Reason
	}
	sys.recorder.End(arrival, sys.Now(), reason, degraded)
}

// keyOf returns the key by which a gate knows a client.
func (l *load) keyOf(client int) string {
	if client < len(l.keys) {
		return l.keys[client]
	}
	return cmp.Or(l.Key, l.Label()+"/"+strconv.Itoa(client))
}

// arrivals yields the times of arrivals since the load's start, in order. It may not end.
func (l *load) arrivals() iter.Seq[time.Duration] {
	switch {
	case l.Burst > 0:
		return l.bursts
	case l.Trace != "":
		return l.replay
	}
	return l.stream
}

func (l *load) bursts(yield func(time.Duration) bool) {
	for at := time.Duration(0); ; at = later(at, cmp.Or(l.Every, never)) {
		for range l.Burst {
			if !yield(at) {
				return
			}
		}
	}
}

func (l *load) replay(yield func(time.Duration) bool) {
	for _, at := range l.Recorded() {
		if !yield(env.Scale(at, 1/l.ReplaySpeed())) {
			return
		}
	}
}

// stream yields arrivals at a rate that changes evenly. By time t, first×t +
// slope×t²/2 are due, and each comes when that reaches its place in a stream of rate 1.
func (l *load) stream(yield func(time.Duration) bool) {
	random := l.randomStream(0)
	first, last := scenario.PerSecond(l.Rate), scenario.PerSecond(cmp.Or(l.RampTo, l.Rate))
	slope := (last - first) / (l.end - l.At).Seconds()
	for due := 0.0; ; {
		if !l.Even {
			due += random.ExpFloat64()
		}
		square := float64(first*first) + float64(2*slope*due)
		if square < 0 || !yield(env.Scale(1, math.Round(2e9*due/(first+math.Sqrt(square))))) {
			return
		}
		if l.Even {
			due++
		}
	}
}
