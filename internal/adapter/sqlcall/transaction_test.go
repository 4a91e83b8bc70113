package sqlcall_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestSixWorkersOnOneRowCommitAllOf120Transactions(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		inParallel(6, func(int) {
			for range 20 {
				r.succeeds(r.tx(r.Context(), func(_ context.Context, exec exec) error {
					if err := exec("SELECT count, pg_sleep(0.002) FROM stock WHERE id = 1"); err != nil {
						return err
					}
					return exec("UPDATE stock SET count = count - 1 WHERE id = 1")
				}))
			}
		})
		if left := r.direct.Count(r, "SELECT count FROM stock WHERE id = 1"); left != 0 || r.retries() == 0 {
			r.Errorf("%d are left after %d reruns", left, r.retries())
		}
		r.Logf("%d reruns", r.retries())
		r.blamesNobody()
	})
}

func TestRerunsUseUpNeitherTheAttemptsNorTheBudget(t *testing.T) {
	both(t, setup{guard: outbound.Config{Retry: retry.Config{Attempts: 2, Budget: retry.BudgetConfig{Floor: 1}}}}, func(r *rig) {
		steps := []string{raise("40001"), raise("40P01"), raise("40001"), raise("53100"), raise("40001"), insert}
		r.succeeds(r.tx(r.Context(), func(ctx context.Context, exec exec) error { return exec(steps[retry.Attempt(ctx)-1]) }))
		r.orders(1)
	})
}

func TestTheVictimOfADeadlockRunsAgain(t *testing.T) {
	both(t, setup{guard: touchy()}, func(r *rig) {
		var holding sync.WaitGroup
		holding.Add(2)
		inParallel(2, func(i int) {
			meet := sync.OnceFunc(func() { holding.Done(); holding.Wait() })
			r.succeeds(r.tx(r.Context(), func(_ context.Context, exec exec) error {
				err := exec("SET LOCAL deadlock_timeout = 20")
				for _, id := range []int{1 + i, 2 - i} {
					if err == nil {
						err = exec(fmt.Sprint("UPDATE stock SET count = count - 1 WHERE id = ", id))
					}
					meet()
				}
				return err
			}))
		})
		if left := r.direct.Count(r, "SELECT sum(count) FROM stock"); left != 236 || r.retries() == 0 {
			r.Errorf("%d are left after %d reruns", left, r.retries())
		}
		r.blamesNobody()
	})
}

func TestRerunsEndWithTheCallsTimeAndWithRetriesOff(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		for _, config := range []outbound.Config{{Retry: retry.Config{Off: true}}, {Timeout: timeout.Config{Total: 300 * time.Millisecond}}} {
			r.succeeds(r.guard.Update(config))
			err := r.tx(r.Context(), func(_ context.Context, exec exec) error { return exec(raise("40001")) })
			if !seawall.NeverRan(err) || config.Retry.Off && (r.retries() != 0 || seawall.OutcomeOf(err) != seawall.Ignored) {
				r.Errorf("got %v after %d reruns", err, r.retries())
			}
		}
	})
}

func TestATransactionRunsAgainAfterABreakBeforeItsCommitAndNeverAfterOneInIt(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		for _, step := range []string{"begin", "insert"} {
			r.relay.Next(step, postgrestest.LoseReply)
			r.succeeds(r.tx(r.Context(), order))
		}
		r.orders(2)
		for _, fate := range []postgrestest.Fate{postgrestest.LoseRequest, postgrestest.LoseReply} {
			r.relay.Next("commit", fate)
			r.unknown(r.repeatable().tx(r.Context(), order))
		}
		if r.orders(3); r.retries() != 2 {
			r.Errorf("there were %d retries", r.retries())
		}
	})
}

func TestACommitThatTheServerRefusesHasAKnownOutcome(t *testing.T) {
	both(t, setup{guard: touchy()}, func(r *rig) {
		r.direct.Exec(r, "ALTER TABLE orders ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED")
		r.succeeds(r.tx(r.Context(), order))
		if err := r.tx(r.Context(), order); err == nil || !seawall.NeverRan(err) || seawall.OutcomeOf(err) != seawall.Success {
			r.Errorf("got %v", err)
		}
		r.blamesNobody()
	})
}

func TestTheFunctionsOwnErrorRollsBackAndIsRetriedOnlyIfBlameless(t *testing.T) {
	both(t, setup{guard: touchy()}, func(r *rig) {
		for own, want := range map[error]int{errOwn: 1, seawall.Permanent(errOwn): 1, seawall.Blameless(errOwn): 3} {
			runs := 0
			err := r.tx(r.Context(), func(_ context.Context, exec exec) error {
				runs++
				r.succeeds(exec(insert))
				return own
			})
			if !errors.Is(err, errOwn) || runs != want || seawall.OutcomeOf(err) != seawall.OutcomeOf(own) {
				r.Errorf("got %v, which is a %s, after %d runs", err, seawall.OutcomeOf(err), runs)
			}
		}
		r.orders(0)
		r.blamesNobody()
	})
}

func TestAPanicRollsBack(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		defer func() {
			if r.orders(0); recover() != "boom" {
				r.Error("the panic did not reach the caller")
			}
		}()
		_ = r.tx(r.Context(), func(_ context.Context, exec exec) error {
			r.succeeds(exec(insert))
			panic("boom")
		})
	})
}

func TestATransactionDoesNotRepeatAChargeWhoseOutcomeIsUnknown(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		payments, charges := must(outbound.New(outbound.Config{})), 0
		err := r.tx(r.Context(), func(ctx context.Context, exec exec) error {
			_ = payments.Once(ctx, func(context.Context) error { charges++; return errOwn })
			return exec(raise("40001"))
		})
		if charges != 1 || err == nil || seawall.NeverRan(err) {
			r.Errorf("got %v after %d charges; never ran: %v", err, charges, seawall.NeverRan(err))
		}
	})
}
