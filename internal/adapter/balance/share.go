package balance

import (
	"math"

	"github.com/seawall-go/seawall/internal/env"
)

const (
	// firstWarmth is the part of its share with which an upstream's ramp-up begins.
	firstWarmth = 0.1
	// nearlyAsWarm keeps upstreams that came within moments of each other from counting as new to one another.
	nearlyAsWarm = 0.9
	// mostTurns is how many turns an upstream may save up, so that losing a tie costs it none.
	mostTurns = 2
	// troubles is how many signs that the warm upstreams need help end a whole ramp-up.
	troubles = 10
)

// RampUp makes the share of u grow from a tenth to the whole, since an upstream that is
// new or has come back has cold caches, and as the least loaded would be given everything.
func (b *Balancer[T]) RampUp(u *Upstream[T]) {
	over := b.settings.Load().RampUp
	if over == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	u.warmAt, u.turns = b.env.Now().Add(over), 1
	b.allWarmAt = max(b.allWarmAt, u.warmAt)
	b.ramping.Store(true)
}

// hasten takes a step off the ramp-ups, since cold caches cost less than requests that are lost.
// If an upstream has failed, that is only for those that are colder. Otherwise failed is nil.
func (b *Balancer[T]) hasten(failed *Upstream[T]) {
	if !b.ramping.Load() || failed != nil && failed.Aside() { // A trial takes no share.
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	s, now, warmth := b.settings.Load(), b.env.Now(), 1.0
	if failed != nil {
		warmth = nearlyAsWarm * s.warmth(failed, now)
	}
	b.allWarmAt = now
	for _, u := range s.Upstreams {
		if s.warmth(u, now) < warmth {
			u.warmAt = u.warmAt.Add(-s.RampUp / troubles)
		}
		b.allWarmAt = max(b.allWarmAt, u.warmAt)
	}
}

// apportion chooses among upstreams that are equally fit: first a group by its weight, and
// then the one with the least load among those whose ramp-up allows them a turn.
func (b *Balancer[T]) apportion(s *Settings[T], equals []*Upstream[T]) (best *Upstream[T]) {
	if b.ramping.Load() && s.Overloaded != nil && s.Overloaded() {
		b.hasten(nil)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.env.Now()
	if now >= b.allWarmAt {
		b.ramping.Store(false)
	}
	in := func(*Upstream[T]) bool { return true }
	if s.Weights != nil {
		group := b.nextGroup(s, equals, now)
		in = func(u *Upstream[T]) bool { return u.Group == group }
	}
	var warmest, total float64
	for _, u := range equals {
		if in(u) {
			warmest, total = max(warmest, s.warmth(u, now)), total+s.warmth(u, now)
		}
	}
	least, leastWarm := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, u := range equals {
		if in(u) && s.warmth(u, now) >= nearlyAsWarm*warmest {
			leastWarm = min(leastWarm, u.Load())
		}
	}
	for _, u := range equals {
		if !in(u) {
			continue
		}
		load := 2*u.Load() + 1
		if warmth := s.warmth(u, now); warmth < nearlyAsWarm*warmest {
			// It may also have its share of the requests in flight, so it takes more when the warm ones are slow or hang.
			underloaded := float64(u.Load()+1)*warmest <= float64(leastWarm)*warmth
			if u.turns = min(u.turns+warmth/total, mostTurns); u.turns < 1 && !underloaded {
				continue
			}
			load-- // It wins a tie, since it has few turns.
		}
		if load < least || load == least && u.chosen < best.chosen {
			best, least = u, load
		}
	}
	b.choices++
	best.turns, best.chosen = max(best.turns-1, 0), b.choices
	return best
}

// nextGroup is smooth weighted round robin. A group is as warm as its warmest upstream.
func (b *Balancer[T]) nextGroup(s *Settings[T], equals []*Upstream[T], now env.Instant) (next string) {
	clear(b.weights)
	for _, u := range equals {
		b.weights[u.Group] = max(b.weights[u.Group], float64(s.Weights[u.Group])*s.warmth(u, now))
	}
	total, most := 0.0, math.Inf(-1)
	for _, u := range s.Upstreams { // In their order, so that a seed replays a run.
		weight, present := b.weights[u.Group]
		if !present {
			continue
		}
		delete(b.weights, u.Group)
		total += weight
		if b.credits[u.Group] += weight; b.credits[u.Group] > most {
			next, most = u.Group, b.credits[u.Group]
		}
	}
	b.credits[next] -= total
	return next
}

// warmth is the part of its share that u may have. The balancer's lock is held.
func (s *Settings[T]) warmth(u *Upstream[T], now env.Instant) float64 {
	if u.warmAt == 0 || now >= u.warmAt || s.RampUp == 0 {
		return 1
	}
	return max(1-float64(u.warmAt.Sub(now))/float64(s.RampUp), firstWarmth)
}
