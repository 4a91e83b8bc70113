package drill

import (
	"context"
	"fmt"
	"slices"
)

// A goal is a finding that changes are to cure.
type goal struct {
	id, text string
	site     site
	remedies [][]remedy
	// weakness is nil if the system is unhealthy.
	weakness *weakness
}

func (g *goal) reason() string { return fmt.Sprintf("It is needed against %s: %s.", g.id, g.text) }

// A step is one remedy at one site, and the goal that needs it.
type step struct {
	remedy remedy
	site   site
	// only is the one subject that it changes, or empty if the remedy is one whole.
	only   string
	goal   *goal
	burden burden
}

func (s step) apply(p *patch) {
	p.site, p.only = s.site, s.only
	s.remedy(p)
}

// split returns a step for each subject, so that each can be left out alone.
func (s step) split(subjects []string) (steps []step) {
	if len(subjects) == 0 {
		return []step{s}
	}
	for _, s.only = range distinct(subjects) {
		steps = append(steps, s)
	}
	return steps
}

// A plan is steps, and the goals that they meet.
type plan struct {
	steps []step
	met   []*goal
}

// A planner chooses the steps of one round. It tests them only against the faults that
// showed the findings. The drill that follows is the proof.
type planner struct {
	*drill
	// The steps change the system of origin, and are to cure the findings of latest.
	origin, latest *draft
	avoided        []*weakness
	tell           func(done float64, doing string)
	// base is the system of origin, with the baseline from which remedies take their numbers.
	base *system
}

// extend returns a plan that meets as many further goals as it can, with no step to spare.
func (p *planner) extend(ctx context.Context, before plan) (plan, error) {
	open, err := p.goals(ctx)
	if err != nil {
		return before, err
	}
	steps, met := slices.Clone(before.steps), []*goal(nil)
	// A default for one finding often cures another that would have taken a number, so all defaults come first.
	for _, most := range []burden{aDefault, aNumber} {
		for _, g := range open {
			if slices.Contains(met, g) || len(met) > 0 && p.budget.left() <= 0 {
				continue
			}
			p.tell(0.7*float64(len(met))/float64(len(open)), "Looking for cures")
			more, cured, err := p.cure(ctx, steps, g, most, len(met) > 0)
			if err != nil {
				return before, err
			}
			if cured {
				steps, met = more, append(met, g)
			}
		}
	}
	if len(met) == 0 {
		return before, nil
	}
	met = append(met, before.met...)
	steps, err = p.pruned(ctx, steps, met)
	return plan{steps, met}, err
}

func (p *planner) goals(ctx context.Context) (goals []*goal, err error) {
	d := p.latest
	if p.base = p.origin.sys; d.report.Healthy {
		for _, w := range d.open() {
			id := w.candidate.id()
			goals = append(goals, &goal{id, d.report.finding(id).Text, w.site(), w.remedySets(), w})
		}
		return goals, nil
	}
	// How long its calls take shows only with no policy to cut them short.
	bare, err := p.watch(ctx, p.base.stripped(func(bool) bool { return false }).Scenario)
	if err != nil {
		return nil, err
	}
	p.base = &system{Scenario: p.base.Scenario, baseline: bare.baseline}
	f := d.report.Findings[0]
	return []*goal{{id: f.ID, text: f.Text, site: site{f.Service, f.Service}, remedies: [][]remedy{
		{defaultBulkheads}, {defaultShedding}, {defaultBreakers}, {budgets}, {guardsTo}, {longerTimeouts},
		{defaultBulkheads, defaultShedding, defaultBreakers, budgets, longerTimeouts},
	}}}, nil
}

func (p *planner) replay(steps []step) *patch {
	patch := newPatch(p.base, site{})
	for _, s := range steps {
		s.apply(patch)
	}
	return patch
}

// cure returns steps with the first further ones that meet a goal, of which the worst has exactly the burden most.
// If the steps have grown since the goal was found, they may meet it as they are.
func (p *planner) cure(ctx context.Context, steps []step, g *goal, most burden, grown bool) (_ []step, cured bool, err error) {
	if grown {
		if unmet, ok, err := p.test(ctx, steps, []*goal{g}); ok && unmet == nil || err != nil {
			return steps, true, err
		}
	}
	var tried []string
	for _, remedies := range g.remedies {
		more, patch := slices.Clone(steps), p.replay(steps)
		patch.names = nil
		worst := aDefault
		for _, r := range remedies {
			s, named := step{remedy: r, site: g.site, goal: g}, len(patch.names)
			patch.burden, patch.subjects = aDefault, nil
			if s.apply(patch); len(patch.names) > named {
				s.burden, worst = patch.burden, max(worst, patch.burden)
				more = append(more, s.split(patch.subjects)...)
			}
		}
		text := list(patch.names)
		if len(more) == len(steps) || worst != most || slices.Contains(tried, text) {
			continue
		}
		tried = append(tried, text)
		// What a step undoes of an earlier one must not bring back that one's finding.
		if unmet, ok, err := p.test(ctx, more, append([]*goal{g}, goalsAt(steps, more[len(steps):])...)); ok && unmet == nil || err != nil {
			return more, true, err
		}
	}
	return nil, false, nil
}

// goalsAt returns the goals of those steps that are at the same service as the further ones.
func goalsAt(steps, further []step) (goals []*goal) {
	for _, s := range steps {
		if s.site.service == further[0].site.service && !slices.Contains(goals, s.goal) {
			goals = append(goals, s.goal)
		}
	}
	return goals
}

// test returns the first of the goals that steps do not meet, or nil. It reports
// false if they do harm with no fault, or bring a weakness that is to be avoided.
func (p *planner) test(ctx context.Context, steps []step, goals []*goal) (unmet *goal, ok bool, err error) {
	cured, flaw, err := p.patched(ctx, p.origin.small, p.replay(steps))
	if flaw != "" || err != nil {
		return nil, false, err
	}
	shows := func(w *weakness) (bool, error) {
		f, err := p.persists(ctx, cured, w.candidate, w.probes(mostHarsher), p.latest.report.ids())
		return f != nil, err
	}
	for _, g := range goals {
		if g.weakness == nil {
			continue
		}
		if still, err := shows(g.weakness); still || err != nil {
			return g, true, err
		}
	}
	for _, w := range p.avoided {
		if brought, err := shows(w); brought || err != nil {
			return nil, false, err
		}
	}
	return nil, true, nil
}

// pruned leaves out each step without which the goals are still met, the numbers first.
// One that stays is given the goal that needs it.
func (p *planner) pruned(ctx context.Context, steps []step, goals []*goal) ([]step, error) {
	p.tell(0.7, "Leaving out needless changes")
	for _, b := range []burden{aNumber, aDefault} {
		for i := 0; i < len(steps) && len(steps) > 1 && p.budget.left() > 0; i++ {
			if steps[i].burden != b {
				continue
			}
			own, without := steps[i].goal, slices.Delete(slices.Clone(steps), i, i+1)
			unmet, ok, err := p.test(ctx, without, slices.Insert(keep(goals, func(g *goal) bool { return g != own }), 0, own))
			switch {
			case err != nil:
				return nil, err
			case unmet != nil:
				steps[i].goal = unmet
			case ok:
				steps, i = without, i-1
			}
		}
	}
	return steps, nil
}
