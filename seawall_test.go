package seawall_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
)

var errBoom = errors.New("boom")

func TestMarksKeepTheErrorAndPassNilThrough(t *testing.T) {
	after := func(err error) error { return seawall.RetryAfter(err, time.Second) }
	for _, mark := range []func(error) error{seawall.Permanent, seawall.NotStarted, seawall.Blameless, after} {
		if err := mark(errBoom); !errors.Is(err, errBoom) || err.Error() != "boom" || mark(nil) != nil {
			t.Errorf("marked error %q, marked nil %v", err, mark(nil))
		}
	}
}

func TestOutcomeOf(t *testing.T) {
	for _, c := range []struct {
		err  error
		want seawall.Outcome
	}{
		{nil, seawall.Success},
		{fmt.Errorf("query: %w", seawall.Permanent(errBoom)), seawall.Success},
		{errBoom, seawall.Failure},
		{context.DeadlineExceeded, seawall.Failure},
		{context.Canceled, seawall.Ignored},
		{&seawall.Rejection{Reason: seawall.ErrFull}, seawall.Ignored},
	} {
		if got := seawall.OutcomeOf(c.err); got != c.want {
			t.Errorf("%v: %s, want %s", c.err, got, c.want)
		}
	}
}

func TestNeverRanNeedsEveryBranchToSaySo(t *testing.T) {
	unsent, refused := seawall.NotStarted(errBoom), &seawall.Rejection{Reason: seawall.ErrOpen}
	for _, c := range []struct {
		err  error
		want bool
	}{
		{nil, false}, {errBoom, false}, {unsent, true}, {fmt.Errorf("pay: %w", refused), true},
		{errors.Join(unsent, refused), true}, {errors.Join(unsent, errBoom), false},
	} {
		if got := seawall.NeverRan(c.err); got != c.want {
			t.Errorf("%v: %v, want %v", c.err, got, c.want)
		}
	}
}

func TestErrorsNameThePolicyAndTheCause(t *testing.T) {
	for want, err := range map[string]error{
		"seawall: payments: the circuit breaker is open; retry after 4s": &seawall.Rejection{Policy: "payments", Reason: seawall.ErrOpen, RetryAfter: 4 * time.Second},
		"seawall: the read timeout of 1s ran out":                        &seawall.TimeoutError{Kind: seawall.ReadTimeout, Limit: time.Second, Err: context.DeadlineExceeded},
		"seawall: db: the total timeout of 2s ran out: boom":             &seawall.TimeoutError{Policy: "db", Kind: seawall.TotalTimeout, Limit: 2 * time.Second, Err: errBoom},
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestPrioritiesReadBackAndStayInRange(t *testing.T) {
	for p := seawall.Low; p <= seawall.Critical; p++ {
		var got seawall.Priority
		if err := got.UnmarshalText([]byte(strings.ToUpper(p.String()))); err != nil || got != p {
			t.Errorf("%v reads back as %v, %v", p, got, err)
		}
	}
	if new(seawall.Priority).UnmarshalText([]byte("500")) == nil {
		t.Error("500 is a priority")
	}
	if got := seawall.PriorityOf(seawall.WithPriority(t.Context(), 100)); got != seawall.Critical {
		t.Errorf("100 became %v", got)
	}
}

func TestLogShowsChangesOfStateAndHidesSingleCalls(t *testing.T) {
	var out bytes.Buffer
	log := seawall.Log(slog.New(slog.NewTextHandler(&out, nil)))
	log(t.Context(), seawall.Event{Kind: seawall.Refused, Policy: "payments"})
	log(t.Context(), seawall.Event{Kind: seawall.StateChanged, Policy: "pay\nments", Pattern: "breaker", State: "open", DryRun: true})
	want := `level=WARN msg="seawall: state_changed" policy="pay\nments" pattern=breaker state=open dry_run=true` + "\n"
	if _, got, _ := strings.Cut(out.String(), " "); got != want {
		t.Errorf("logged %q", out.String())
	}
}
