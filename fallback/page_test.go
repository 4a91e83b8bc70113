package fallback_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
)

const ms = time.Millisecond

// deaf ignores its context.
func deaf(context.Context) (string, error) {
	time.Sleep(time.Hour)
	return "late", nil
}

func TestOptionalPartHasThePatienceOrTheEssentialPartsTime(t *testing.T) {
	for _, c := range []struct {
		essential, optional, want time.Duration
		source                    fallback.Source
	}{
		{10 * ms, 20 * ms, 20 * ms, fallback.FromPrimary},
		{10 * ms, 200 * ms, 100 * ms, fallback.FromNowhere},
		{300 * ms, 200 * ms, 300 * ms, fallback.FromPrimary},
		{300 * ms, 400 * ms, 300 * ms, fallback.FromNowhere},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, _ := newPolicy(t)
			var price, ideas fallback.Answer[string]
			start := time.Now()
			err := p.Gather(t.Context(),
				fallback.Essential("price", &price, after(c.essential, gives("25"))),
				fallback.Optional("ideas", &ideas, after(c.optional, gives("tea"))))
			wantElapsed(t, start, c.want)
			if err != nil || price.Value != "25" || ideas.Source != c.source {
				t.Errorf("%+v: error %v, price %+v, ideas %+v", c, err, price, ideas)
			}
		})
	}
}

func TestLateOptionalPartNeverWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, events := newPolicy(t)
		var ideas fallback.Answer[string]
		start := time.Now()
		if err := p.Gather(t.Context(), fallback.Optional("ideas", &ideas, deaf, forbidden(t), fallback.Default("tea"))); err != nil {
			t.Fatal(err)
		}
		wantElapsed(t, start, 100*ms)
		time.Sleep(2 * time.Hour)
		wantAnswer(t, ideas, "tea", fallback.FromDefault, context.DeadlineExceeded)
		if timeout, ok := errors.AsType[*seawall.TimeoutError](ideas.Cause); !ok || timeout.Kind != fallback.PatienceTimeout {
			t.Errorf("cause %v", ideas.Cause)
		}
		if len(*events) != 1 || (*events)[0].Route != "ideas" || p.Stats() != (fallback.Stats{Name: "shop", Degraded: 1}) {
			t.Errorf("events %v, stats %+v", *events, p.Stats())
		}
	})
}

// watched hangs, and sends the error that ended its context.
func watched(ended chan<- error) fetch {
	return func(ctx context.Context) (string, error) {
		_, err := hangs(ctx)
		ended <- err
		return "", err
	}
}

func TestAbandonedPartSeesADeadlineAndTriesNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := newPolicy(t)
		ended := make(chan error, 1)
		_ = p.Gather(t.Context(), fallback.Optional("ideas", nil, watched(ended), forbidden(t)))
		if err := <-ended; !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the part saw %v", err)
		}
	})
}

func TestFailedOptionalPartIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := newPolicy(t)
		no := seawall.Permanent(errors.New("opted out"))
		var ideas, ads fallback.Answer[string]
		start := time.Now()
		err := p.Gather(t.Context(),
			fallback.Optional("ideas", &ideas, fails(errDown)),
			fallback.Optional("ads", &ads, fails(no), fallback.Default("sale")))
		wantElapsed(t, start, 0)
		wantAnswer(t, ideas, "", fallback.FromNowhere, errDown)
		wantAnswer(t, ads, "", fallback.FromNowhere, no)
		if err != nil || p.Stats() != (fallback.Stats{Name: "shop", LeftOut: 2}) {
			t.Errorf("error %v, stats %+v", err, p.Stats())
		}
	})
}

func TestFailedEssentialPartCancelsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, events := newPolicy(t)
		ended := make(chan error, 2)
		var banner fallback.Answer[string]
		start := time.Now()
		err := p.Gather(t.Context(),
			fallback.Essential("price", nil, watched(ended), forbidden(t)),
			fallback.Essential("stock", nil, after(10*ms, fails(errDown))),
			fallback.Optional("ideas", nil, watched(ended)),
			fallback.Optional("banner", &banner, gives("sale")))
		wantElapsed(t, start, 10*ms)
		if !errors.Is(err, errDown) || err.Error() != "stock: down" || banner.Value != "" || len(*events) != 0 || p.Stats() != (fallback.Stats{Name: "shop", Failed: 1}) {
			t.Errorf("error %v, banner %+v, events %v, stats %+v", err, banner, *events, p.Stats())
		}
		for range 2 {
			if err := <-ended; !errors.Is(err, context.Canceled) {
				t.Errorf("a part saw %v", err)
			}
		}
	})
}

func TestPageAnswersAfterTheCallersDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := newPolicy(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var price, stock fallback.Answer[string]
		start := time.Now()
		err := p.Gather(ctx,
			fallback.Essential("price", &price, hangs, fallback.Try("replica", after(10*ms, gives("25")))),
			fallback.Essential("stock", &stock, deaf, fallback.Default("some")))
		if err != nil {
			t.Error(err)
		}
		wantElapsed(t, start, 1100*ms)
		wantAnswer(t, price, "25", "replica", context.DeadlineExceeded)
		wantAnswer(t, stock, "some", fallback.FromDefault, context.DeadlineExceeded)
		if err := p.Gather(ctx, fallback.Essential("stock", nil, deaf)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with no alternative: %v", err)
		}
		time.Sleep(2 * time.Hour)
	})
}

func TestCancelledPageReturnsAtOnce(t *testing.T) {
	for _, part := range []fallback.Part{
		fallback.Essential("price", nil, deaf, fallback.Default("25")),
		fallback.Optional("ideas", nil, deaf, fallback.Default("tea")),
	} {
		synctest.Test(t, func(t *testing.T) {
			p, _ := newPolicy(t)
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(10*ms, cancel)
			start := time.Now()
			if err := p.Gather(ctx, part); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			wantElapsed(t, start, 10*ms)
			time.Sleep(2 * time.Hour)
		})
	}
}

func TestPanicInAPartReachesTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := newPolicy(t)
		defer func() {
			if r := recover(); r != "bug" {
				t.Errorf("recovered %v", r)
			}
		}()
		_ = p.Gather(t.Context(), fallback.Essential("price", nil, hangs),
			fallback.Optional("ideas", nil, func(context.Context) (string, error) { panic("bug") }))
	})
}

func TestZeroPartIsAnError(t *testing.T) {
	p, _ := newPolicy(t)
	if err := p.Gather(t.Context(), fallback.Part{}); err == nil {
		t.Error("no error")
	}
}

func TestPageRunsInVirtualTime(t *testing.T) {
	w := virtual.New(1)
	defer w.Close()
	e := w.Env()
	var config fallback.Config
	var cacheConfig fallback.CacheConfig
	env.Attach(&config, e)
	env.Attach(&cacheConfig, e)
	p, _ := fallback.New(config)
	prices := newCache[string](t, cacheConfig)
	takes := func(d time.Duration) fetch {
		return func(ctx context.Context) (string, error) { return d.String(), e.Sleep(ctx, d) }
	}
	got := ""
	w.Go(func() {
		for _, d := range []time.Duration{10 * ms, time.Hour} {
			ctx := e.WithDeadline(context.Background(), e.Now().Add(time.Second))
			var price, ideas fallback.Answer[string]
			err := p.Gather(ctx,
				fallback.Essential("price", &price, takes(d), fallback.Try("replica", takes(d)), prices.LastGood("kettle")),
				fallback.Optional("ideas", &ideas, takes(time.Hour), fallback.Default("tea")))
			ctx.Cancel()
			got += fmt.Sprintln(time.Duration(e.Now()), err, price.Value, price.Age, ideas.Value)
		}
	})
	w.Run(env.Instant(2 * time.Second))
	if want := "100ms <nil> 10ms 0s tea\n1.2s <nil> 10ms 1.19s tea\n"; got != want || w.Busy() != 0 {
		t.Errorf("%d goroutines are left; got\n%swant\n%s", w.Busy(), got, want)
	}
}
