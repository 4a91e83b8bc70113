package learn

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A writer writes the scenario as a person would, with comments.
type writer struct {
	*system
	bytes.Buffer
}

func (sys *system) write() []byte {
	sys.name()
	w := &writer{system: sys}
	w.line(0, "", "Learned from %s by seawall learn. Every figure is measured, unless it is marked as assumed.", counted(sys.arrivals.traces, "trace"))
	if sys.arrivals.traces < fewTraces {
		w.line(0, "", "So few traces give only a rough model.")
	}
	w.line(0, "version: 1", "")
	w.line(0, "duration: "+durationText(sys.length()), "")
	w.guards()
	w.line(0, "\nservices:", "")
	for _, s := range sys.services {
		w.service(s)
	}
	w.line(0, "\nload:", "")
	for _, l := range sys.loads {
		var f flow
		f.addIf(l.name != l.label(), "name", quoted(l.name))
		f.add("to", quoted(l.route.service.name))
		f.addIf(l.route.path != "/", "route", quoted(l.route.path))
		f.add("rate", rateText(l.rate))
		f.addIf(l.even, "even", "true")
		w.line(1, "- "+f.String(), "%s", sys.rateSource)
	}
	return w.Bytes()
}

// length returns the duration of the scenario: a minute, or up to ten for a thousand requests, or less if they are a great many.
func (sys *system) length() time.Duration {
	const mostRequests = 20_000_000
	visits := 0
	for _, s := range sys.services {
		visits += len(s.visits())
	}
	minutes := min(math.Ceil(1000/sys.rate/60), 10)
	return time.Duration(max(min(60*minutes, mostRequests/sys.perSecond(visits)), 1)) * time.Second
}

// line writes YAML and a comment, either of which may be empty.
func (w *writer) line(depth int, text, comment string, args ...any) {
	if comment = printable(fmt.Sprintf(comment, args...)); comment != "" {
		text = strings.TrimPrefix(text+"  # "+comment, "  ")
	}
	w.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

func (w *writer) guards() {
	heading := "\noutbound:"
	for _, s := range w.services {
		for _, l := range s.links {
			if !l.guard.needed() {
				continue
			}
			if heading != "" {
				w.line(0, heading, "the retries and timeouts that callers have today")
				heading = ""
			}
			w.guard(l)
		}
	}
}

func (w *writer) guard(l *link) {
	g := l.guard
	w.line(1, quoted(g.name)+":", "of %s", l.from.name)
	if g.timeout > 0 {
		w.line(2, "timeout: {attempt: "+durationText(g.timeout)+"}", "")
	} else {
		limit := max(30*time.Second, duration(significant(3*g.longest.Seconds(), 1)))
		w.line(2, "timeout: {attempt: "+durationText(limit)+"}", "assumed: no call timed out")
	}
	retry := flow{"attempts: " + strconv.Itoa(g.attempts), "base: " + durationText(g.backoff)}
	retry.addIf(g.backoff > 5*time.Second, "cap", durationText(g.backoff))
	retry.addIf(!g.jitter, "jitter", "none")
	retry.add("budget", "off")
	switch {
	case g.seen == 1:
		w.line(2, "retry: off", "")
	case g.attempts > g.seen:
		w.line(2, "retry: "+retry.String(), "attempts are assumed: no call needed more than %d", g.seen)
	default:
		w.line(2, "retry: "+retry.String(), "")
	}
	w.line(2, "breaker: off", "")
	w.line(2, "bulkhead: off", "")
}

func (w *writer) evidence(l *limit) string {
	return fmt.Sprintf("measured: %s busy, and %s of requests waited", percent(w.busy(l)), percent(float64(l.waiters)/float64(l.users)))
}

func (w *writer) service(s *service) {
	if s.traced {
		w.line(1, quoted(s.name)+":", "")
	} else {
		w.line(1, quoted(s.name)+":", "seen only in its callers' spans")
	}
	if s.replicas > 1 {
		w.line(2, "replicas: "+strconv.Itoa(s.replicas), "")
	}
	if s.workers != nil {
		w.line(2, "workers: "+strconv.Itoa(s.workers.size), "%s", w.evidence(s.workers))
	} else {
		usual, most := w.crowd(s)
		// The default must not become a limit that the traces do not show.
		if _, standard, _ := (scenario.Service{}).Size(); 10*usual > float64(standard) {
			w.line(2, "workers: "+number(min(significant(10*usual, 1), 100_000)), "")
		}
		w.line(2, "assumed: [workers]", "no limit was seen, with up to %.0f in flight", most)
	}
	if s.cores != nil {
		w.line(2, "cores: "+strconv.Itoa(s.cores.size), "%s", w.evidence(s.cores))
	}
	if s.delay != (scenario.Time{}) {
		w.line(2, "network: {delay: "+timeText(s.delay)+"}", "")
	}
	if len(s.routes) == 1 {
		w.route(2, s.routes[0])
	} else {
		w.line(2, "routes:", "")
		for _, r := range s.routes {
			w.line(3, "- match: "+quoted(r.match), "")
			w.route(4, r)
		}
	}
	if s.lock != nil {
		w.lock(s)
	}
}

// lock writes a lock as a service of its own, since a request holds a worker for all its work.
func (w *writer) lock(s *service) {
	w.line(1, quoted(s.lockName)+":", "no service, but the part of the work of %s that only %d can do at once", s.name, s.lock.size)
	if s.replicas == 1 {
		w.line(2, "workers: "+strconv.Itoa(s.lock.size), "%s", w.evidence(s.lock))
	}
	depth, routes := 2, s.lockedRoutes()
	if len(routes) > 1 {
		w.line(2, "routes:", "")
		depth = 4
	}
	for _, r := range routes {
		if len(routes) > 1 {
			w.line(3, "- match: "+quoted(r.match), "")
		}
		w.line(depth, "work: "+timeText(r.held), "")
		if _, locked, _ := r.aroundLock(); len(locked) > 0 {
			w.patience(depth, locked)
			w.line(depth, "calls:", "")
			w.steps(depth+1, s, locked)
		}
	}
}

// aroundLock splits the route's steps into those before the service's lock, under it and after it.
func (r *route) aroundLock() (before, locked, after []step) {
	first, last := 0, 0
	for i, s := range r.steps {
		if lock := r.service.lock; lock != nil && lock.around != nil && slices.ContainsFunc(s.calls, func(c call) bool { return c.to.service == lock.around.to }) {
			if last == 0 {
				first = i
			}
			last = i + 1
		}
	}
	return r.steps[:first], r.steps[first:last], r.steps[last:]
}

func (s *service) lockedRoutes() []*route {
	return where(s.routes, func(r *route) bool { return s.lock != nil && r.held != scenario.Time{} })
}

func (w *writer) route(depth int, r *route) {
	s := r.service
	if s.cores != nil && r.held != (scenario.Time{}) {
		w.line(depth, "cpu: "+timeText(r.held), "")
	}
	if n := len(r.visits); n < enoughSamples && w.arrivals.traces >= fewTraces {
		w.line(depth, "work: "+timeText(r.work), "rough: from %s", counted(n, "request"))
	} else {
		w.line(depth, "work: "+timeText(r.work), "")
	}
	if r.errors > 0 {
		w.line(depth, "errors: "+percent(r.errors), "")
	}
	if !slices.Contains(s.lockedRoutes(), r) {
		if w.patience(depth, r.steps); len(r.steps) > 0 {
			w.line(depth, "calls:", "")
			w.steps(depth+1, s, r.steps)
		}
		return
	}
	before, _, after := r.aroundLock()
	w.patience(depth, slices.Concat(before, after))
	w.line(depth, "calls:", "")
	w.steps(depth+1, s, before)
	f, comment := flow{"to: " + quoted(s.lockName)}, ""
	f.addIf(len(s.lockedRoutes()) > 1, "route", quoted(r.path))
	if s.replicas > 1 { // Each replica has a lock of its own.
		f, comment = append(f, "pool: "+strconv.Itoa(s.lock.size)), w.evidence(s.lock)
	}
	w.line(depth+1, "- "+f.String(), "%s", comment)
	w.steps(depth+1, s, after)
}

func (w *writer) patience(depth int, steps []step) {
	if slices.ContainsFunc(steps, func(s step) bool {
		return s.together && slices.ContainsFunc(s.calls, func(c call) bool { return c.optional })
	}) {
		w.line(depth, "patience: 60s", "assumed: it waits for its optional calls")
	}
}

func (w *writer) steps(depth int, from *service, steps []step) {
	for _, step := range steps {
		inner := depth
		if step.together {
			w.line(depth, "- together:", "")
			inner += 2
		}
		for _, c := range step.calls {
			w.call(inner, from, c)
		}
	}
}

func (w *writer) call(depth int, from *service, c call) {
	l := from.linkTo(c.to.service)
	f, comment := target(from, c.to), ""
	f.addIf(c.chance < 1, "chance", number(100*c.chance)+"%")
	f.addIf(c.times.Constant > 1, "times", strconv.Itoa(c.times.Constant))
	f.addIf(c.times.Mean > 0, "times", "{mean: "+number(c.times.Mean)+"}")
	if c.async {
		f = slices.DeleteFunc(f, func(entry string) bool { return strings.HasPrefix(entry, "outbound: ") })
		f.add("async", "true")
	} else if l.pool != nil {
		f, comment = append(f, "pool: "+strconv.Itoa(l.pool.size)), "the pool is "+w.evidence(l.pool)
	}
	// A write is taken to be retried only if that was seen, and a message to be delivered again only if some delivery worked.
	method, _ := c.to.request()
	f.addIf(!c.async && l.guard.seen > 1 && !l.guard.retried[c.to] && !header.IsSafe(cmp.Or(method, "GET")) || c.async && c.to.errors == 1, "verb", "once")
	f.addIf(c.optional, "optional", "true")
	if c.fallback != nil {
		f.add("fallback", target(from, c.fallback).String())
	}
	w.line(depth, "- "+f.String(), "%s", comment)
}

func target(from *service, to *route) flow {
	f, guard := flow{"to: " + quoted(to.service.name)}, from.linkTo(to.service).guard.name
	f.addIf(to.path != "/", "route", quoted(to.path))
	f.addIf(guard != "", "outbound", quoted(guard))
	return f
}
