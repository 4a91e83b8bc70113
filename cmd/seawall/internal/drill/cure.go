package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// mostHarsher is how many of a candidate's harshest faults a cure meets before the whole
// search, which they often save. A cure that only raises the threshold a little is none.
const mostHarsher = 12

// mostCost is the share of a client's requests that a cure may cost with no fault.
const mostCost = 0.01

// A curer proves the cures of one drill's findings, one after another.
type curer struct {
	*drill
	written *scenario.Scenario
	// small is the system on which the faults were tried, and cutShort means that some were left out.
	small    *system
	cutShort bool
	// known has the ids of the findings, and waiting counts those that the budget must still last for.
	known   []string
	waiting int
	// surveys has those of cured systems by their settings, since findings often share a cure.
	surveys map[string]survey
}

// cure gives f the first cure that holds, and the flaws of those that did not.
func (c *curer) cure(ctx context.Context, w *weakness, f *Finding) error {
	var tried []string
	for _, remedies := range w.remedySets() {
		p := newPatch(w.trial.sys, w.site())
		for _, remedy := range remedies {
			remedy(p)
		}
		settings, err := p.settings(c.written.Load)
		if err != nil {
			return err
		}
		if len(p.names) == 0 || slices.Contains(tried, string(settings)) {
			continue
		}
		if f.CureSkipped = c.budget.left() < w.trial.sys.cost(w.trial.fault); f.CureSkipped {
			return nil
		}
		tried = append(tried, string(settings))
		proof := proof{curer: c, weakness: w, patch: p, cure: Cure{Text: list(p.names), Settings: string(settings), NeedsCode: p.burden == aCodeChange}}
		flaw, err := proof.flaw(ctx, f)
		if err != nil {
			return err
		}
		if flaw == "" {
			f.Cure, f.Scenario = &proof.cure, proof.file
			return nil
		}
		f.Failed = append(f.Failed, "After adding "+proof.cure.Text+", "+flaw)
	}
	return nil
}

// A proof is the tests of one cure. Each returns the flaw that it found, or "".
type proof struct {
	*curer
	weakness *weakness
	patch    *patch
	cure     Cure
	// cured is the system with the cure, or its miniature.
	cured *system
	// file is the finding's scenario with the cure.
	file string
}

// flaw runs the tests, the cheapest first.
func (p *proof) flaw(ctx context.Context, f *Finding) (string, error) {
	var flaw string
	var err error
	if p.cured, flaw, err = p.patched(ctx, p.small, p.patch); flaw != "" || err != nil {
		return flaw, err
	}
	settings, err := p.patch.settings(p.weakness.trial.scenario.Load)
	if err != nil {
		return "", err
	}
	if p.file, err = reproduction(p.weakness.trial.scenario, p.weakness.expectation(), f, settings); err != nil {
		return "", err
	}
	for _, test := range []func(context.Context) (string, error){p.yields, p.failsItsFile, p.hasSideEffects} {
		if flaw, err := test(ctx); flaw != "" || err != nil {
			return flaw, err
		}
	}
	return "", nil
}

// patched tests a patch with no fault. It returns the system with it, as small as the one without it, or else its flaw.
func (d *drill) patched(ctx context.Context, small *system, p *patch) (cured *system, flaw string, err error) {
	s := miniature(p.sys.Scenario, d.divisor)
	if s.Check() != nil {
		return nil, "the settings contradict those that are there", nil
	}
	if cured, err = d.watch(ctx, s); err != nil {
		return nil, "", err
	}
	for _, name := range small.clients() {
		if got := inFull(cured.baseline.Clients[name].Counts); got < inFull(small.baseline.Clients[name].Counts)-mostCost {
			return nil, fmt.Sprintf("only %s of %s succeeds even with no fault", percent(got), name), nil
		}
	}
	if cured.healthProblem() != nil {
		return nil, "the system is not healthy even with no fault", nil
	}
	return cured, "", nil
}

// yields tests the cure against the harshest faults that showed the weakness.
func (p *proof) yields(ctx context.Context) (string, error) {
	f, err := p.persists(ctx, p.cured, p.weakness.candidate, p.weakness.candidate.harshest(mostHarsher), p.known)
	if f == nil {
		return "", err
	}
	return fmt.Sprintf("it still happens with %v", *f), nil
}

// mostRepeated is how many faults are tried again under each further seed.
const mostRepeated = 4

// persists returns the first of the faults with which sys still has a candidate's weakness, or
// has it at another service where it is not known. It returns nil if there is none.
// The first faults are tried under every seed, or else the least cure would be one that was lucky.
func (d *drill) persists(ctx context.Context, sys *system, l candidate, faults []Fault, known []string) (*Fault, error) {
	for _, seed := range d.provingSeeds() {
		// The batches are of a fixed size, so that the count of runs does not follow the cores.
		for batch := range slices.Chunk(faults, 2) {
			left, err := each(ctx, batch, func(ctx context.Context, f Fault) (bool, error) {
				h, err := d.judge(ctx, sys, l, f, seed)
				return h != nil && (h.service == l.service || !slices.Contains(known, findingID(h.kind, h.service))), err
			})
			if err != nil {
				return nil, err
			}
			if i := slices.Index(left, true); i >= 0 {
				return &batch[i], nil
			}
		}
		faults = faults[:min(len(faults), mostRepeated)]
	}
	return nil, nil
}

// provingSeeds returns those under which a cure must hold. A system that needs a miniature can afford only one.
func (d *drill) provingSeeds() []uint64 {
	if d.divisor > 1 {
		return d.seeds()[:1]
	}
	return d.seeds()
}

// failsItsFile runs the cured variant from the very text that the user gets.
func (p *proof) failsItsFile(ctx context.Context) (string, error) {
	scenarios, err := scenario.Parse("the finding's file", []byte(p.file), nil)
	if err != nil {
		return "", err
	}
	flaws, err := each(ctx, p.provingSeeds(), func(ctx context.Context, seed uint64) (string, error) {
		run, err := p.simulate(ctx, scenarios[1], seed, toTheEnd)
		if err != nil || run.Expectations[0].Met {
			return "", err
		}
		e := run.Expectations[0]
		return fmt.Sprintf("the finding's file still fails under seed %d: %s is %s, and must be %s", seed, e.Figure, e.Got, e.Wanted), nil
	})
	return cmp.Or(flaws...), err
}

// hasSideEffects drills the cured system, and allows it only the other findings that are known.
func (p *proof) hasSideEffects(ctx context.Context) (string, error) {
	again, done := p.surveys[p.cure.Settings]
	if !done {
		// If the budget cuts the search short, it has been through the services that the cure is about.
		near := []string{p.weakness.trial.fault.Target}
		for _, l := range p.cured.around(p.weakness.service) {
			near = append(near, l.To)
		}
		planned := p.cured.plan()
		isNear := func(f Fault) bool {
			return f.Target == p.weakness.service || f.Seconds > amplifiedSpan && slices.Contains(near, f.Target)
		}
		allowance := min(p.budget.left()/float64(p.waiting+1), searchBudget*p.budget.parent.limit)
		if first := p.bounded(planned); p.cured.cost(first...) > allowance {
			planned = slices.Concat(keep(first, isNear), slices.DeleteFunc(slices.Clone(first), isNear), planned[len(first):])
		}
		var err error
		if again, err = p.part(allowance).survey(ctx, p.cured, planned, func(float64) {}); err != nil {
			return "", err
		}
		p.surveys[p.cure.Settings] = again
	}
	p.cure.Faults, p.cure.LeftOut = len(again.outcomes), len(again.leftOut)
	for _, l := range again.candidates {
		same := l.id() == p.weakness.candidate.id()
		if !same && slices.Contains(p.known, l.id()) {
			continue
		}
		switch h, err := p.firstConfirmed(ctx, p.cured, l); {
		case err != nil:
			return "", err
		case h != nil && same:
			return fmt.Sprintf("it still happens with %v", h.trial.fault), nil
		case h != nil:
			// A search that was cut short may have missed what was there before the cure.
			if before, err := p.judge(ctx, p.small, l, h.trial.fault, p.Seed); err != nil {
				return "", err
			} else if !p.cutShort || before == nil || before.service != l.service {
				return fmt.Sprintf("there is a new finding, %s, with %v", l.id(), h.trial.fault), nil
			}
		}
	}
	return "", nil
}
