package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

const (
	// outageLength is the seconds of the outage that a system must come back from.
	outageLength = 10
	// mostLoad is the highest multiple of the normal load that is tried, and
	// mostBusy the highest share of a service's capacity.
	mostLoad, mostBusy = 2, 0.95
	// halvings of the range of loads find the limit to within 2% of the range.
	halvings = 6
)

// recovery finds the highest load from which the system comes back after a hang
// of any one service. If that is the normal load or more, and yet something else
// has collapsed the system, then that sets the limit. The system may be a miniature of
// one with the normal load.
func (d *drill) recovery(ctx context.Context, sys *system, candidates []candidate, normal float64) (*Recovery, error) {
	step := d.stage(0.15, 1, "Finding the highest safe load")
	defer step(1)
	if i := slices.IndexFunc(candidates, func(l candidate) bool { return l.leak }); i >= 0 {
		l := candidates[i]
		lost := l.faults[slices.IndexFunc(l.faults, Fault.losesReplies)]
		return &Recovery{Fault: &lost, Text: fmt.Sprintf("No load is safe. Each lost reply holds a worker of %s for good, so under less load it only takes longer to run out of them.", l.service)}, nil
	}
	top := float64(mostLoad)
	var outages []Fault
	for _, name := range sys.ServiceNames() {
		if sys.Services[name].Autoscale == nil {
			top = min(top, mostBusy/sys.margin(name).Busy)
		}
		outages = append(outages, Fault{Kind: "hung", Target: name, Strength: 1, Seconds: outageLength})
	}
	top = max(top, 1)
	// A backlog drains most slowly from the busiest service, so a search that is cut short begins there.
	slices.SortStableFunc(outages, func(a, b Fault) int { return cmp.Compare(sys.margin(b.Target).Busy, sys.margin(a.Target).Busy) })
	hangs := len(outages)
	for _, l := range candidates {
		if l.kind == Collapse {
			outages = append(outages, l.faults[0])
		}
	}

	// Each outage need only be tried at the load that those before it allow.
	at, err := d.watch(ctx, sys.under(top))
	if err != nil {
		return nil, err
	}
	if at.baseline.Offered < minPerMinute {
		return &Recovery{Text: "The load is too light to find the highest from which the system recovers."}, nil
	}
	r, factor := &Recovery{AtLeast: true}, top
	skipped := 0
	for i, outage := range outages {
		if step(1 / float64(len(outages))); at == nil || i >= hangs && factor < 1 {
			continue
		}
		if i > 0 && d.budget.left() <= 0 {
			skipped++
			continue
		}
		if ok, err := d.comesBack(ctx, at, outage); err != nil {
			return nil, err
		} else if !ok {
			r.AtLeast, r.Fault = false, &outage
			if at, factor, err = d.highest(ctx, sys, outage, factor); err != nil {
				return nil, err
			}
		}
	}
	r.Load = rounded(factor * normal)
	r.Text = r.words(factor)
	if d.divisor > 1 {
		r.Text += " That was measured on the miniature."
	}
	if skipped > 0 {
		r.Text += fmt.Sprintf(" To save time, %d of %d outages were left out, so the limit may be lower.", skipped, len(outages))
	}
	return r, nil
}

// highest returns the system under the highest multiple of its load, below high,
// from which it comes back. It is nil if there is none.
func (d *drill) highest(ctx context.Context, sys *system, outage Fault, high float64) (best *system, factor float64, err error) {
	var low float64
	for range halvings {
		middle := (low + high) / 2
		at, err := d.watch(ctx, sys.under(middle))
		if err != nil {
			return nil, 0, err
		}
		if at.baseline.Offered < minPerMinute { // Only a higher load can be judged.
			low = middle
		} else if ok, err := d.comesBack(ctx, at, outage); err != nil {
			return nil, 0, err
		} else if ok {
			best, factor, low = at, middle, middle
		} else {
			high = middle
		}
	}
	return best, factor, nil
}

// comesBack reports whether the system is healthy, and is well again within the
// long watch. Near the limit a backlog drains slowly, so that must be long.
func (d *drill) comesBack(ctx context.Context, sys *system, outage Fault) (bool, error) {
	if sys.healthProblem() != nil {
		return false, nil
	}
	t, err := d.try(ctx, sys, outage, d.Seed, longWatch, func(t *trial) bool { return t.settled() || t.cannotRecover() })
	return err == nil && t.collapse() == nil, err
}

// cannotRecover reports whether the system is collapsed, with a backlog that at twice
// its present pace would not be gone by the end of the long watch.
func (t *trial) cannotRecover() bool {
	if h := t.collapse(); h == nil || h.queue != nil {
		return h != nil
	}
	var before, now float64
	for _, name := range t.sys.ServiceNames() {
		before += span{t.end - 3*judgedSpan, t.end - 2*judgedSpan}.state(t.run.Services[name]).queued
		now += t.last(judgedSpan).state(t.run.Services[name]).queued
	}
	pace := (before - now) / (2 * judgedSpan)
	return 2*pace*float64(t.healed+longWatch-t.end) <= now
}

func (r *Recovery) words(factor float64) string {
	load := fmt.Sprintf("%s (%s of normal)", perSecond(r.Load), percent(factor))
	switch {
	case r.AtLeast:
		return fmt.Sprintf("After any one service hangs for %ds, the system recovers within %d minutes at %s. No more was tried.", outageLength, longWatch/60, load)
	case r.Load == 0:
		return fmt.Sprintf("After %v, the system recovered at no load that was tried.", r.Fault)
	case factor < 1:
		return fmt.Sprintf("After %v, the system recovers within %d minutes only if the load is at most %s.", r.Fault, longWatch/60, load)
	}
	return fmt.Sprintf("Up to %s, the system is healthy, and recovers within %d minutes from %v.", load, longWatch/60, r.Fault)
}

// qualifyRecovery keeps a load from which the system recovers in the end from reading as a safe one.
func (r *Report) qualifyRecovery(grace int) {
	if r.Recovery.Load >= r.Load && slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == Collapse }) {
		r.Recovery.Text += fmt.Sprintf(" That is no safe load: even at the normal one, a collapse lasts for over %ds.", grace)
	}
}
