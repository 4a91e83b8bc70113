package learn

import (
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
)

// A guard is the retries and the timeout that a caller has today.
type guard struct {
	name string
	// seen is the most attempts that a call made, and attempts how many the scenario allows.
	seen, attempts int
	backoff        time.Duration
	jitter         bool
	// timeout is zero if no attempt ran into one, and longest is then the longest attempt.
	timeout, longest time.Duration
	retried          map[*route]bool
}

func (g *guard) needed() bool { return g.seen > 1 || g.timeout > 0 }

const mostAttempts = 10

func (l *link) findGuard() {
	l.guard = guard{seen: 1, retried: map[*route]bool{}}
	for _, attempts := range groups(l.attempts, func(v *visit) [2]*route { return [2]*route{v.caller.route, v.route} }) {
		markUnawaited(attempts)
		if linkRetries(attempts) {
			l.guard.retried[attempts[0].route] = true
		}
	}
	l.findTimeout()
	l.countAttempts()
}

// markUnawaited makes calls async if their caller often answers well before they end.
func markUnawaited(attempts []*visit) {
	answered := where(attempts, func(v *visit) bool { return v.caller.outcome == spans.OK && v.outcome == spans.OK })
	late := where(answered, func(v *visit) bool {
		return v.async || v.answered-v.caller.end > max((v.answered-v.sent)/5, time.Millisecond)
	})
	if len(late)*3 > len(answered) {
		for _, v := range attempts {
			v.async = true
		}
	}
}

// linkRetries ties each failed attempt to the next one that its caller sent, and reports
// whether those are retries. A loop that goes on after a failure looks the same in one
// trace. But its number of attempts is steady, where retries keep the number of calls steady.
func linkRetries(attempts []*visit) bool {
	var sent, calls moments
	failures, retries := 0, 0
	for _, own := range groups(attempts, func(v *visit) *visit { return v.caller }) {
		var open []*visit // failed, and not yet retried
		before := retries
		for _, v := range own {
			if i := slices.IndexFunc(open, func(failed *visit) bool { return failed.answered <= v.sent }); i >= 0 {
				open[i].retry, v.isRetry, retries = v, true, retries+1
				open = slices.Delete(open, i, i+1)
			}
			if v.outcome != spans.OK && !v.async && len(open) < mostCalls {
				open, failures = append(open, v), failures+1
			}
		}
		sent.add(float64(len(own)))
		calls.add(float64(len(own) - (retries - before)))
	}
	if retries > 0 && retries*5 >= failures && calls.variance() <= sent.variance() {
		return true
	}
	for _, v := range attempts {
		v.retry, v.isRetry = nil, false
	}
	return false
}

// findTimeout looks for a time at which attempts fail, and which hardly any outlasts.
func (l *link) findTimeout() {
	took := func(v *visit) time.Duration { return v.answered - v.sent }
	awaited := where(l.attempts, func(v *visit) bool { return !v.async })
	if len(awaited) == 0 {
		return
	}
	all := sortedSeconds(awaited, took)
	l.guard.longest = duration(all[len(all)-1])
	failures := sortedSeconds(where(awaited, func(v *visit) bool { return v.outcome != spans.OK }), took)
	if len(failures) == 0 {
		return
	}
	slow := duration(quantile(failures, 0.9))
	// Many clients report a timeout as any other error, so the slowest failures are suspects too.
	suspects, enough := where(awaited, func(v *visit) bool { return v.outcome == spans.TimedOut }), 1
	if len(suspects) == 0 {
		suspects, enough = where(awaited, func(v *visit) bool { return v.outcome != spans.OK && took(v) > slow*7/10 }), 3
	}
	if len(suspects) < enough {
		return
	}
	limit := duration(quantile(sortedSeconds(suspects, took), 0.5))
	slack := limit/50 + time.Millisecond
	atLimit := func(v *visit) bool { return (took(v) - limit).Abs() <= slack }
	stopped := where(awaited, func(v *visit) bool { return v.outcome != spans.OK && atLimit(v) })
	passed := where(awaited, func(v *visit) bool { return v.outcome == spans.OK && took(v) >= limit })
	if limit < 2*slack || len(stopped) < enough || len(stopped)*10 < len(suspects)*7 || len(passed)*4 > len(stopped) {
		return
	}
	l.guard.timeout = duration(significant(limit.Seconds(), 2))
	if (l.guard.timeout - limit).Abs() > slack {
		l.guard.timeout = rounded(limit.Seconds())
	}
	for _, v := range stopped {
		v.outcome = spans.TimedOut
	}
}

func (l *link) countAttempts() {
	g := &l.guard
	var retried []*visit
	failed, exhausted, callers := 0, 0, map[*visit]bool{}
	for _, v := range l.attempts {
		if callers[v.caller] = true; v.outcome != spans.OK {
			failed++
		}
		if v.isRetry || v.retry == nil {
			continue
		}
		n := 1
		for a := v; a.retry != nil; a = a.retry {
			n++
		}
		if retried, g.seen = append(retried, v), min(max(g.seen, n), mostAttempts); v.last().outcome != spans.OK {
			exhausted++
		}
	}
	if g.attempts = g.seen; len(retried) == 0 {
		return
	}
	// If no call ran out of attempts, the caller may allow more than were seen. The
	// simulator's errors strike at random, so it gets enough to fail as seldom as the caller did.
	share, each := float64(failed)/float64(len(l.attempts)), float64(len(l.attempts)-failed)/float64(len(callers))
	for exhausted == 0 && g.attempts < mostAttempts && each*math.Pow(share, float64(g.attempts)) > max(0.01, 1/float64(len(callers))) {
		g.attempts++
	}
	pauses := sortedSeconds(retried, func(v *visit) time.Duration { return v.retry.sent - v.answered })
	median := quantile(pauses, 0.5)
	if g.jitter = median > 0.001 && quantile(pauses, 0.75)-quantile(pauses, 0.25) > median/2; g.jitter {
		median *= 2 // Full jitter waits half its limit on average.
	}
	g.backoff = rounded(significant(median, 2))
}
