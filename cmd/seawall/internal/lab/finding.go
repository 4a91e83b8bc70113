package lab

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/seawall-go/seawall/cmd/seawall/internal/drill"
	"github.com/seawall-go/seawall/cmd/seawall/internal/report"
	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// drilled is a drill's report, with its findings marked on the system.
type drilled struct {
	*drill.Report
	Findings []finding
	// Diagram is nil if the system is too large to draw.
	Diagram *diagram
}

type finding struct {
	drill.Finding
	Number int
	// Cured is the user's text with the cure written into it.
	Cured string
}

// drillPasted drills the scenario without its variants.
func (l *Lab) drillPasted(r *http.Request) (string, any, error) {
	p, err := readPasted(r)
	if err != nil {
		return "", nil, err
	}
	base := p.scenarios[0]
	if requests := drill.Requests(base); requests > mostRequests {
		return "", nil, tooMany(requests)
	}
	progress, end := l.progress.track(r)
	defer end()
	options := drill.Options{Seed: p.seed, Progress: progress}
	for _, variant := range p.scenarios[1:] {
		options.Others = append(options.Others, variant.Label())
	}
	found, err := drill.Run(r.Context(), base, options)
	if err != nil && r.Context().Err() == nil { // A sound file may hold no system that can be drilled.
		err = refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	if err != nil {
		return "", nil, err
	}
	d := &drilled{Report: found, Diagram: newDiagram(base, 1)}
	for i, f := range found.Findings {
		var cured []byte
		if f.Cure != nil {
			if cured, err = document.Merge[scenario.File](p.source, []byte(f.Cure.Settings)); err != nil {
				return "", nil, err
			}
		}
		d.Findings = append(d.Findings, finding{f, i + 1, string(cured)})
	}
	if d.Diagram != nil {
		d.mark()
	}
	return "drilled", d, nil
}

// mark shows each service's margin, and the numbers of the findings at it.
func (d *drilled) mark() {
	for _, b := range d.Diagram.Boxes {
		b.Look = look{State: "idle"}
	}
	for _, m := range d.Margins {
		if b := d.Diagram.services[m.Service]; b != nil {
			used := fmt.Sprintf("%.0f%%", 100*m.Busy)
			if m.Busy < 0.01 {
				used = "<1%"
			}
			b.Look = look{"well", fmt.Sprintf("%g/s · %s of %s", m.Load, used, m.Limit)}
		}
	}
	numbers := map[*box][]string{}
	for _, f := range d.Findings {
		for b, state := range d.Diagram.involved(f.Finding) {
			numbers[b] = append(numbers[b], strconv.Itoa(f.Number))
			b.Look, b.Mark = worse(b.Look, look{state, b.Look.Caption}), report.Clip("see "+strings.Join(numbers[b], ", "), 11)
		}
	}
}

// involved returns the box of the finding's service as failing, and those of its faults as strained.
func (d *diagram) involved(f drill.Finding) map[*box]string {
	boxes := map[*box]string{}
	for fault := f.Fault; fault != nil; fault = fault.With {
		if fault.Kind == "surge" {
			boxes[d.clients[fault.Target]] = "strained"
		} else {
			boxes[d.target(fault.Target)] = "strained"
		}
	}
	boxes[d.target(f.Service)] = "failing"
	delete(boxes, nil) // A finding may name no service.
	return boxes
}

// target returns the box of a service or of the store, or nil.
func (d *diagram) target(name string) *box {
	if d.store != nil && name == d.store.Name {
		return d.store
	}
	return d.services[name]
}

// showFinding marks the service of a finding, and starts where its expectation is judged.
func (f *film) showFinding(s *scenario.Scenario, service string) {
	for _, d := range f.Diagrams {
		if b := d.target(service); b != nil {
			b.Mark = "finding"
		}
	}
	if len(s.Expect) > 0 && s.Expect[0].From > 0 {
		e := s.Expect[0]
		f.Start = int((e.From + s.End(e.From, max(e.To-e.From, 0))).Seconds() / 2)
	}
}
