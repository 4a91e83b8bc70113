package drill

import (
	"context"
	"slices"

	"github.com/seawall-go/seawall/internal/document"
)

// mostHarsher is how many of a lead's harshest faults a cure must withstand too. A
// cure that only raises the threshold a little is none.
const mostHarsher = 12

// cure returns the first cure that holds, or nil, and the names of those that did not.
func (d *drill) cure(ctx context.Context, h *harm, l lead) (cure *Cure, failed []string, err error) {
	failed = []string{}
	harsher := l.harshest()
	harsher = slices.DeleteFunc(harsher[:min(len(harsher), mostHarsher)], func(f Fault) bool { return f == h.trial.fault })
	var tried []string
	for _, remedies := range prescriptions[h.kind] {
		p := newPatch(h)
		for _, remedy := range remedies {
			remedy(p)
		}
		settings, err := document.Marshal(p.changes)
		if err != nil {
			return nil, nil, err
		}
		if len(p.names) == 0 || slices.Contains(tried, string(settings)) {
			continue
		}
		tried = append(tried, string(settings))
		cure := &Cure{Text: list(p.names), Settings: string(settings), Faults: 1 + len(harsher)}
		if holds, err := d.holds(ctx, h, cure, harsher); holds || err != nil {
			return cure, failed, err
		}
		failed = append(failed, cure.Text)
	}
	return nil, failed, nil
}

// holds reports whether a cure ends the harm under every seed, withstands the
// harsher faults, and costs nothing with no fault. What it runs is the cure's text.
func (d *drill) holds(ctx context.Context, h *harm, cure *Cure, harsher []Fault) (bool, error) {
	sys := h.trial.sys
	s := *sys.Scenario
	settings, err := document.Parse("cure", []byte(cure.Settings))
	if err != nil {
		return false, err
	}
	if err := settings.Decode(&s).Err(); err != nil {
		return false, err
	}
	if s.Check() != nil { // It does not go with the settings that are there.
		return false, nil
	}
	cured, err := d.watch(ctx, &s)
	if err != nil || cured.ailment() != nil {
		return false, err
	}
	for name, client := range sys.calm.Clients {
		if inFull(cured.calm.Clients[name].Counts) < inFull(client.Counts)-0.01 {
			return false, nil
		}
	}
	cured.calm = sys.calm // It is held to the same standard.

	type test struct {
		fault Fault
		seed  uint64
	}
	var tests []test
	for _, f := range harsher {
		tests = append(tests, test{f, d.Seed})
	}
	for _, seed := range d.seeds() {
		tests = append(tests, test{h.trial.fault, seed})
	}
	// The batches are of a fixed size, so that the count of runs does not follow the cores.
	for batch := range slices.Chunk(tests, 4) {
		harmed, err := each(ctx, batch, func(ctx context.Context, t test) (bool, error) {
			left, err := d.judge(ctx, cured, h.kind, t.fault, t.seed)
			return left != nil, err
		})
		if err != nil || slices.Contains(harmed, true) {
			return false, err
		}
	}
	return true, nil
}
