// Package drill searches for the outage that nobody thought of.
//
// A scenario answers only the question that its author asked. A drill takes the
// system and its normal load, gives every part every kind of fault in the
// simulator, and judges what follows. It shrinks each weakness to the mildest fault
// that shows it, and then looks for settings under which it is gone.
package drill

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// DefaultMaxFaults is enough for every fault on some twenty services.
const DefaultMaxFaults = 1000

// seedsUsed is how many seeds a finding and its cure must hold for.
const seedsUsed = 3

// Options say how to drill.
type Options struct {
	// Seed is the first of the seeds that are used.
	Seed uint64
	// MaxFaults bounds the search, which tries the harshest faults first. Zero
	// means DefaultMaxFaults.
	MaxFaults int
	// Effort multiplies the number of requests that the drill may simulate. Zero
	// means 1, and with +Inf nothing is left out.
	Effort float64
	// NoCures reports the findings and looks for no cure.
	NoCures bool
	// Others names the scenarios of the same file that are not drilled, for a note.
	Others []string
	// Accepted lists the findings that do not fail the drill.
	Accepted []Acceptance
	// Against, if not nil, is the same scenario under an older policy file.
	Against *scenario.Scenario
	// Workers is how many simulations may run at once. Zero means one for each core.
	Workers int
	// Progress, if not nil, is told the share that is done and what is being done,
	// by one goroutine at a time.
	Progress func(done float64, doing string)
}

// A drill is one call of Run, or a part of it that has a budget of its own.
type drill struct {
	Options
	*progress
	slots  *semaphore.Weighted // one for each simulation under way
	runs   *atomic.Int64
	budget *budget
	// divisor is how many times smaller the miniature is on which faults are tried.
	// If it is 1, they are tried on the system itself.
	divisor int
}

// An inquiry is a drill with what it has learned.
type inquiry struct {
	*drill
	report *Report
	// sys is the system, and small the one on which faults are tried.
	sys, small *system
	searched   survey
	// cases are the weaknesses of the report's findings, unless the system is unhealthy.
	cases []*weakness
}

// Run drills the system of s, whose faults and expectations it ignores. The report
// depends on s and the options alone, and not on the machine. A weakness is no error.
func Run(ctx context.Context, s *scenario.Scenario, o Options) (*Report, error) {
	q, err := run(ctx, s, o)
	if err != nil {
		return nil, err
	}
	return q.report, nil
}

func run(ctx context.Context, s *scenario.Scenario, o Options) (*inquiry, error) {
	if o.MaxFaults < 0 || o.Workers < 0 || !(o.Effort >= 0) {
		return nil, fmt.Errorf("a drill cannot have %d faults, %d workers and an effort of %v", o.MaxFaults, o.Workers, o.Effort)
	}
	if err := s.Check(); err != nil {
		return nil, err
	}
	d := &drill{
		Options: o, progress: &progress{tell: o.Progress, whole: 1}, runs: new(atomic.Int64), divisor: 1,
		slots:  semaphore.NewWeighted(int64(cmp.Or(o.Workers, runtime.GOMAXPROCS(0)))),
		budget: &budget{limit: usualBudget * cmp.Or(o.Effort, 1)},
	}
	if o.Against != nil {
		d.whole += comparingShare
	}
	d.stage(0, 1, "Checking health")(1)
	sys, notes, err := d.normalSystem(ctx, s)
	if err != nil {
		return nil, err
	}
	r := &Report{
		Title: s.Title, Variant: s.Label(), Seed: o.Seed, Load: rounded(sys.load()), Success: sys.baseline.Success(),
		Notes: notes, Findings: []Finding{}, Margins: sys.margins(), Scope: sys.scope(s.Label(), o.Others),
	}
	q := &inquiry{drill: d, report: r, sys: sys, small: sys}
	if problem := sys.healthProblem(); problem != nil {
		r.Tried.Text = []string{"No fault was tried, since the system fails without one."}
		err = d.unhealthy(ctx, r, sys, problem)
	} else {
		r.Healthy = true
		err = q.examine(ctx)
	}
	if err == nil && o.Against != nil {
		r.Against, err = d.compare(ctx, r, sys, q.searched)
	}
	if err != nil {
		return nil, err
	}
	r.Tried.Runs = int(d.runs.Load())
	r.accept(o.Accepted)
	return q, nil
}

// examine tries the faults on a healthy system, and adds what comes of them to the report.
func (q *inquiry) examine(ctx context.Context) (err error) {
	if q.small, err = q.shrunk(ctx, q.sys); err != nil {
		return err
	}
	if q.searched, err = q.part(searchBudget*q.budget.limit).survey(ctx, q.small, q.small.plan(), q.stage(0.45, 1, "Trying faults")); err != nil {
		return err
	}
	// Each of these is a chain of runs, so they share the cores best side by side.
	forRecovery := recoveryBudget * q.budget.limit
	recovering, following := q.part(forRecovery), q.part(max(q.budget.left(), 2*forRecovery)*(1-recoveryBudget))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return following.follow(ctx, q) })
	group.Go(func() (err error) {
		q.report.Recovery, err = recovering.recovery(ctx, q.small, q.searched.candidates, q.sys.load())
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	q.report.Tried = q.tried(q.sys, q.searched)
	q.report.qualifyRecovery(q.sys.grace())
	return nil
}

// follow turns the candidates that other seeds bear out into findings, and cures those.
func (d *drill) follow(ctx context.Context, q *inquiry) error {
	r, candidates := q.report, q.searched.candidates
	step := d.stage(0.15, float64(len(candidates)), "Confirming findings")
	symptoms, err := each(ctx, candidates, func(ctx context.Context, l candidate) (*symptom, error) {
		defer step(1)
		return d.shrink(ctx, q.small, l)
	})
	if err != nil {
		return err
	}
	for i, l := range candidates {
		if symptoms[i] == nil {
			r.dismiss(l, fmt.Sprintf("under seed %d, but not under all %d seeds", d.Seed, seedsUsed))
		} else {
			q.cases = append(q.cases, &weakness{candidate: l, symptom: symptoms[i]})
		}
	}
	if d.divisor > 1 {
		if q.cases, err = d.atFullSize(ctx, r, q.sys, q.cases); err != nil {
			return err
		}
	}
	r.Findings, err = each(ctx, q.cases, func(ctx context.Context, w *weakness) (Finding, error) { return d.finding(ctx, w, q) })
	if err != nil {
		return err
	}
	cures := &curer{drill: d, written: q.sys.written, small: q.small, cutShort: len(q.searched.leftOut) > 0, known: r.ids(), surveys: map[string]survey{}}
	step = d.stage(0.25, float64(len(q.cases)), "Proving cures")
	for i, w := range q.cases {
		f := &r.Findings[i]
		if f.CureSkipped = d.NoCures || f.Miniature; !f.CureSkipped {
			cures.waiting = len(q.cases) - i
			if err := cures.cure(ctx, w, f); err != nil {
				return err
			}
		}
		for i := range r.Margins {
			r.Margins[i].note(f)
		}
		step(1)
	}
	return nil
}

// dismiss notes a candidate that was not borne out.
func (r *Report) dismiss(l candidate, seen string) {
	r.Notes = append(r.Notes, fmt.Sprintf("With %v there were signs of %s %s, so that is no finding.", l.faults[0], l.id(), seen))
}

// A weakness is a candidate that was borne out, with its symptom under the mildest fault.
type weakness struct {
	candidate candidate
	*symptom
}

// probes returns up to most of the harshest faults that showed the weakness, and the mildest.
func (w *weakness) probes(most int) []Fault {
	return append(keep(w.candidate.harshest(most), func(f Fault) bool { return f != w.trial.fault }), w.trial.fault)
}

// finding returns that of a weakness, with no cure yet.
func (d *drill) finding(ctx context.Context, w *weakness, q *inquiry) (f Finding, err error) {
	f = Finding{
		ID: w.candidate.id(), Kind: w.kind, Service: w.service, Fault: &w.trial.fault, Seeds: d.seeds(), Miniature: w.trial.sys != q.sys,
		Cause: w.cause(), Also: w.candidate.besides(w.trial.fault), Failed: []string{},
	}
	if f.Text, err = d.describe(ctx, w); err != nil {
		return f, err
	}
	assumed, err := d.assumptions(ctx, q.small, w)
	if err != nil {
		return f, err
	}
	f.restOn(assumed)
	f.Scenario, err = reproduction(w.trial.scenario, w.expectation(), &f, nil)
	return f, err
}

func (d *drill) seeds() []uint64 {
	seeds := make([]uint64, seedsUsed)
	for i := range seeds {
		seeds[i] = d.Seed + uint64(i)
	}
	return seeds
}

// each calls do for all the items at once, and keeps their order in its results.
func each[T, R any](ctx context.Context, items []T, do func(context.Context, T) (R, error)) ([]R, error) {
	group, ctx := errgroup.WithContext(ctx)
	results := make([]R, len(items))
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = do(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// keep returns a copy of items with those that are wanted.
func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}
