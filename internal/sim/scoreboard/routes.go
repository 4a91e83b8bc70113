package scoreboard

import (
	"math"
	"strconv"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

// routeCases returns the cases about routes that differ in cost or in health.
func routeCases() []Case {
	costs := []Measure{
		{"low done %", lowDone, 90, 90, false},
		{"critical in time %", succeeded(func(r *Request) bool { return r.Priority == seawall.Critical }), 99.5, 99.5, false},
	}
	byWork := append([]Measure{{"work in time %", workDone, 90, 90, false}}, overloaded...)
	others := []Measure{{"lost %", lost, 2, 2, true}}
	faulty := []Measure{
		{"points below no gate", belowNoGate, 0, 3, true},
		{"lost afterwards %", lostAfterFault, 0, 5, true},
	}
	contained := append([]Measure{{"other route's points below no gate", otherBelowNoGate, 0, 2, true}}, faulty...)
	return []Case{
		named(newCase("costly low work", costs, costlyLowWork(10*time.Second))),
		named(newCase("route jams", others, jams)),
		named(newCase("route hangs", others, hangs)),
		named(newCase("long polls", others, polls)),
		named(newCase("3× two routes", byWork, mixedOverload)),
		named(newCase("3× beside cache hits", overloaded, hits)),
		named(newCase("3× beside many cache hits", overloaded, manyHits)),
		extra(named(newCase("3× beside long polls", overloaded, overloadBesidePolls))),
		extra(newCase("3× beside long polls", overloaded, overloadBesidePolls)),
		named(newCase("3× on 40 routes", overloaded, manyRoutes(40))),
		named(newCase("3× on endless routes", overloaded, manyRoutes(1_000_000))),
		named(newCase("mix shifts", healthy, mix)),
		named(newCase("healthy routes", healthy, healthyRoutes)),
		named(newCase("rare slow route", healthy, rareSlowRoute)),
		named(newCase("dependency 3× slower", healthy, slowerForGood)),
		named(newCase("dependency's fault", contained, dependencyFault(1))),
		named(newCase("dependency's fault, idle workers", contained, dependencyFault(50))),
		extra(named(newCase("route turns slow, endless room", healthy, turnsSlow))),
		extra(newCase("route turns slow, endless room", healthy, turnsSlow)),
		extra(named(newCase("hurried low work", costs, hurriedLowWork))),
		extra(newCase("costly low work", costs, costlyLowWork(10*time.Second))),
		extra(newCase("healthy routes", healthy, healthyRoutes)),
		extra(newCase("rare slow route", healthy, rareSlowRoute)),
		extra(newCase("dependency's fault", contained, dependencyFault(1))),
	}
}

// patience returns how long the users of a route wait.
func patience(work time.Duration) time.Duration { return max(25*work, time.Second) }

// between draws a number that is even on a log scale.
func (t *Trial) between(low, high float64) float64 {
	return low * math.Pow(high/low, t.random.Float64())
}

// sendRoute adds a route's arrivals, beside those added so far, from an instant to
// the end of the run. They keep the given share of the slots busy.
func (t *Trial) sendRoute(like Request, busy float64, from, to env.Instant) {
	t.to = from
	t.send(busy*float64(t.Work)/float64(like.work), to.Sub(from), func(r *Request) {
		at := r.At
		*r = like
		r.At, r.work = at, t.Shape.draw(t.random, like.work)
	})
	t.sort()
}

// costlyLowWork gives 20 slots a minute of critical work of 20ms at 100 a second, and low
// work of 500ms at 45 a second, of which 36 fit. Users of the critical work wait for a second.
func costlyLowWork(lowPatience time.Duration) func(*Trial) {
	return func(t *Trial) {
		t.Slots, t.Work, t.allowed = 20, 500*time.Millisecond, time.Second
		t.sendRoute(Request{route: "critical", Priority: seawall.Critical, work: 20 * time.Millisecond}, 0.1, 0, env.Instant(time.Minute))
		t.sendRoute(Request{route: "low", Priority: seawall.Low, work: t.Work, allowed: lowPatience}, 45.0/40, 0, t.to)
	}
}

// hurriedLowWork is costlyLowWork with constant work, and all users wait for a second.
func hurriedLowWork(t *Trial) {
	t.Shape = Constant
	costlyLowWork(time.Second)(t)
}

// manyRoutes is 3× load from cold, spread evenly over routes that are all alike.
func manyRoutes(routes int) func(*Trial) {
	return func(t *Trial) {
		t.send(3, t.Length(), func(r *Request) { r.route = strconv.Itoa(t.random.IntN(routes)) })
	}
}

// manyHits is 3× load after a healthy spell. Four requests in five are cache hits,
// which take a twentieth of the time and no slot.
func manyHits(t *Trial) {
	most := func(r *Request) {
		if t.random.IntN(5) > 0 {
			r.apart, r.work = true, r.work/20
		}
	}
	t.send(0.6*5, t.Length()/5, most)
	t.from = t.to
	t.send(3*5, t.Length()/2, most)
}

// overloadBesidePolls is 3× load after a healthy spell. From the start, a tenth of the
// requests are long polls of 10 seconds or 100 work times, which nothing marks as streams.
func overloadBesidePolls(t *Trial) {
	some := func(r *Request) {
		if t.random.IntN(10) == 0 {
			r.apart, r.work = true, max(10*time.Second, 100*t.Work)
		}
	}
	t.send(0.6/0.9, t.Length(), some)
	t.from = t.to
	t.send(3/0.9, t.Length(), some)
}

// healthyRoutes keeps 20% to 80% of the slots busy with two to five routes, each up
// to 1,000 times as slow as the first. Half of them begin during the run.
func healthyRoutes(t *Trial) {
	t.Slots = max(t.Slots, 8)
	routes, busy, end := 2+t.random.IntN(4), 0.2+0.6*t.random.Float64(), env.Instant(2*t.Length())
	for i := range routes {
		work, from := t.Work, env.Instant(0)
		if i > 0 {
			work = min(env.Scale(work, t.between(1, 1000)), 10*time.Second)
			from = env.Instant(t.random.Int64N(2) * t.random.Int64N(int64(end/2)))
		}
		t.sendRoute(Request{route: strconv.Itoa(i), work: work, allowed: patience(work)}, busy/float64(routes), from, end)
	}
}

// rareSlowRoute serves work of 5ms. After 10 seconds, one request in 80 takes 5 seconds,
// and 50% to 85% of the slots are then busy. Users wait for 10 seconds, or for slow work.
func rareSlowRoute(t *Trial) {
	t.Slots, t.Work, t.allowed = min(max(t.Slots, 8), 100), 5*time.Millisecond, 10*time.Second
	busy := 0.5 + 0.35*t.random.Float64()
	t.sendRoute(Request{work: t.Work}, 0.075*busy, 0, env.Instant(2*time.Minute))
	t.sendRoute(Request{route: "slow", work: 5 * time.Second, allowed: patience(5 * time.Second)}, 0.925*busy, env.Instant(10*time.Second), t.to)
}

// sendTwoRoutes keeps a share of the slots busy with two routes, of which one is dependent.
func (t *Trial) sendTwoRoutes(busy float64, end env.Instant) {
	share := 0.2 + 0.7*t.random.Float64()
	other := min(env.Scale(t.Work, t.between(0.25, 4)), max(t.Work, 500*time.Millisecond))
	t.sendRoute(Request{route: "dependent", dependent: true, work: t.Work, allowed: patience(t.Work)}, busy*share, 0, end)
	t.sendRoute(Request{work: other, allowed: patience(other)}, busy*(1-share), 0, end)
}

// slowerForGood makes one route 3 times slower after a third of the run, at which
// the slots are at most 75% busy. The users' patience stays as it was.
func slowerForGood(t *Trial) {
	t.sendTwoRoutes(0.25, env.Instant(2*t.Length()))
	t.slowdown = slowdown{t.to / 3, env.Never, 3}
}

// turnsSlow makes a route of 10% to 90% of the requests 10 to 1,000 times slower for good, as
// happens to long polls when the news stops. The service has room for all, and its users wait.
func turnsSlow(t *Trial) {
	t.Work = min(max(t.Work, 5*time.Millisecond), 100*time.Millisecond)
	t.Slots = min(t.Slots, int(300*t.Work.Seconds())+1)
	factor := min(t.between(10, 1000), float64(30*time.Second)/float64(t.Work))
	t.sendTwoRoutes(0.7, env.Instant(2*time.Minute))
	t.slowdown, t.Slots = slowdown{t.to / 6, env.Never, factor}, 1000*t.Slots
	for i := range t.Requests {
		if r := &t.Requests[i]; r.dependent {
			r.allowed = env.Scale(r.allowed, factor)
		}
	}
}

// dependencyFault makes one route 2 to 100 times slower, or hangs it, for 300ms to a minute.
// The slots were 20% to 70% busy, before they were multiplied by spare. It counts
// from the start of the fault until 20 seconds after it.
func dependencyFault(spare int) func(*Trial) {
	return func(t *Trial) {
		t.Work = min(max(t.Work, 2*time.Millisecond), 500*time.Millisecond)
		t.Slots = min(t.Slots, int(4000*t.Work.Seconds()))
		t.from = env.Instant(max(10*time.Second, 100*t.Work))
		t.slowdown = slowdown{t.from, t.from.Add(env.Scale(time.Second, t.between(0.3, 60))), t.between(2, 100)}
		if t.random.IntN(3) == 0 {
			t.slowdown.factor = 1e6
		}
		t.sendTwoRoutes(0.2+0.5*t.random.Float64(), t.slowdown.to.Add(20*time.Second))
		t.Slots *= spare
	}
}

// lowDone returns the low work of costlyLowWork that is in time, in percent of what fits.
func lowDone(t *Trial, timings []Timing) float64 {
	var done time.Duration
	for i, r := range t.Requests {
		if r.Priority == seawall.Low && t.inTime(i, timings) && timings[i].Ended < t.to {
			done += r.work
		}
	}
	return 100 * float64(done) / (0.9 * float64(t.Slots) * float64(t.to))
}

// workDone is goodput with each answer weighed by its work, so that a gate cannot
// score by serving only the quick requests.
func workDone(t *Trial, timings []Timing) float64 {
	sum := func(timings []Timing) (done float64) {
		for i, f := range timings {
			if t.inTime(i, timings) && f.Ended >= t.from && f.Ended < t.to {
				done += float64(t.Requests[i].work)
			}
		}
		return done
	}
	return 100 * sum(timings) / sum(t.Perfect())
}

// below returns by how many points fewer of the chosen requests are in time than with no gate.
func (t *Trial) below(timings []Timing, chosen func(*Request) bool) float64 {
	return succeeded(chosen)(t, t.Unprotected()) - succeeded(chosen)(t, timings)
}

func belowNoGate(t *Trial, timings []Timing) float64 {
	return t.below(timings, func(*Request) bool { return true })
}

func otherBelowNoGate(t *Trial, timings []Timing) float64 {
	return t.below(timings, func(r *Request) bool { return !r.dependent })
}

// lostAfterFault returns the share that is not in time, from 2 seconds or 10 work times after the slowdown.
func lostAfterFault(t *Trial, timings []Timing) float64 {
	from := t.slowdown.to.Add(max(2*time.Second, 10*t.Work))
	return 100 - succeeded(func(r *Request) bool { return r.At >= from })(t, timings)
}
