package sqlcall_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

var aKey = idempotency.Request{Key: "k", Scope: "ann", Fingerprint: "a rope"}

// place makes an order whose result is receipt.
func (r *rig) place(key idempotency.Request, receipt any) (any, error) {
	return r.keyed(r.Context(), key, func(_ context.Context, exec exec) (any, error) { return receipt, exec(insert) })
}

func (r *rig) gets(key idempotency.Request, receipt, want string) {
	r.Helper()
	if got, err := r.place(key, receipt); got != want || err != nil {
		r.Errorf("%+v got %v and %v, want %s", key, got, err, want)
	}
}

func (r *rig) refused(key idempotency.Request, want error) {
	r.Helper()
	if got, err := r.place(key, "refused"); got != nil || !errors.Is(err, want) {
		r.Errorf("%+v got %v and %v, want %v", key, got, err, want)
	}
}

func TestAKeyBelongsToOneRequestOfOneScope(t *testing.T) {
	both(t, setup{guard: touchy(), pgBouncer: true}, func(r *rig) {
		r.gets(aKey, "first", "first")
		r.gets(aKey, "second", "first")
		r.refused(idempotency.Request{Key: "k", Scope: "ann", Fingerprint: "a buoy"}, idempotency.ErrReused)
		r.refused(idempotency.Request{Key: "a\x00"}, idempotency.ErrBadKey)
		r.orders(1)
		r.gets(idempotency.Request{Key: "k", Scope: "bob'; --"}, "bob's", "bob's")
		r.gets(idempotency.Request{}, "no key", "no key")
		r.gets(idempotency.Request{}, "again", "again")
		r.orders(4)
		r.blamesNobody()
	})
}

func TestTheRecordAndTheEffectCommitTogetherOrNotAtAll(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		for fate, want := range map[postgrestest.Fate]string{postgrestest.LoseRequest: "second", postgrestest.LoseReply: "first"} {
			key := idempotency.Request{Key: want}
			r.relay.Next("commit", fate)
			r.unknown(errorOf(r.place(key, "first")))
			r.eventually("the server has let go", func() bool { return r.direct.Count(r, lockedKeys) == 0 })
			r.gets(key, "second", want)
		}
		r.orders(2)
	})
}

const lockedKeys = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()"

func TestAnErrorOrAResultThatCannotBeKeptLeavesNothing(t *testing.T) {
	both(t, setup{guard: touchy()}, func(r *rig) {
		_, err := r.keyed(r.Context(), aKey, func(_ context.Context, exec exec) (any, error) {
			return "lost", errors.Join(exec(insert), seawall.Permanent(errOwn))
		})
		if !errors.Is(err, errOwn) {
			r.Errorf("got %v", err)
		}
		for _, result := range []any{make(chan int), strings.Repeat("a", 1<<20)} {
			if _, err := r.place(aKey, result); !strings.Contains(fmt.Sprint(err), "cannot be kept") || !seawall.NeverRan(err) {
				r.Errorf("got %v", err)
			}
		}
		r.gets(aKey, "at last", "at last")
		r.orders(1)
		r.blamesNobody()
	})
}

func TestARepeatOfWorkInFlightIsToldSoAndOtherKeysDoNotConflictWithIt(t *testing.T) {
	config := touchy()
	config.Quota = &outbound.QuotaConfig{MaxWait: time.Millisecond} // The repeat's wait must hold no other call back.
	both(t, setup{guard: config}, func(r *rig) {
		r.succeeds(errorOf(r.keyed(r.Context(), aKey, func(_ context.Context, exec exec) (any, error) {
			r.refused(aKey, idempotency.ErrInFlight)
			r.gets(idempotency.Request{Key: "other"}, "other", "other")
			return "first", exec(insert)
		})))
		if r.orders(2); r.retries() != 0 {
			r.Errorf("there were %d reruns", r.retries())
		}
		r.blamesNobody()
	})
}

func TestRacingRepeatsMakeOneOrderForEachKey(t *testing.T) {
	both(t, setup{guard: touchy()}, func(r *rig) {
		var got [8][25]any
		inParallel(len(got), func(caller int) {
			for i := range got[caller] {
				err := idempotency.ErrInFlight
				for errors.Is(err, idempotency.ErrInFlight) {
					got[caller][i], err = r.place(idempotency.Request{Key: fmt.Sprint(i)}, fmt.Sprint(caller))
				}
				r.succeeds(err)
			}
		})
		for _, results := range got {
			if results != got[0] {
				r.Errorf("one caller got %v, and another %v", results, got[0])
			}
		}
		r.orders(25)
	})
}

func TestAnExpiredKeyRunsAgainAndExpiredRowsAreRemoved(t *testing.T) {
	both(t, setup{keyTTL: time.Hour}, func(r *rig) {
		r.gets(aKey, "first", "first")
		if minutes := r.direct.Count(r, "SELECT ceil(extract(epoch FROM expires - now()) / 600)::int * 10 FROM seawall_keys"); minutes != 60 {
			r.Errorf("it is kept for %d minutes", minutes)
		}
		r.direct.Exec(r, "UPDATE seawall_keys SET expires = now(); INSERT INTO seawall_keys SELECT n, 'a', now() FROM generate_series(1, 500) n")
		for range 100 {
			r.gets(aKey, "second", "second")
		}
		if r.orders(2); r.direct.Count(r, "SELECT count(*) FROM seawall_keys") != 1 {
			r.Error("expired rows are left")
		}
	})
}

func TestARecordOfThisFormatAlwaysReplaysAndADamagedOneNeverRunsAgain(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		r.gets(idempotency.Request{Key: "makes the table"}, "", "")
		r.direct.Exec(r, `INSERT INTO seawall_keys VALUES ('seawall:tx:6233531ba33735534f2564ec7b599549', '\x01dae33e7468e3762e833ca2b5f6d84aca'::bytea || '"stored"'::bytea, 'infinity')`)
		r.gets(aKey, "new", "stored")
		for _, damage := range []string{"value || '}'::bytea", "set_byte(value, 0, 2)", "'a'"} {
			r.direct.Exec(r, "UPDATE seawall_keys SET value = "+damage)
			r.refused(aKey, idempotency.ErrUnreadable)
		}
		r.orders(1)
	})
}

func TestOverHTTPARepeatGetsItsAnswerAfterALostCommitAndFromAGateThatKnowsNothing(t *testing.T) {
	both(t, setup{}, func(r *rig) {
		runs := 0
		start := func() http.Handler {
			gate := must(inbound.New(inbound.Config{Name: "api", Idempotency: &idempotency.Config{TTL: 72 * time.Hour}}))
			return seawallhttp.Handler(gate, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				ctx := req.Context()
				idempotency.AllowRerun(ctx)
				receipt, err := r.keyed(ctx, idempotency.Derive(ctx, "order"), func(_ context.Context, exec exec) (any, error) {
					runs++
					return fmt.Sprint("receipt ", runs), exec(insert)
				})
				if err != nil {
					seawallhttp.Error(w, err)
					return
				}
				fmt.Fprint(w, receipt)
			}))
		}
		expect := func(h http.Handler, body string, status int) {
			r.Helper()
			req, w := httptest.NewRequest(http.MethodPost, "/orders", strings.NewReader(body)), httptest.NewRecorder()
			req.Header.Set("Idempotency-Key", "k")
			if h.ServeHTTP(w, req); w.Code != status || status == http.StatusOK && w.Body.String() != "receipt 1" {
				r.Errorf("got %d %s, want %d", w.Code, w.Body, status)
			}
		}
		first, restarted := start(), start()
		r.relay.Next("commit", postgrestest.LoseReply)
		expect(first, "a rope", http.StatusBadGateway)
		expect(first, "a rope", http.StatusOK)
		expect(restarted, "a buoy", http.StatusUnprocessableEntity)
		expect(restarted, "a rope", http.StatusOK)
		if r.orders(1); r.direct.Count(r, "SELECT count(*) FROM seawall_keys WHERE expires > now() + '71h'") != 1 {
			r.Error("the record lasts less long than the gate's")
		}
	})
}
