package drill

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A lead is a weakness that has been seen under one seed.
type lead struct {
	kind    Kind
	service string
	// faults are all that showed it, the mildest first.
	faults []Fault
	// worst is the highest amplification among them.
	worst float64
}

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
					if faults = append(faults, f); len(k.tried) == 1 && sys.Services[target].Replicas > 1 {
						f.Replica = 1
						faults = append(faults, f)
					}
				}
			}
		}
	}
	milder := func(f Fault) int {
		tried := f.kind().tried
		return len(tried) - slices.Index(tried, f.Strength) + f.Replica
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Or(b.Seconds-a.Seconds, milder(a)-milder(b)) })
	return faults
}

// search tries the faults under the first seed, and returns the leads, the gravest first.
func (d *drill) search(ctx context.Context, sys *system, faults []Fault) ([]lead, error) {
	step := d.stage(0, 0.6, len(faults), "Trying faults")
	seen := make([][]lead, len(faults))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(d.Workers, runtime.GOMAXPROCS(0))) // A trial that waits for its second run holds its first.
	for i, f := range faults {
		group.Go(func() error {
			t, err := d.try(ctx, sys, f, d.Seed, glance)
			if err != nil {
				return err
			}
			collapse, err := d.lingering(ctx, t, d.Seed)
			if err != nil {
				return err
			}
			for _, h := range []*harm{collapse, t.spread(), t.amplification()} {
				if h != nil {
					seen[i] = append(seen[i], lead{h.kind, h.service, []Fault{f}, h.got})
				}
			}
			step()
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return sys.merge(slices.Concat(seen...)), nil
}

// merge makes one lead of those that are one weakness. Retries that multiply the
// load on a service do so on the way to it as well, so the deepest stands for all.
func (sys *system) merge(seen []lead) (leads []lead) {
	var amplified []string
	for _, l := range seen {
		if l.kind == Amplification && !slices.Contains(amplified, l.service) {
			amplified = append(amplified, l.service)
		}
	}
	for _, l := range seen {
		if l.kind == Amplification && slices.ContainsFunc(amplified, func(deeper string) bool { return sys.calls(l.service, deeper) }) {
			continue
		}
		if i := slices.IndexFunc(leads, func(other lead) bool { return other.kind == l.kind && other.service == l.service }); i >= 0 {
			leads[i].faults, leads[i].worst = append(leads[i].faults, l.faults...), max(leads[i].worst, l.worst)
		} else {
			leads = append(leads, l)
		}
	}
	gravity := []Kind{Collapse, Spread, Amplification}
	slices.SortFunc(leads, func(a, b lead) int {
		return cmp.Or(slices.Index(gravity, a.kind)-slices.Index(gravity, b.kind), cmp.Compare(a.service, b.service))
	})
	for _, l := range leads {
		slices.SortStableFunc(l.faults, byHarm)
	}
	return leads
}

// firstOfEach returns the faults that are the first with their key.
func firstOfEach(faults []Fault, key func(Fault) Fault) []Fault {
	seen := map[Fault]bool{}
	return slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool {
		defer func() { seen[key(f)] = true }()
		return seen[key(f)]
	})
}

// sort returns f without its strength and length, as a key.
func (f Fault) sort() Fault { return Fault{Kind: f.Kind, Target: f.Target, Replica: f.Replica} }

// elsewhere returns the lead's mildest fault on each target but that of f.
func (l lead) elsewhere(f Fault) []Fault {
	return firstOfEach(append([]Fault{f}, l.faults...), Fault.site)[1:]
}

// harshest returns the lead's harshest fault of each kind on each target, the harshest first.
func (l lead) harshest() []Fault {
	faults := slices.Clone(l.faults)
	slices.Reverse(faults)
	return firstOfEach(faults, Fault.sort)
}
