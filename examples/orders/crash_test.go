package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/internal/testing/redistest"
)

var orderCount = flag.Int("orders", 200, "how many orders the crash test makes")

const (
	customers = 16
	// A replica is killed after about so many orders, and Postgres after so many of those kills.
	ordersPerKill, killsPerCrash = 25, 40
)

// A replica is the service in a process of its own.
type replica struct {
	url  string
	args []string
	cmd  *exec.Cmd
}

func startReplica(t *testing.T, database, vendor string) *replica {
	address := "127.0.0.1:" + must(redistest.FreePort())
	r := &replica{url: "http://" + address, args: []string{"-listen", address, "-database", database, "-vendor", vendor, "-lease", "500ms"}}
	t.Cleanup(func() { _ = r.signal(syscall.SIGKILL) }) // It may have ended.
	r.start(t)
	return r
}

func (r *replica) start(t *testing.T) {
	r.cmd = exec.Command(os.Args[0], r.args...)
	r.cmd.Env = append(os.Environ(), asReplica+"=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	if err := r.cmd.Start(); err != nil {
		t.Error(err)
	}
}

// signal returns how the process ended.
func (r *replica) signal(s syscall.Signal) error {
	if r.cmd.Process == nil {
		return os.ErrProcessDone
	}
	_ = r.cmd.Process.Signal(s) // If it has ended, Wait says how.
	return r.cmd.Wait()
}

// kill is kill -9, and a restart.
func (r *replica) kill(t *testing.T) {
	if err := r.signal(syscall.SIGKILL); fmt.Sprint(err) != "signal: killed" {
		t.Errorf("a replica had ended by itself: %v", err)
	}
	r.start(t)
}

// flaky loses some of the vendor's replies, and fails some, both after the charge.
func flaky(w http.ResponseWriter, request int) bool {
	if request%37 == 0 {
		panic(http.ErrAbortHandler)
	}
	if request%41 == 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	return request%41 == 0
}

func declined(i int) bool { return i%20 == 0 }

func formOf(i int) string {
	card := "4242"
	if declined(i) {
		card = "0"
	}
	return fmt.Sprintf("sku=%s&country=NL&card=%s", [...]string{"anchor", "buoy", "rope"}[i%3], card)
}

// A crowd is customers who ask again until they have an answer.
type crowd struct {
	replicas [2]*replica
	client   *http.Client
	orders   *pgxpool.Pool

	answered atomic.Int64
	// midway counts the keys that lost a connection when their order had committed.
	midway atomic.Int64
}

// order returns the answer for each key.
func (c *crowd) order(t *testing.T) []answer {
	answers := make([]answer, *orderCount)
	var next atomic.Int64
	var running sync.WaitGroup
	for range customers {
		running.Go(func() {
			for i := int(next.Add(1) - 1); i < len(answers) && !t.Failed(); i = int(next.Add(1) - 1) {
				answers[i] = c.insist(t, i)
				c.answered.Add(1)
			}
		})
	}
	running.Wait()
	return answers
}

func (c *crowd) insist(t *testing.T, i int) answer {
	key, committed := fmt.Sprint("key-", i), false
	for start := time.Now(); ; time.Sleep(rand.N(100 * time.Millisecond)) {
		got := buy(c.client, c.replicas[rand.IntN(len(c.replicas))].url, key, formOf(i))
		if got.status == http.StatusCreated || got.status == http.StatusPaymentRequired {
			return got
		}
		if time.Since(start) > patience {
			t.Errorf("%s still gets %+v", key, got)
			return got
		}
		if got.status == 0 && !committed {
			_ = c.orders.QueryRow(t.Context(), "SELECT EXISTS (SELECT FROM orders WHERE reference = $1)", key).Scan(&committed) // Postgres may be down.
			if committed {
				c.midway.Add(1)
			}
		}
	}
}

// wreck kills things at random moments, until stop is closed.
func (c *crowd) wreck(t *testing.T, server *postgrestest.Server, stop <-chan struct{}) (kills, crashes int) {
	for next := int64(ordersPerKill); ; {
		select {
		case <-stop:
			return kills, crashes
		case <-time.After(rand.N(20 * time.Millisecond)):
		}
		if c.answered.Load() < next {
			continue
		}
		next += 1 + rand.Int64N(2*ordersPerKill)
		c.replicas[rand.IntN(len(c.replicas))].kill(t)
		if kills++; kills%killsPerCrash == 2 {
			if crashes++; server.Restart() != nil {
				t.Error("Postgres did not start again")
			}
		}
	}
}

func TestEachKeyHasOneOrderChargeAndShipmentWhateverIsKilled(t *testing.T) {
	t.Parallel()
	server, bank := postgrestest.New(t), newBank(t, flaky)
	db := server.NewDatabase(t)
	db.Exec(t, schema+"CREATE INDEX ON orders (reference)")
	stock := db.Count(t, "SELECT sum(stock) FROM products")
	c := &crowd{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: customers}}, orders: must(pgxpool.New(t.Context(), db.URL()))}
	defer c.orders.Close()
	for i := range c.replicas {
		c.replicas[i] = startReplica(t, db.URL(), bank.url)
	}

	var kills, crashes int
	var wrecking sync.WaitGroup
	stop := make(chan struct{})
	wrecking.Go(func() { kills, crashes = c.wreck(t, server, stop) })
	answers := c.order(t)
	close(stop)
	wrecking.Wait()
	midway := c.midway.Load()
	if t.Logf("%d orders, %d kills, %d crashes of Postgres; %d keys lost a connection after their order had committed", len(answers), kills, crashes, midway); midway == 0 {
		t.Error("the kills came at no telling moment")
	}

	paid := 0
	for i, again := range c.order(t) {
		var o order
		err := json.Unmarshal([]byte(again.body), &o)
		want := ""
		if !declined(i) {
			paid, want = paid+1, fmt.Sprintf("%d for order %d", o.Price, o.ID)
		}
		if err != nil || again != answers[i] || o.Reference != fmt.Sprint("key-", i) || o.Charge != want {
			t.Fatalf("key-%d got %+v, and then %+v", i, answers[i], again)
		}
	}
	eventually(t, "all is shipped", func() bool { return db.Count(t, "SELECT count(*) FROM outbox WHERE error IS NULL") == 0 })
	if charges, _ := bank.count(); charges != paid {
		t.Errorf("the vendor made %d charges, want %d", charges, paid)
	}
	expectCount(t, db, "SELECT count(*) FROM orders", len(answers))
	expectCount(t, db, "SELECT count(DISTINCT reference) FROM orders WHERE charge IS NOT NULL", len(answers))
	expectCount(t, db, "SELECT count(*) FROM shipments", paid)
	expectCount(t, db, "SELECT count(DISTINCT id) FROM shipments JOIN orders ON id = order_id WHERE charge <> ''", paid)
	expectCount(t, db, "SELECT sum(stock) FROM products", stock-paid)

	c.client.CloseIdleConnections()
	for _, r := range c.replicas {
		eventually(t, "it listens", func() bool { return read(c.client.Get(r.url+"/prices/rope")).status != 0 })
		if err := r.signal(syscall.SIGTERM); err != nil {
			t.Errorf("a replica drained with %v", err)
		}
	}
}
