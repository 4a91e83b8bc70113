package fallback_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/fallback"
)

var errDown = errors.New("down")

type fetch = func(context.Context) (string, error)

func gives(value string) fetch { return func(context.Context) (string, error) { return value, nil } }
func fails(err error) fetch    { return func(context.Context) (string, error) { return "partial", err } }

func hangs(ctx context.Context) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func after(d time.Duration, fn fetch) fetch {
	return func(ctx context.Context) (string, error) {
		select {
		case <-time.After(d):
			return fn(ctx)
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func forbidden(t *testing.T) fallback.Alternative[string] {
	return fallback.Try("forbidden", func(context.Context) (string, error) {
		t.Error("an alternative ran that should not have")
		return "", errDown
	})
}

func newPolicy(t *testing.T) (*fallback.Policy, *[]seawall.Event) {
	t.Helper()
	p, err := fallback.New(fallback.Config{Name: "shop"})
	if err != nil {
		t.Fatal(err)
	}
	events := new([]seawall.Event)
	p.Observe(func(_ context.Context, e seawall.Event) { *events = append(*events, e) })
	return p, events
}

func wantAnswer(t *testing.T, got fallback.Answer[string], value string, source fallback.Source, cause error) {
	t.Helper()
	if got.Value != value || got.Source != source || !errors.Is(got.Cause, cause) || got.Degraded() != (cause != nil) {
		t.Errorf("got %+v, want %q from %s because of %v", got, value, source, cause)
	}
}

func TestSuccessAsksNoAlternative(t *testing.T) {
	p, events := newPolicy(t)
	a, err := fallback.Get(t.Context(), p, gives("best"), forbidden(t))
	wantAnswer(t, a, "best", fallback.FromPrimary, nil)
	if err != nil || len(*events) != 0 || p.Stats() != (fallback.Stats{Name: "shop", Fresh: 1}) {
		t.Errorf("error %v, events %v, stats %+v", err, *events, p.Stats())
	}
}

func TestFirstAlternativeToAnswerWins(t *testing.T) {
	p, events := newPolicy(t)
	a, err := fallback.Get(t.Context(), p, fails(errDown), fallback.Alternative[string]{},
		fallback.Try("replica", fails(errors.New("lagging"))), fallback.Try("archive", gives("old")), forbidden(t))
	wantAnswer(t, a, "old", "archive", errDown)
	want := seawall.Event{Kind: seawall.Degraded, Policy: "shop", State: "archive", Err: errDown}
	if err != nil || len(*events) != 1 || (*events)[0] != want || p.Stats() != (fallback.Stats{Name: "shop", Degraded: 1}) {
		t.Errorf("error %v, events %v, stats %+v", err, *events, p.Stats())
	}
}

func TestExhaustedChainKeepsEveryError(t *testing.T) {
	p, _ := newPolicy(t)
	lagging := errors.New("lagging")
	a, err := fallback.Get(t.Context(), p, fails(errDown), fallback.Try("replica", fails(lagging)))
	wantAnswer(t, a, "", fallback.FromNowhere, errDown)
	if !errors.Is(err, errDown) || !errors.Is(err, lagging) || p.Stats() != (fallback.Stats{Name: "shop", Failed: 1}) {
		t.Errorf("error %v, stats %+v", err, p.Stats())
	}
}

func TestFailuresOfEveryKindAreAnsweredWithoutASecondCall(t *testing.T) {
	p, _ := newPolicy(t)
	for _, cause := range []error{
		&seawall.Rejection{Reason: seawall.ErrFull},
		&seawall.TimeoutError{Kind: seawall.TotalTimeout},
		context.Canceled, // but not by this caller
	} {
		calls := 0
		a, _ := fallback.Get(t.Context(), p, func(context.Context) (string, error) { calls++; return "", cause }, fallback.Default("plain"))
		wantAnswer(t, a, "plain", fallback.FromDefault, cause)
		if calls != 1 {
			t.Errorf("%v: %d calls", cause, calls)
		}
	}
}

func TestPermanentErrorEndsTheChain(t *testing.T) {
	p, _ := newPolicy(t)
	no := seawall.Permanent(errors.New("no such item"))
	if _, err := fallback.Get(t.Context(), p, fails(no), fallback.Default("plain")); !errors.Is(err, no) {
		t.Errorf("from the primary: %v", err)
	}
	if _, err := fallback.Get(t.Context(), p, fails(errDown), fallback.Try("replica", fails(no)), fallback.Default("plain")); !errors.Is(err, no) {
		t.Errorf("from an alternative: %v", err)
	}
	if s := p.Stats(); s != (fallback.Stats{Name: "shop"}) {
		t.Errorf("stats %+v", s)
	}
}

func TestCancellationIsNotHidden(t *testing.T) {
	p, _ := newPolicy(t)
	for _, early := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		leave := func(context.Context) (string, error) { cancel(); return "", errDown }
		first := fails(errDown)
		if early {
			first = leave
		}
		_, err := fallback.Get(ctx, p, first, fallback.Try("replica", leave), fallback.Default("plain"))
		if !errors.Is(err, context.Canceled) || !errors.Is(err, errDown) || p.Stats() != (fallback.Stats{Name: "shop"}) {
			t.Errorf("error %v, stats %+v", err, p.Stats())
		}
	}
}

func TestAlternativesRunAfterTheCallersDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := newPolicy(t)
		ctx, cancel := context.WithTimeout(seawall.WithPriority(t.Context(), seawall.High), time.Second)
		defer cancel()
		a, _ := fallback.Get(ctx, p, hangs, fallback.Try("replica", after(50*time.Millisecond, func(ctx context.Context) (string, error) {
			return seawall.PriorityOf(ctx).String(), nil
		})))
		wantAnswer(t, a, "high", "replica", context.DeadlineExceeded)
	})
}

func TestAlternativesShareOneGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := newPolicy(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		a, _ := fallback.Get(ctx, p, hangs, fallback.Try("replica", hangs), forbidden(t), fallback.Default("plain"))
		wantAnswer(t, a, "plain", fallback.FromDefault, context.DeadlineExceeded)
		wantElapsed(t, start, 1100*time.Millisecond)
	})
}

func wantElapsed(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); got != want {
		t.Errorf("took %v, want %v", got, want)
	}
}

func TestObserverMayUpdateThePolicy(t *testing.T) {
	p, events := newPolicy(t)
	p.Observe(func(context.Context, seawall.Event) {
		if err := p.Update(fallback.Config{Grace: time.Second}); err != nil {
			t.Error(err)
		}
	})
	for range 2 {
		_, _ = fallback.Get(t.Context(), p, fails(errDown), fallback.Default("plain"))
	}
	if got := *events; len(got) != 2 || got[1].Policy != got[0].Policy {
		t.Errorf("the events are %+v", got)
	}
}

func TestWrongConfigNamesEveryField(t *testing.T) {
	_, policyErr := fallback.New(fallback.Config{Patience: -1, Grace: -1})
	_, cacheErr := fallback.NewCache[string, int](fallback.CacheConfig{MaxAge: -1, MaxKeys: -1})
	err := errors.Join(policyErr, cacheErr)
	for _, field := range []string{"Patience:", "Grace:", "MaxAge:", "MaxKeys:"} {
		if err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s is not in %v", field, err)
		}
	}
}
