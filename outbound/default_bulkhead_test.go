package outbound_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/timeout"
)

var answers = takes(20*ms, nil)

// warm returns a program that has made 100 calls a second for 5s.
func warm(t *testing.T, call verb, workers int) *traffic {
	p := &traffic{every: 10 * ms, call: call}
	if workers > 0 {
		p.workers = make(chan struct{}, workers)
	}
	p.send(t, 5*time.Second, answers)
	return p
}

// together starts n calls at one instant, and returns how many fail.
func together(t *testing.T, g *outbound.Guard, n int, fn func(context.Context) error) int64 {
	var calls sync.WaitGroup
	var failed atomic.Int64
	for range n {
		calls.Go(func() {
			if g.Do(inHandler(t), fn) != nil {
				failed.Add(1)
			}
		})
	}
	calls.Wait()
	return failed.Load()
}

func TestTheDefaultBulkheadLeavesAHealthyDependencyAlone(t *testing.T) {
	for name, fn := range map[string]func(context.Context) error{
		"ten times slower":       takes(200*ms, nil),
		"a new route of 5s":      everyNth(3, takes(5*time.Second, nil), answers),
		"nearly all calls of 5s": everyNth(10, answers, takes(5*time.Second, nil)),
	} {
		run(t, outbound.Config{Retry: noRetry}, func(t *testing.T, g *outbound.Guard) {
			p := warm(t, g.Do, 0)
			changed := p.send(t, 20*time.Second, fn)
			if p.requests.Wait(); changed.success() < 1 {
				t.Errorf("%s: %v succeeded", name, changed.success())
			}
		})
	}
}

func TestAHandlerThatStartsManySlowCallsAndWaitsLosesNone(t *testing.T) {
	run(t, outbound.Config{Retry: noRetry}, func(t *testing.T, g *outbound.Guard) {
		warm(t, g.Do, 0)
		if failed := together(t, g, 1000, takes(5*time.Second, nil)); failed > 0 {
			t.Errorf("%d failed", failed)
		}
	})
}

func TestTheCeilingStartsAt1024AndFollowsTheCallsThatSucceed(t *testing.T) {
	run(t, outbound.Config{Retry: noRetry}, func(t *testing.T, g *outbound.Guard) {
		if failed := together(t, g, 1100, takes(time.Second, nil)); failed != 1100-1024 {
			t.Errorf("%d failed", failed)
		}
		p := traffic{every: ms / 2, call: g.Do}
		p.send(t, 4*time.Second, takes(time.Second, nil))
		later := p.send(t, 2*time.Second, takes(time.Second, nil))
		limit := g.Stats().Bulkhead.Limit
		if p.requests.Wait(); later.success() < 1 || limit < 2000 || limit > 10_000 {
			t.Errorf("%v succeeded, under a limit of %d", later.success(), limit)
		}
	})
}

func TestAHungDependencyGetsFewCallsAndTrafficReturnsAtOnce(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		changes, p := states(g, "bulkhead"), warm(t, g.Do, 0)
		hung, reached := counted(hang)
		p.send(t, 5*time.Second, hung)
		s, sent := g.Stats().Bulkhead, reached.Load()
		p.send(t, 1200*ms, answers)
		after := p.send(t, 3*time.Second, answers)
		if p.requests.Wait(); sent > 70 || after.success() < 1 || s.Limit > s.InFlight || !strings.Contains(s.Reason, "not keeping up") {
			t.Errorf("%d of 500 calls reached it, and then %v succeeded; %+v", sent, after.success(), s)
		}
		if e := changes(); len(e) != 2 || e[0].State != "backlog" || e[0].Err == nil || e[1].State != "calm" {
			t.Errorf("events %+v", e)
		}
	})
}

func TestAnOverloadedDependencyIsKeptBusyWithCallsThatAreStillWanted(t *testing.T) {
	for _, patience := range []time.Duration{200 * ms, time.Second} {
		run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
			db := queued(5 * ms)
			p := traffic{every: 10 * ms, call: func(_ context.Context, fn func(context.Context) error) error {
				return g.Do(within(t, patience), fn)
			}}
			p.send(t, 5*time.Second, db)
			p.every = 2 * ms
			overload := p.send(t, 30*time.Second, db)
			if p.requests.Wait(); overload.succeeded.Load() < 30*200*9/10 {
				t.Errorf("with a patience of %v, %d succeeded of the 6,000 that it can do", patience, overload.succeeded.Load())
			}
		})
	}
}

func TestADependencyThatIsFarSlowerForGoodIsLearnt(t *testing.T) {
	for name, c := range map[string]struct {
		hung, learning time.Duration
		attempt, takes time.Duration
	}{
		"at once":                            {0, 2500 * ms, 0, 2 * time.Second},
		"after a hang":                       {3 * time.Second, 11 * time.Second, 0, 2 * time.Second},
		"to most of its timeout, after that": {time.Second, 15 * time.Second, 300 * ms, 250 * ms},
	} {
		run(t, outbound.Config{Timeout: timeout.Config{Attempt: c.attempt}}, func(t *testing.T, g *outbound.Guard) {
			p, slow := warm(t, g.Do, 0), takes(c.takes, nil)
			p.send(t, c.hung, hang)
			p.send(t, c.learning, slow)
			later := p.send(t, 20*time.Second, slow)
			if p.requests.Wait(); later.success() < 1 {
				t.Errorf("%s: %v succeeded; %+v", name, later.success(), g.Stats().Bulkhead)
			}
		})
	}
}

func TestOneHungReplicaTakesNeitherTheWorkersNorTheOtherReplicasCalls(t *testing.T) {
	run(t, outbound.Config{Retry: noRetry}, func(t *testing.T, g *outbound.Guard) {
		changes, p := states(g, "bulkhead"), warm(t, g.Do, 30)
		p.every += time.Nanosecond // What happens at one instant has no fixed order, so no arrival may fall on an answer.
		during := p.send(t, 30*time.Second, everyNth(4, hang, answers))
		s := g.Stats().Bulkhead
		after := p.send(t, 20*time.Second, answers)
		p.requests.Wait()
		if wait := time.Duration(during.longestWait.Load()); wait > time.Second || during.success() < 0.7 || during.cut.Load() < 500 || after.success() < 1 {
			t.Errorf("%v succeeded, %d were cut, and a request waited %v for a worker; then %v succeeded", during.success(), during.cut.Load(), wait, after.success())
		}
		if e := changes(); s.Limit >= 30 || !strings.Contains(s.Reason, "while 30 were in flight") || e[0].State != "starved" || e[len(e)-1].State != "calm" {
			t.Errorf("%+v, events %+v", s, e)
		}
	})
}

func TestNothingIsCutThatMustNotRunTwiceOrAgainstASetting(t *testing.T) {
	for name, c := range map[string]struct {
		config outbound.Config
		once   bool
	}{
		"once":                   {once: true},
		"a long attempt timeout": {config: outbound.Config{Timeout: timeout.Config{Attempt: time.Minute}}},
		"dry run":                {config: outbound.Config{DryRun: true}},
		"a setting":              {config: outbound.Config{Bulkhead: bulkhead.Config{Queue: 5}}},
		"off":                    {config: outbound.Config{Bulkhead: bulkhead.Config{Off: true}}},
	} {
		run(t, c.config, func(t *testing.T, g *outbound.Guard) {
			call := g.Do
			if c.once {
				call = g.Once
			}
			p := warm(t, call, 30)
			p.send(t, 3*time.Second, takes(4*time.Second, nil))
			if p.requests.Wait(); g.Stats().TimedOut > 0 {
				t.Errorf("%s: %+v", name, g.Stats().Counts)
			}
		})
	}
}

func TestACutSaysHowLongTheAttemptHad(t *testing.T) {
	run(t, outbound.Config{Name: "db", Retry: noRetry}, func(t *testing.T, g *outbound.Guard) {
		var cuts atomic.Int64
		p := warm(t, func(ctx context.Context, fn func(context.Context) error) error {
			began := time.Now()
			err := g.Do(ctx, fn)
			if cut, ok := errors.AsType[*seawall.TimeoutError](err); ok && cut.Kind == seawall.BulkheadTimeout {
				if cuts.Add(1); cut.Limit != time.Since(began) || cut.Policy != "db" || seawall.NeverRan(err) {
					t.Errorf("after %v: %v", time.Since(began), err)
				}
			}
			return err
		}, 30)
		p.send(t, 2*time.Second, hang)
		if p.requests.Wait(); cuts.Load() == 0 {
			t.Error("nothing was cut")
		}
	})
}

func TestAResponseThatIsBeingReadIsNeverCut(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		p := warm(t, func(ctx context.Context, read func(context.Context) error) error {
			attempt, done, err := outbound.Open(ctx, g, func(ctx context.Context) (context.Context, error) { return ctx, answers(ctx) })
			if err == nil {
				err = read(attempt)
				done(err)
			}
			return err
		}, 30)
		slow := p.send(t, 2*time.Second, takes(3*time.Second, nil))
		if p.requests.Wait(); slow.success() < 1 {
			t.Errorf("%v succeeded", slow.success())
		}
	})
}

func TestQuickCallsThatPassedWithoutTheLockAreStillWatchedWhenTheyPileUp(t *testing.T) {
	run(t, outbound.Config{Retry: noRetry}, func(t *testing.T, g *outbound.Guard) {
		p := traffic{every: 10 * ms, call: g.Do}
		p.send(t, 5*time.Second, succeed)
		hung, reached := counted(hang)
		p.send(t, 5*time.Second, hung)
		synctest.Wait()
		if p.requests.Wait(); reached.Load() > 80 {
			t.Errorf("%d of 500 calls reached it", reached.Load())
		}
	})
}

// job runs so many items on a fixed number of workers, with no deadline, and returns how many fail.
func job(t *testing.T, g *outbound.Guard, workers, items int, item func(i int64) func(context.Context) error) int64 {
	var next, failed atomic.Int64
	var running sync.WaitGroup
	for w := range workers {
		running.Go(func() {
			time.Sleep(time.Duration(w) * ms)
			for i := next.Add(1); i <= int64(items); i = next.Add(1) {
				if g.Do(t.Context(), item(i)) != nil {
					failed.Add(1)
				}
				time.Sleep(40 * ms)
			}
		})
	}
	running.Wait()
	return failed.Load()
}

func TestAJobWithAFixedNumberOfWorkersLosesNothing(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		db := queued(15 * ms)
		if failed := job(t, g, 120, 2000, func(int64) func(context.Context) error { return db }); failed > 0 {
			t.Errorf("%d items failed in a long queue", failed)
		}
	})
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		if failed := job(t, g, 24, 4000, func(i int64) func(context.Context) error {
			if 2500 < i && i < 2600 {
				return takes(time.Second+time.Duration(i*i%900)*ms, nil)
			}
			return answers
		}); failed > 0 {
			t.Errorf("%d failed among some slow items", failed)
		}
	})
}

func TestAFallInTrafficIsNotTakenForStarvationForLong(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		p := warm(t, g.Do, 0)
		p.every = 200 * ms
		mixed := everyNth(2, takes(3*time.Second, nil), answers)
		p.send(t, 10*time.Second, mixed)
		later := p.send(t, time.Minute, mixed)
		if p.requests.Wait(); later.success() < 1 || g.Stats().TimedOut > 10 {
			t.Errorf("%v succeeded; %+v", later.success(), g.Stats().Counts)
		}
	})
}

func TestCutsAreNotRetriedAndDoNotOpenTheBreaker(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		p := warm(t, g.Do, 40)
		hung := p.send(t, 2*time.Second, hang)
		if s := g.Stats(); hung.cut.Load() < 25 || s.Retry.Retried > 0 || s.Breaker.Opened > 0 {
			t.Errorf("%d were cut; %+v, %+v", hung.cut.Load(), s.Retry, s.Breaker)
		}
		p.requests.Wait()
	})
}

func TestTurningTheBulkheadOffCutsNothing(t *testing.T) {
	run(t, outbound.Config{}, func(t *testing.T, g *outbound.Guard) {
		p := warm(t, g.Do, 0)
		slow := p.send(t, time.Second, everyNth(3, takes(5*time.Second, nil), answers))
		if err := g.Update(outbound.Config{Bulkhead: bulkhead.Config{Off: true}}); err != nil {
			t.Fatal(err)
		}
		p.send(t, 5*time.Second, answers)
		if p.requests.Wait(); slow.success() < 1 {
			t.Errorf("%v succeeded", slow.success())
		}
	})
}
