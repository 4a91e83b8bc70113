package drill

import (
	"cmp"
	"context"
	"slices"

	"github.com/seawall-go/seawall/internal/sim/result"
)

// A candidate is a weakness that has been seen under one seed.
type candidate struct {
	kind    Kind
	service string
	// faults are all that showed it, the mildest first.
	faults []Fault
	// worst is the highest amplification among them.
	worst float64
	// leak means that one of them took workers for good.
	leak bool
}

func (l candidate) id() string { return findingID(l.kind, l.service) }

// plan returns every fault of the search. The harshest come first, for all
// targets, so that a search that is cut short has still looked everywhere.
func (sys *system) plan() (faults []Fault) {
	for _, length := range slices.Backward(triedLengths) {
		for _, k := range faultKinds {
			targets := sys.ServiceNames()
			if k.name == surge {
				targets = sys.clients()
			}
			for _, strength := range k.tried {
				for _, target := range targets {
					f := Fault{Kind: k.name, Target: target, Strength: strength, Seconds: length}
					faults = append(faults, f)
					if replicas, _, _ := sys.Services[target].Size(); len(k.tried) == 1 && replicas > 1 {
						f.Replica = 1
						faults = append(faults, f)
					}
				}
				if sys.HasStore() {
					faults = append(faults, Fault{Kind: k.name, Target: theStore, Store: true, Strength: strength, Seconds: length})
				}
			}
		}
	}
	faults = keep(faults, sys.feels)
	milder := func(f Fault) int {
		tried := f.kind().tried
		return len(tried) - slices.Index(tried, f.Strength) + f.Replica
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Or(b.Seconds-a.Seconds, milder(a)-milder(b)) })
	return faults
}

// bounded returns as many of the faults as the options allow.
func (d *drill) bounded(faults []Fault) []Fault {
	return faults[:min(len(faults), cmp.Or(d.MaxFaults, DefaultMaxFaults))]
}

// A survey is what came of trying faults under the first seed.
type survey struct {
	// candidates has the most severe first.
	candidates []candidate
	outcomes   []outcome
	leftOut    []Fault
}

// An outcome is what one fault did.
type outcome struct {
	fault Fault
	seen  []candidate
	// counts are of the requests that arrive during the fault and the short watch.
	counts   result.Counts
	nearness nearness
}

func faultsOf(outcomes []outcome) (faults []Fault) {
	for _, o := range outcomes {
		faults = append(faults, o.fault)
	}
	return faults
}

// survey tries the planned faults in their order and then pairs of them, as far as
// the budget goes. It calls step with each further share of that which is done.
func (d *drill) survey(ctx context.Context, sys *system, planned []Fault, step func(float64)) (s survey, err error) {
	defer step(1)
	const forSingles = 0.88
	singles := d.part(forSingles * d.budget.limit)
	size := min(singles.budget.limit, sys.cost(d.bounded(planned)...)) / forSingles
	tried := func(f Fault) { step(sys.cost(f) / size) }
	if s.outcomes, err = singles.search(ctx, sys, d.bounded(planned), tried); err != nil {
		return s, err
	}
	if s.leftOut = planned[len(s.outcomes):]; len(d.bounded(planned)) == len(planned) {
		pairs, before := pairsOf(s.outcomes), faultsOf(s.outcomes)
		more, err := d.part(max(d.budget.left(), (1-forSingles)*d.budget.limit)).search(ctx, sys, d.bounded(append(before, pairs...))[len(before):], tried)
		if err != nil {
			return s, err
		}
		s.outcomes, s.leftOut = append(s.outcomes, more...), slices.Concat(s.leftOut, pairs[len(more):])
	}
	s.candidates = sys.merge(s.outcomes)
	return s, nil
}

// search tries the first of the faults, as many as the budget allows. A fault that does harm
// costs more than its estimate, so each batch is given only a third of what is left.
func (d *drill) search(ctx context.Context, sys *system, faults []Fault, tried func(Fault)) (outcomes []outcome, err error) {
	const leastBatch = 4
	for len(faults) > 0 && (len(outcomes) == 0 || d.budget.left() > 0) {
		n := min(leastBatch, len(faults))
		for cost := sys.cost(faults[:n]...); n < len(faults) && cost < d.budget.left()/3; n++ {
			cost += sys.cost(faults[n])
		}
		batch, err := each(ctx, firstOfEach(faults[:n]), func(ctx context.Context, first Fault) ([]outcome, error) {
			alike := keep(faults[:n], first.like)
			slices.SortStableFunc(alike, bySeverity)
			return d.escalate(ctx, sys, alike, tried)
		})
		if err != nil {
			return nil, err
		}
		outcomes, faults = append(outcomes, slices.Concat(batch...)...), faults[n:]
	}
	return outcomes, nil
}

// escalate tries faults of one kind on one target, the mildest first. Collapses are
// slow to run, so once one has lasted, a short watch of a harsher fault will do.
func (d *drill) escalate(ctx context.Context, sys *system, faults []Fault, tried func(Fault)) (outcomes []outcome, err error) {
	var collapse *symptom
	for _, f := range faults {
		implied := collapse != nil && f.Seconds >= collapse.trial.fault.Seconds && f.Strength >= collapse.trial.fault.Strength
		watch := sys.grace() + judgedSpan
		if implied {
			watch = shortWatch
		}
		t, err := d.try(ctx, sys, f, d.Seed, watch, (*trial).settled)
		if err != nil {
			return nil, err
		}
		lasting := t.collapse()
		if implied && !t.settled() {
			lasting = collapse
		}
		collapse = cmp.Or(collapse, lasting)
		var harm *symptom
		if lasting == nil {
			if harm, err = d.harm(ctx, t); err != nil {
				return nil, err
			}
		}
		o := outcome{fault: f, counts: t.affected(""), nearness: t.nearness()}
		for _, h := range append(t.duplicates(), lasting, t.spread(), t.amplification(), harm) {
			if h != nil {
				o.seen = append(o.seen, candidate{h.kind, h.service, []Fault{f}, h.got, h.kind == Collapse && len(h.endless()) > 0})
			}
		}
		outcomes = append(outcomes, o)
		tried(f)
	}
	return outcomes, nil
}

// merge makes one candidate of all that was seen of one weakness.
func (sys *system) merge(outcomes []outcome) (candidates []candidate) {
	var seen []candidate
	for _, o := range outcomes {
		seen = append(seen, o.seen...)
	}
	for _, l := range seen {
		if slices.ContainsFunc(seen, func(other candidate) bool { return sys.explains(other, l) }) {
			continue
		}
		if i := slices.IndexFunc(candidates, func(other candidate) bool { return other.id() == l.id() }); i >= 0 {
			c := &candidates[i]
			c.faults, c.worst, c.leak = append(c.faults, l.faults...), max(c.worst, l.worst), c.leak || l.leak
		} else {
			candidates = append(candidates, l)
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(slices.Index(kinds, a.kind)-slices.Index(kinds, b.kind), cmp.Compare(a.service, b.service))
	})
	for _, l := range candidates {
		slices.SortStableFunc(l.faults, bySeverity)
	}
	return candidates
}

// explains reports whether b is no news once a is known. Each was seen with one fault.
func (sys *system) explains(a, b candidate) bool {
	switch first, second := a.faults[0], b.faults[0]; {
	case second.With != nil && first.With == nil && a.kind == b.kind && (a.service == b.service || a.kind == Spread && a.service == second.With.Target):
		return true // One fault is enough.
	case b.kind == Amplification: // Retries multiply the load on the way to a service too, so the deepest stands for all.
		return a.kind == Amplification && first.With == nil && sys.calls(b.service, a.service)
	case b.kind == Harm: // These say better what is wrong.
		return (a.kind == Collapse || a.kind == Spread) && first.like(second)
	}
	return false
}

// firstOfEach returns the first fault of each kind on each target.
func firstOfEach(faults []Fault) (first []Fault) {
	for _, f := range faults {
		if !slices.ContainsFunc(first, f.like) {
			first = append(first, f)
		}
	}
	return first
}

// besides returns the candidate's mildest fault of each kind on each target, but for that of f.
func (l candidate) besides(f Fault) []Fault { return firstOfEach(append([]Fault{f}, l.faults...))[1:] }

// harshest returns the candidate's harshest fault of each kind on each target, up to most of them, the harshest first.
func (l candidate) harshest(most int) []Fault {
	faults := slices.Clone(l.faults)
	slices.Reverse(faults)
	faults = firstOfEach(faults)
	return faults[:min(len(faults), most)]
}
