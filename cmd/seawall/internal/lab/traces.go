package lab

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/learn"
	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
)

// learned is the system of some trace files.
type learned struct {
	*learn.Report
	Source string
	// Diagram is nil if the system is too large to draw.
	Diagram *diagram
}

// takeTraces lets files take as long to arrive as a run may take. They are read as
// they come and never held, so the limits of a recording are the only ones on their size.
func takeTraces(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(longestRun)) // Without that, the server's own holds.
		next.ServeHTTP(w, r)
	})
}

func (l *Lab) learnDropped(r *http.Request) (string, any, error) {
	seed, err := parseSeed(r.URL.Query())
	if err != nil {
		return "", nil, err
	}
	progress, end := l.progress.track(r)
	defer end()
	const reading = 0.7
	recording := spans.Recording{Progress: func(done float64, doing string) { progress(reading*done, doing) }}
	defer recording.Close()
	if err := readDropped(r, &recording); err != nil {
		_, _ = io.Copy(io.Discard, r.Body) // A browser shows no answer that comes before it has sent everything.
		return "", nil, err
	}
	report, err := learn.Run(r.Context(), &recording, learn.Options{
		Seed: seed, Progress: func(done float64, doing string) { progress(reading+(1-reading)*done, doing) },
	})
	if err != nil {
		return "", nil, err
	}
	view := learned{report, string(report.Text), newDiagram(report.Scenario, 1)}
	if view.Diagram != nil {
		view.markLimits()
	}
	return "learned", view, nil
}

// markLimits shows the busiest limit of each service, and which service fills first.
func (v learned) markLimits() {
	for _, b := range v.Diagram.Boxes {
		b.Look = look{State: "idle"}
	}
	for _, b := range v.Diagram.services {
		b.Look.Caption = "no limit seen"
	}
	for _, limit := range slices.Backward(v.Limits) {
		if b := v.Diagram.services[limit.Service]; b != nil {
			b.Look = look{"well", fmt.Sprintf("%.0f%% busy", 100*limit.Busy)}
			if v.Capacity != nil && v.Capacity.Service == limit.Service {
				b.Look = look{"strained", b.Look.Caption + " · fills first"}
			}
		}
	}
}

func readDropped(r *http.Request, into *spans.Recording) error {
	files, err := r.MultipartReader()
	for err == nil {
		file, next := files.NextRawPart()
		if err = next; err == nil {
			err = into.Read(r.Context(), file.FileName(), file)
		}
	}
	switch {
	case r.Context().Err() != nil:
		return r.Context().Err()
	case !errors.Is(err, io.EOF) || into.Spans() == 0:
		return badInput("no system was learned: %v", err)
	}
	return nil
}
