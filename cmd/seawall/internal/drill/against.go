package drill

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/seawall-go/seawall/internal/sim/result"
)

const (
	// comparingShare is the time of a comparison, as a share of that of a drill.
	comparingShare = 0.5
	// leastChange is the difference in success that a comparison reports.
	leastChange = 0.05
)

// A Comparison says what changed since an older policy file, under the same faults and seeds.
type Comparison struct {
	// Policy is the path of the older file.
	Policy string `json:"policy"`
	// Faults is how many both were run against.
	Faults int `json:"faults"`
	// Better and Worse have the findings first, and then the largest changes of success.
	Better []Change `json:"better"`
	Worse  []Change `json:"worse"`
	// Unchanged has the ids of the findings that both have.
	Unchanged []string `json:"unchanged"`
}

// A Change is a finding that only one of two policy files has, or a fault under which their success differs.
type Change struct {
	// ID is that of the finding, or empty.
	ID string `json:"id,omitempty"`
	// Fault is nil if it takes none.
	Fault *Fault `json:"fault,omitempty"`
	Text  string `json:"text"`
}

// compare runs the faults that were tried on sys again, under the older policies.
func (d *drill) compare(ctx context.Context, r *Report, sys *system, now survey) (*Comparison, error) {
	step := d.stage(comparingShare, float64(len(now.outcomes)), "Comparing with the older policies")
	s := steady(d.Against)
	s.Load = slices.Clone(sys.Load)
	for i, l := range sys.waitingLoads() {
		if s.Outbound[l.Outbound].DryRun {
			s.Load[i] = l
		}
	}
	old, err := d.watch(ctx, &s)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Policy: d.Against.Policy, Better: []Change{}, Worse: []Change{}, Unchanged: []string{}}
	var before []Change
	var outcomes []outcome
	problem := old.healthProblem()
	if problem != nil {
		before = []Change{{ID: findingID(Unhealthy, problem.service)}}
	} else if r.Healthy {
		if before, outcomes, err = d.part(math.Inf(1)).findingsOf(ctx, old, faultsOf(now.outcomes), step); err != nil {
			return nil, err
		}
	}
	for _, was := range before {
		if was.Text = fmt.Sprintf("The finding %s is gone.", was.ID); slices.Contains(r.ids(), was.ID) {
			c.Unchanged = append(c.Unchanged, was.ID)
		} else if r.Healthy {
			c.Better = append(c.Better, was)
		}
	}
	for _, f := range r.Findings {
		if problem == nil && !slices.Contains(c.Unchanged, f.ID) { // Of an unhealthy system nothing more is known.
			c.Worse = append(c.Worse, Change{f.ID, f.Fault, fmt.Sprintf("The finding %s is new.", f.ID)})
		}
	}
	c.Faults = len(outcomes)
	c.addSuccess(append(differences(outcomes, now.outcomes), difference{nil, old.baseline.Counts, sys.baseline.Counts}))
	return c, nil
}

// findingsOf returns those that some faults show, by the rules of a drill.
func (d *drill) findingsOf(ctx context.Context, sys *system, faults []Fault, step func(float64)) (found []Change, outcomes []outcome, err error) {
	small := sys
	if d.divisor > 1 {
		if small, err = d.watch(ctx, miniature(sys.Scenario, d.divisor)); err != nil {
			return nil, nil, err
		}
	}
	if outcomes, err = d.search(ctx, small, faults, func(Fault) { step(1) }); err != nil {
		return nil, nil, err
	}
	candidates := small.merge(outcomes)
	symptoms, err := each(ctx, candidates, func(ctx context.Context, l candidate) (*symptom, error) {
		h, err := d.firstConfirmed(ctx, small, l)
		if h != nil && d.divisor > 1 {
			return d.enlarge(ctx, sys, h, l)
		}
		return h, err
	})
	for i, h := range symptoms {
		if h != nil {
			found = append(found, Change{ID: candidates[i].id(), Fault: &h.trial.fault})
		}
	}
	return found, outcomes, err
}

// A difference is what one fault, or none, did before and does now.
type difference struct {
	fault       *Fault
	before, now result.Counts
}

func (x difference) gain() float64 { return x.now.Success() - x.before.Success() }

func differences(before, now []outcome) (all []difference) {
	for _, was := range before {
		is := now[slices.IndexFunc(now, func(o outcome) bool { return o.fault == was.fault })]
		all = append(all, difference{&is.fault, was.counts, is.counts})
	}
	return all
}

// addSuccess adds the largest gain and the largest loss for each kind of fault on each target.
func (c *Comparison) addSuccess(all []difference) {
	all = keep(all, func(x difference) bool {
		return math.Abs(x.gain()) >= max(leastChange, 2*minSample/float64(x.now.Offered))
	})
	slices.SortStableFunc(all, func(a, b difference) int { return cmp.Compare(math.Abs(b.gain()), math.Abs(a.gain())) })
	for _, x := range all {
		changes, with := &c.Better, "no fault"
		if x.gain() < 0 {
			changes = &c.Worse
		}
		if x.fault != nil {
			with = x.fault.String()
		}
		if !slices.ContainsFunc(*changes, func(other Change) bool {
			return other.ID == "" && other.Fault != nil && x.fault != nil && other.Fault.like(*x.fault)
		}) {
			*changes = append(*changes, Change{Fault: x.fault, Text: fmt.Sprintf("With %s, success went from %s to %s.", with, percent(x.before.Success()), percent(x.now.Success()))})
		}
	}
}
