package drill

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// mostRounds is how often Fix looks for changes and drills their result.
const mostRounds = 5

// A draft is a state of the files, with its drill.
type draft struct {
	files   Files
	changes []FileChange
	*inquiry
	// plan is what was done to origin to make it. Each round plans from there again, since
	// its steps may make earlier ones needless. Origin is nil if there is no healthy draft before.
	origin *draft
	plan   plan
}

// A fixer is one call of Fix.
type fixer struct {
	Options
	// stages counts the drills and searches so far, for the progress.
	stages int
	// avoided has the weaknesses that changes have brought, and that no further ones cured.
	avoided []*weakness
}

// Fix looks for the changes to a policy file that cure all findings of a scenario's base
// together. It returns the new texts, and the report of a drill of those very texts. They
// have no finding that the old ones did not have. It changes nothing that a policy file
// cannot say, since the drill would then pass a program that nobody has written.
func Fix(ctx context.Context, files Files, o Options) (*Report, Files, error) {
	x := &fixer{Options: o}
	first := &draft{}
	var err error
	if first.files, first.changes, err = files.bound(); err != nil {
		return nil, files, err
	}
	if err := x.drill(ctx, first, true); err != nil {
		return nil, files, err
	}
	best, err := x.improve(ctx, first)
	if err != nil {
		return nil, files, err
	}
	found := first.report.ids()
	if best.report.Healthy && !best.report.Passed && !o.NoCures { // A change of code may cure what is left.
		if err := x.drill(ctx, best, false); err != nil {
			return nil, files, err
		}
	}
	best.report.Fix = best.summary(found)
	return best.report, best.files, nil
}

// improve returns the best draft that it can reach from one. A change may bring a finding
// that the next round cures. If that fails, it goes back, and keeps clear of that finding.
func (x *fixer) improve(ctx context.Context, best *draft) (*draft, error) {
	now := best
	var brought []*weakness
	for round := 0; round < mostRounds && !best.report.Passed; round++ {
		next, err := x.next(ctx, now)
		if err != nil {
			return nil, err
		}
		if next == nil {
			if len(brought) == 0 {
				break
			}
			x.avoided, brought, now = append(x.avoided, brought...), nil, best
			continue
		}
		if err := x.drill(ctx, next, true); err != nil {
			return nil, err
		}
		if brought, err = best.lacks(ctx, next); err != nil {
			return nil, err
		}
		gone := func(f Finding) bool { return f.Accepted == "" && !slices.Contains(next.report.ids(), f.ID) }
		if now = next; next.report.Healthy && len(brought) == 0 && slices.ContainsFunc(best.report.Findings, gone) {
			best = next
		}
	}
	return best, nil
}

// lacks returns the weaknesses of a later draft that d does not have. One that d's
// drill left out, or that a worse one hid, is not among them. Of an unhealthy draft nothing is known.
func (d *draft) lacks(ctx context.Context, later *draft) (brought []*weakness, err error) {
	for _, w := range later.open() {
		if !d.report.Healthy || slices.Contains(d.report.ids(), w.candidate.id()) {
			continue
		}
		h, err := d.judge(ctx, d.small, w.candidate, w.trial.fault, d.Seed)
		if err != nil {
			return nil, err
		}
		if h == nil || h.service != w.service {
			brought = append(brought, w)
		}
	}
	return brought, nil
}

// open returns the weaknesses that are not accepted.
func (q *inquiry) open() []*weakness {
	return keep(q.cases, func(w *weakness) bool { return q.report.finding(w.candidate.id()).Accepted == "" })
}

// stage returns the progress function of the next drill or search. Nobody knows how many
// there will be, so each takes a share of what is left.
func (x *fixer) stage(prefix string) func(float64, string) {
	const share = 0.4
	left := math.Pow(1-share, float64(x.stages))
	x.stages++
	return func(done float64, doing string) {
		if x.Progress != nil {
			x.Progress(1-left+left*share*done, prefix+doing)
		}
	}
}

func (x *fixer) drill(ctx context.Context, d *draft, noCures bool) error {
	scenarios, err := d.files.scenarios()
	if err != nil {
		return fmt.Errorf("with %s as the policy file, and no settings in the scenario that override it:\n%w", d.files.Policy.Path, err)
	}
	o := x.Options
	o.NoCures, o.Progress = noCures, x.stage(fmt.Sprintf("Drill %d: ", x.stages/2+1))
	d.inquiry, err = run(ctx, scenarios[0], o)
	return err
}

// next returns a draft with changes that cure some findings of d, or nil if it finds none.
func (x *fixer) next(ctx context.Context, d *draft) (*draft, error) {
	origin := cmp.Or(d.origin, d)
	planner := &planner{drill: origin.part(searchBudget * origin.budget.limit), origin: origin, latest: d, avoided: x.avoided, tell: x.stage("")}
	plan, err := planner.extend(ctx, d.plan)
	if err != nil || len(plan.met) == len(d.plan.met) {
		return nil, err
	}
	next := &draft{files: origin.files, changes: slices.Clone(origin.changes)}
	if origin.report.Healthy {
		next.origin, next.plan = origin, plan
	}
	p := planner.replay(nil)
	for _, s := range plan.steps {
		named := len(p.names)
		s.apply(p)
		c := FileChange{Text: "Add " + list(p.names[named:]), Finding: s.goal.id, Reason: s.goal.reason()}
		if next.files, c.Edits, err = next.files.patched(p, origin.sys.written.Load); err != nil {
			return nil, err
		}
		if len(c.Edits) > 0 {
			next.changes = append(next.changes, c)
		}
	}
	return next, nil
}

// summary says what was changed, and what became of the findings that were first found.
func (d *draft) summary(found []string) *Fixes {
	fixes := &Fixes{
		Policy: d.files.Policy.Path, Created: d.files.Policy.Was == nil, Changes: append([]FileChange{}, d.changes...), Left: []Uncured{},
		Cured: append([]string{}, keep(found, func(id string) bool { return !slices.Contains(d.report.ids(), id) })...),
	}
	for _, f := range d.report.Findings {
		if f.Accepted == "" {
			fixes.Left = append(fixes.Left, Uncured{f.ID, d.obstacle(f)})
		}
	}
	return fixes
}

// obstacle says why a finding is left.
func (d *draft) obstacle(f Finding) string {
	const crowded = 0.8
	i := slices.IndexFunc(d.report.Margins, func(m Margin) bool { return m.Service == f.Service })
	switch {
	case f.Kind == Unhealthy && d.sys.overloaded() != "":
		return fmt.Sprintf("No policy can cure too little capacity: %s Give it more, or send it less.", f.Cause)
	case f.Cure != nil && f.Cure.NeedsCode:
		return fmt.Sprintf("No policy that was tried cures it. It needs a change beyond the policy file: add %s.", f.Cure.Text)
	case f.Cure != nil:
		return fmt.Sprintf("The search ended before it could add %s. Run it again, or with a higher --effort.", f.Cure.Text)
	case i >= 0 && d.report.Margins[i].Busy >= crowded:
		return fmt.Sprintf("No policy that was tried cures it. %s has too little capacity: it is %s busy with no fault.", f.Service, percent(d.report.Margins[i].Busy))
	}
	return "No policy that was tried cures it. " + f.Cause
}
