package outbound_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// story runs a retry, a hedge and a cancelled waiter through a real guard on
// coroutines, and returns what happened when.
func story(t *testing.T, seed uint64, jitter retry.Jitter) (lines []string) {
	w := virtual.New(seed)
	defer w.Close()
	e := w.Env()
	config := outbound.Config{
		Timeout:  timeout.Config{Attempt: time.Hour},
		Retry:    retry.Config{Base: time.Minute, Jitter: jitter, Hedge: retry.HedgeConfig{After: 10 * time.Minute}},
		Bulkhead: bulkhead.Config{Limit: 2, MaxWait: time.Hour},
	}
	env.Attach(&config, e)
	g := build(t, config)
	note := func(what string, err error) {
		lines = append(lines, fmt.Sprintf("%v %s: %v", time.Duration(e.Now()), what, err))
	}
	work := func(name string) func(context.Context) error { // hangs at first, and then takes 5 minutes
		return func(ctx context.Context) error {
			n := retry.Attempt(ctx)
			err := e.Sleep(ctx, []time.Duration{100 * time.Hour, 5 * time.Minute}[n-1])
			note(fmt.Sprint(name, " attempt ", n), err)
			return err
		}
	}

	w.Go(func() {
		note("retried call", g.Do(t.Context(), work("retried")))
		leaving := e.WithDeadline(t.Context(), env.Never)
		w.At(e.Now().Add(11*time.Minute), func() { w.Go(func() { note("waiter", g.Do(leaving, work("waiter"))) }) })
		w.At(e.Now().Add(12*time.Minute), leaving.Cancel)
		_, err := hedge(t.Context(), g, nil, work("hedged"))
		note("hedged call", err)
	})
	w.Run(env.Never)
	if s := g.Stats(); w.Busy() != 0 || s.Bulkhead.InFlight+s.Bulkhead.Queued != 0 {
		t.Errorf("%d coroutines are left, %+v", w.Busy(), s.Bulkhead)
	}
	return lines
}

func TestARealGuardRunsInVirtualTime(t *testing.T) {
	want := []string{
		"1h0m0s retried attempt 1: context deadline exceeded",
		"1h6m0s retried attempt 2: <nil>",
		"1h6m0s retried call: <nil>",
		"1h18m0s waiter: context canceled",
		"1h21m0s hedged attempt 2: <nil>",
		"1h21m0s hedged call: <nil>",
		"1h21m0s hedged attempt 1: context canceled",
	}
	if got := story(t, 1, retry.NoJitter); !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestASeedReplaysARun(t *testing.T) {
	first := story(t, 1, retry.FullJitter)
	if !slices.Equal(first, story(t, 1, retry.FullJitter)) || slices.Equal(first, story(t, 2, retry.FullJitter)) {
		t.Errorf("the run does not depend on the seed alone:\n%s", strings.Join(first, "\n"))
	}
}
