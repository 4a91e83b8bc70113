package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/seawalltest"
)

const anAnchor = "sku=anchor&country=NL&card=4242"

// A store is the service in this process, with its real handlers.
type store struct {
	*service
	t    *testing.T
	db   postgrestest.Database
	bank *bank
	url  string
}

func openStore(t *testing.T, trouble func(http.ResponseWriter, int) bool) *store {
	t.Parallel()
	s := &store{t: t, db: postgrestest.NewDatabase(t), bank: newBank(t, trouble)}
	s.db.Exec(t, schema)
	s.service = newService(s.db.URL(), s.bank.url, time.Minute)
	t.Cleanup(s.close)
	server := httptest.NewServer(s.handler)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *store) expect(key, form string, status int) string {
	s.t.Helper()
	var got answer
	eventually(s.t, "the store answers in time", func() bool {
		got = buy(http.DefaultClient, s.url, key, form)
		return got.status != http.StatusServiceUnavailable && got.status != http.StatusConflict
	})
	if got.status != status {
		s.t.Errorf("%s got %+v, want %d", key, got, status)
	}
	return got.body
}

func TestAFailureAfterTheChargeIsNotReplayedAndChargesNoMore(t *testing.T) {
	s := openStore(t, nil)
	lost := seawalltest.Inject(t, s.payments, seawalltest.Fault{LoseReply: true})
	s.expect("k", anAnchor, http.StatusBadGateway)
	lost.Remove()
	lost = seawalltest.Inject(t, s.database, seawalltest.Fault{LoseReply: true})
	s.expect("k", anAnchor, http.StatusBadGateway)
	lost.Remove()

	s.db.Exec(t, "UPDATE products SET price = 1")
	check(s.prices.Invalidate(t.Context(), "anchor"))
	const want = `{"id":1,"reference":"k","sku":"anchor","country":"NL","price":4900,"charge":"4900 for order 1"}`
	got := s.expect("k", anAnchor, http.StatusCreated)
	if charges, _ := s.bank.count(); got != want || charges != 1 {
		t.Errorf("got %s after %d charges", got, charges)
	}
	expectCount(t, s.db, "SELECT count(*) FROM orders", 1)
}

func TestAnswersThatSayNoBlameNobody(t *testing.T) {
	s := openStore(t, nil)
	s.expect("declined", "sku=sextant&country=NL&card=0", http.StatusPaymentRequired)
	s.expect("garbled", "sku=%00", http.StatusBadRequest)
	s.expect("last", "sku=sextant&country=NL&card=4242", http.StatusCreated)
	for i := range 25 {
		s.expect(fmt.Sprint("late", i), "sku=sextant&country=NL&card=4242", http.StatusGone)
		s.expect(fmt.Sprint("unknown", i), "sku=oar&country=NL&card=4242", http.StatusNotFound)
	}
	if stats := s.database.Stats(); stats.Failed != 0 {
		t.Errorf("the database has %+v", stats.Counts)
	}
}

func TestPricesAreServedWhileTheDatabaseIsDown(t *testing.T) {
	s := openStore(t, nil)
	for range 2 {
		if got := read(http.Get(s.url + "/prices/rope")); got != (answer{http.StatusOK, "900"}) {
			t.Errorf("got %+v", got)
		}
		seawalltest.Inject(t, s.database, seawalltest.Fault{Err: seawalltest.ErrInjected})
	}
}

func TestAVendorThatAsksForAWaitGetsNoMoreCalls(t *testing.T) {
	s := openStore(t, func(w http.ResponseWriter, _ int) bool {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	s.expect("first", anAnchor, http.StatusBadGateway)
	for i := range 5 {
		s.expect(fmt.Sprint("k", i), anAnchor, http.StatusTooManyRequests)
	}
	if _, requests := s.bank.count(); requests != 1 {
		t.Errorf("the vendor got %d requests", requests)
	}
}

func TestAnOrderThatCannotBeShippedBecomesADeadLetterAndTheOthersShip(t *testing.T) {
	s := openStore(t, nil)
	ctx, stop := context.WithCancel(t.Context())
	drained := make(chan error, 1)
	go func() { drained <- s.shipping.Run(ctx) }()
	s.expect("poison", "sku=rope&country=Atlantis&card=4242", http.StatusCreated)
	good := 0
	eventually(t, "it is given up", func() bool {
		good++
		s.expect(fmt.Sprint("k", good), anAnchor, http.StatusCreated)
		return s.shipping.Stats().DeadLetters == 1
	})
	eventually(t, "the others ship", func() bool { return s.shipping.Stats().Done == int64(good) })
	stop()
	if err := <-drained; err != nil || s.database.Stats().Failed != 0 {
		t.Errorf("it drained with %v, and the database has %+v", err, s.database.Stats().Counts)
	}
	expectCount(t, s.db, "SELECT count(*) FROM outbox WHERE error LIKE '%Atlantis%'", 1)
	expectCount(t, s.db, "SELECT count(*) FROM shipments", good)
}
