package sqlcall_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawalltest"
	"github.com/seawall-go/seawall/timeout"
)

// sum reads all rows.
func (c client) sum(ctx context.Context, query string) (sum int, err error) {
	rows, err := c.query(ctx, query)
	if err != nil {
		return 0, err
	}
	for rows.reader.Next() {
		var n int
		if err := rows.reader.Scan(&n); err != nil {
			rows.close()
			return sum, err
		}
		sum += n
	}
	return sum, rows.reader.Err()
}

// verbs returns each way to send one statement.
func (c client) verbs(ctx context.Context) map[string]exec {
	return map[string]exec{
		"exec":  func(statement string) error { return c.exec(ctx, statement) },
		"row":   func(query string) error { return c.row(ctx, query, new(int)) },
		"query": func(query string) error { return errorOf(c.sum(ctx, query)) },
	}
}

func raise(code string) string { return fmt.Sprintf("DO $$ BEGIN RAISE SQLSTATE '%s'; END $$", code) }

func TestWhatEachErrorOfTheServerMeans(t *testing.T) {
	config := outbound.Config{Retry: retry.Config{Base: time.Millisecond, Budget: retry.BudgetConfig{Off: true}}}
	config.Breaker.Off = true
	both(t, setup{guard: config}, func(r *rig) {
		var inside seawall.Outcome
		r.guard.Observe(func(_ context.Context, e seawall.Event) {
			if e.Kind == seawall.Finished {
				inside = e.Outcome
			}
		})
		verbs := r.verbs(r.Context())
		verbs["tx"] = func(statement string) error {
			return r.tx(r.Context(), func(_ context.Context, exec exec) error { return exec(statement) })
		}
		const success, failure, ignored = seawall.Success, seawall.Failure, seawall.Ignored
		for _, c := range []struct {
			statement, code string
			// The outcomes for the guard, and for whatever stands outside.
			inside, outside seawall.Outcome
			retries         int
		}{
			{"INSERT INTO stock VALUES (1, 1)", "23505", success, success, 0},
			{"UPDATE stock SET count = -1", "23514", success, success, 0},
			{"SELECT 1 / 0", "22012", success, success, 0},
			{raise("P0001"), "P0001", success, success, 0},
			{"SELECT * FROM nothing", "42P01", success, failure, 0},
			{raise("55P03"), "55P03", ignored, ignored, 0},
			{raise("53100"), "53100", failure, failure, 2},
			{raise("25006"), "25006", failure, failure, 2},
		} {
			for name, verb := range verbs {
				retries := r.retries()
				err := verb(c.statement)
				sent, _ := errors.AsType[*pgconn.PgError](err)
				if sent == nil || sent.Code != c.code || inside != c.inside || seawall.OutcomeOf(err) != c.outside || r.retries()-retries != c.retries || !seawall.NeverRan(err) {
					r.Errorf("%s %q: %v after %d retries, counted as %s and then %s; never ran: %v",
						name, c.statement, err, r.retries()-retries, inside, seawall.OutcomeOf(err), seawall.NeverRan(err))
				}
			}
		}
	})
}

func TestNoRowsAndTheCallersOwnMistakesBlameNobody(t *testing.T) {
	both(t, setup{guard: touchy()}, func(r *rig) {
		reads := r.repeatable()
		if err := reads.row(r.Context(), "SELECT id FROM orders", new(int)); !errors.Is(err, sql.ErrNoRows) || seawall.OutcomeOf(err) != seawall.Success {
			r.Errorf("no rows gave %v", err)
		}
		if sum, err := reads.sum(r.Context(), "SELECT id FROM orders"); sum != 0 || err != nil {
			r.Errorf("an empty result gave %d and %v", sum, err)
		}
		if reads.row(r.Context(), "SELECT 'text'", new(int)) == nil || errorOf(reads.sum(r.Context(), "SELECT 'text'")) == nil || r.retries() != 0 {
			r.Errorf("text was scanned into a number, or tried %d more times", r.retries())
		}
		r.blamesNobody()
	})
}

func TestAStatementWhoseReplyIsLostIsRepeatedOnlyIfItIsRepeatable(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		keeper := must(idempotency.New(idempotency.Config{}))
		for name := range r.verbs(r.Context()) {
			r.relay.Next("insert", postgrestest.LoseReply)
			_, err := idempotency.Do(r.Context(), keeper, idempotency.Request{Key: name}, func(ctx context.Context) (int, error) {
				err := r.verbs(ctx)[name](insert)
				r.unknown(err)
				return 0, err
			})
			if !errors.Is(err, idempotency.ErrInDoubt) {
				r.Errorf("%s left its key with %v", name, err)
			}
		}
		r.orders(3)
		for _, verb := range r.repeatable().verbs(r.Context()) {
			r.relay.Next("insert", postgrestest.LoseReply)
			r.succeeds(verb(insert))
		}
		r.orders(3 + 6)
	})
}

func TestAllRowsAreReadUnderOneAttempt(t *testing.T) {
	both(t, setup{guard: outbound.Config{Timeout: timeout.Config{Attempt: time.Minute}}}, func(r *rig) {
		if sum, err := r.sum(r.Context(), "SELECT 1 FROM generate_series(1, 200000)"); sum != 200_000 || err != nil {
			r.Errorf("it read %d rows: %v", sum, err)
		}
		rows := must(r.query(r.Context(), "SELECT 1 FROM generate_series(1, 100)"))
		if rows.reader.Next(); r.guard.Stats().Bulkhead.InFlight != 1 {
			r.Error("open rows hold no permit")
		}
		if rows.close(); rows.reader.Next() || rows.reader.Err() != nil || r.guard.Stats().Succeeded != 2 {
			r.Errorf("after Close: %v, %+v", rows.reader.Err(), r.guard.Stats().Counts)
		}
		sum, err := r.sum(r.Context(), "SELECT 1 + 0 / (50 - n) FROM generate_series(1, 100) n")
		if sum != 49 || !strings.Contains(fmt.Sprint(err), "22012") || seawall.OutcomeOf(err) != seawall.Success {
			r.Errorf("an error among the rows gave %v after %d", err, sum)
		}
	})
}

func TestRowsThatAreCutShortSaySo(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		rows := must(r.query(ctx, "SELECT generate_series(1, 100000000)"))
		for cancel(); rows.reader.Next(); {
		}
		if err := rows.reader.Err(); !errors.Is(err, context.Canceled) {
			r.Errorf("got %v", err)
		}
		r.blamesNobody()
	})
}

func TestFiftyCallsWaitForAPoolOfTwoAndBlameNobody(t *testing.T) {
	config := touchy()
	config.Timeout.Attempt, config.Retry.Off = 100*time.Millisecond, true
	both(t, setup{guard: config, connections: 2}, func(r *rig) {
		defer r.hold()()
		defer r.hold()()
		inParallel(50, func(int) {
			if err := r.exec(r.Context(), insert); !seawall.NeverRan(err) || seawall.OutcomeOf(err) != seawall.Ignored {
				r.Errorf("got %v, which is a %s", err, seawall.OutcomeOf(err))
			}
		})
		r.blamesNobody()
	})
}

func TestAWaitForThePoolLeavesTheWorkItsWholeTimeout(t *testing.T) {
	both(t, setup{connections: 1}, func(r *rig) {
		release, released := r.hold(), make(chan time.Time, 1)
		go func() {
			for r.guard.Stats().Bulkhead.InFlight == 0 {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(20 * time.Millisecond)
			released <- time.Now()
			release()
		}()
		r.succeeds(r.tx(r.Context(), func(ctx context.Context, _ exec) error {
			if end, _ := ctx.Deadline(); end.Sub(<-released) < r.guard.Config().Timeout.Attempt {
				r.Error("the wait has used up some of the attempt timeout")
			}
			return nil
		}))
	})
}

func TestADatabaseThatHangsIsBlamed(t *testing.T) {
	config := touchy()
	config.Timeout.Attempt = 100 * time.Millisecond
	both(t, setup{guard: config, connections: 1}, func(r *rig) {
		r.relay.Frozen.Store(true)
		if err := r.exec(r.Context(), insert); !errors.Is(err, seawall.ErrOpen) || !seawall.NeverRan(err) {
			r.Errorf("got %v; never ran: %v", err, seawall.NeverRan(err))
		}
	})
}

func TestADatabaseThatBeginsToHangIsBlamedByThoseWhoWaitForItsConnections(t *testing.T) {
	both(t, setup{connections: 2}, func(r *rig) {
		r.succeeds(r.exec(r.Context(), insert))
		config := outbound.Config{Timeout: timeout.Config{Attempt: 100 * time.Millisecond}, Retry: retry.Config{Off: true}}
		r.succeeds(r.guard.Update(config))
		r.relay.Frozen.Store(true)
		for round := 0; r.guard.Stats().Breaker.Opened == 0 && round < 6; round++ {
			inParallel(20, func(int) { _ = r.exec(r.Context(), insert) })
		}
		if s := r.guard.Stats(); s.Breaker.Opened == 0 {
			r.Errorf("the breaker is closed after %+v", s.Counts)
		}
		r.relay.Cut()
	})
}

func TestAWaitForThePoolLeavesAConsumersHandlerItsWholeTimeout(t *testing.T) {
	both(t, setup{connections: 1}, func(r *rig) {
		release, handling := r.hold(), job.New(env.New(nil), r.Context(), time.Hour)
		defer handling.Cancel()
		ended := make(chan error)
		go func() { ended <- r.exec(outbound.With(handling, outbound.Request{}), insert) }()
		r.eventually("the handler's clock stops", func() bool {
			if r.guard.Stats().Sent == 0 {
				return false
			}
			_, timed := handling.Deadline()
			return !timed
		})
		release()
		r.succeeds(<-ended)
		if _, timed := handling.Deadline(); !timed {
			r.Error("the clock has not started again")
		}
	})
}

func TestInjectedFaultsAreJudgedAsRealOnesAre(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		verbs := r.verbs(r.Context())
		verbs["tx"] = func(string) error { return r.tx(r.Context(), order) }
		for _, verb := range verbs {
			seawalltest.Inject(r, r.guard, seawalltest.Fault{LoseReply: true, Times: 1})
			r.unknown(verb(insert))
			seawalltest.Inject(r, r.guard, seawalltest.Fault{Err: &pgconn.PgError{Code: "40001"}, Times: 4})
			r.succeeds(verb(insert))
		}
		r.orders(2 * len(verbs))
	})
}
