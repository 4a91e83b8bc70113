package admin_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/admin"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/policy"
	"github.com/seawall-go/seawall/seawalltest"
)

const (
	dbFault = site + "/outbound/db/fault"
	closed  = "outbound: {db: {breaker: off}}\n"
	allowed = closed + "admin: {allow_faults: true}\n"
)

// A gameDay is a program that follows its policy file.
type gameDay struct {
	http.Handler
	t    *testing.T
	path string
	db   *outbound.Guard
	runs int

	mu     sync.Mutex
	events []string
}

func onGameDay(t *testing.T, file string, test func(*testing.T, *gameDay)) {
	synctest.Test(t, func(t *testing.T) {
		d := &gameDay{t: t, path: filepath.Join(t.TempDir(), "seawall.yaml")}
		d.write(file)
		set, err := policy.Load(d.path)
		if err != nil {
			t.Fatal(err)
		}
		set.Observe(func(_ context.Context, e seawall.Event) {
			if e.Pattern == "fault" {
				d.mu.Lock()
				defer d.mu.Unlock()
				d.events = append(d.events, e.State+": "+e.Err.Error())
			}
		})
		go func() { _ = set.Run(t.Context()) }()
		d.Handler, d.db = admin.Handler(admin.Config{Guards: set.Guards()}), seawalltest.Guard(t, set.Guards(), "db")
		test(t, d)
		ask(d, loopback, "DELETE", dbFault, "")
	})
}

func (d *gameDay) write(text string) {
	if err := os.WriteFile(d.path, []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

func (d *gameDay) inject(body string) {
	d.t.Helper()
	if got := ask(d, loopback, "PUT", dbFault, body); got.Code != http.StatusOK {
		d.t.Fatalf("%s got %d %s", body, got.Code, got.Body)
	}
}

func (d *gameDay) call() error {
	return d.db.Once(d.t.Context(), func(context.Context) error { d.runs++; return nil })
}

func (d *gameDay) wantEvents(want ...string) {
	d.t.Helper()
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.events, want) {
		d.t.Errorf("the events are %q", d.events)
	}
}

func TestNoFaultIsInjectedUnlessThePolicyFileAllowsIt(t *testing.T) {
	onGameDay(t, closed, func(t *testing.T, d *gameDay) {
		got := ask(d, loopback, "PUT", dbFault, `{"kind": "error"}`)
		if err := d.call(); got.Code != http.StatusForbidden || !strings.Contains(got.Body.String(), "allow_faults: true") || err != nil {
			t.Errorf("got %d %s, and the call %v", got.Code, got.Body, err)
		}
	})
	h, _ := guarding("")
	if got := ask(h, loopback, "PUT", site+"/outbound/eu%2Fdb/fault", `{"kind": "error"}`).Code; got != http.StatusForbidden {
		t.Errorf("a guard from no file gave %d", got)
	}
}

func TestOnlyAnOperatorMayInjectAFault(t *testing.T) {
	onGameDay(t, allowed, func(t *testing.T, d *gameDay) {
		for name, c := range map[string]struct{ from, url, header string }{
			"a stranger":               {stranger, dbFault, "Accept: */*"},
			"a page of another site":   {loopback, dbFault, "Sec-Fetch-Site: cross-site"},
			"a page on another port":   {loopback, dbFault, "Origin: http://localhost:3000"},
			"a page in a sandbox":      {loopback, dbFault, "Origin: null"},
			"a page with a bent name":  {loopback, "http://page.test:9901/outbound/db/fault", "Sec-Fetch-Site: same-origin"},
			"a local proxy's stranger": {loopback, dbFault, "X-Forwarded-For: 192.0.2.1"},
		} {
			for _, method := range []string{"GET", "POST", "PUT", "DELETE", "OPTIONS"} {
				if got := ask(d, c.from, method, c.url, `{"kind": "error"}`, c.header).Code; got < 400 || d.call() != nil {
					t.Errorf("%s got %d for a %s", name, got, method)
				}
			}
		}
	})
}

func TestAFaultIsShownAndExpiresByItself(t *testing.T) {
	onGameDay(t, allowed, func(t *testing.T, d *gameDay) {
		d.inject("\ufeff{\"Kind\": \"error\"}\r\n")
		time.Sleep(59 * time.Second)
		if err := d.call(); !errors.Is(err, seawalltest.ErrInjected) {
			t.Errorf("within the minute: %v", err)
		}
		if state := ask(d, loopback, "GET", site+"/state", "").Body.String(); !strings.Contains(state, `"hits": 1`) || !strings.Contains(state, `"kind": "error"`) {
			t.Errorf("the state is %s", state)
		}
		time.Sleep(2 * time.Second)
		if err := d.call(); err != nil || !strings.Contains(ask(d, loopback, "GET", site+"/state", "").Body.String(), `"faults": {}`) {
			t.Errorf("after the minute: %v", err)
		}
		d.wantEvents(`injected: an operator injected the fault "error" into 100% of the attempts`, "ended: its time is over")
	})
}

func TestEachKindOfFaultHasItsEffectAndReplacesTheLast(t *testing.T) {
	onGameDay(t, allowed, func(t *testing.T, d *gameDay) {
		for _, c := range []struct {
			body string
			want error
			runs int
			took time.Duration
		}{
			{`{"kind": "error", "delay": "1s", "for": "2s"}`, seawalltest.ErrInjected, 0, time.Second},
			{`{"kind": "delay", "delay": "3s"}`, nil, 1, 3 * time.Second},
			{`{"kind": "lost_reply"}`, seawalltest.ErrInjected, 1, 0},
			{`{"kind": "hang"}`, context.DeadlineExceeded, 0, 10 * time.Second},
			{`{"kind": "hang", "for": "4s"}`, nil, 1, 4 * time.Second},
		} {
			d.inject(c.body)
			start := time.Now()
			d.runs = 0
			if err := d.call(); !errors.Is(err, c.want) || d.runs != c.runs || time.Since(start) != c.took {
				t.Errorf("%s: %v after %v, with %d runs", c.body, err, time.Since(start), d.runs)
			}
		}
		d.inject(`{"kind": "error", "ratio": 0.25}`)
		d.runs = 0
		for range 4000 {
			_ = d.call()
		}
		if d.runs < 2750 || d.runs > 3250 { // That is nine standard deviations.
			t.Errorf("%d of 4,000 calls ran", d.runs)
		}
	})
}

func TestAFaultEndsWhenAnOperatorOrTheFileSaysSo(t *testing.T) {
	onGameDay(t, allowed, func(t *testing.T, d *gameDay) {
		const body, injected = `{"kind": "error", "for": "1h"}`, `injected: an operator injected the fault "error" into 100% of the attempts`
		d.inject(body)
		if got := ask(d, loopback, "DELETE", dbFault, "").Code; got != http.StatusOK || d.call() != nil {
			t.Errorf("the removal got %d", got)
		}
		d.inject(body)
		d.write(allowed + "shutdown: {drain: 1s}\n")
		if time.Sleep(5 * time.Second); d.call() == nil {
			t.Error("an edit of something else ended the fault")
		}
		d.write(closed)
		if time.Sleep(5 * time.Second); d.call() != nil || ask(d, loopback, "PUT", dbFault, body).Code != http.StatusForbidden {
			t.Error("faults outlived their key")
		}
		d.wantEvents(injected, "ended: an operator removed it", injected, "ended: the policy file no longer allows faults")
	})
}

func TestAWrongFaultIsExplainedAndChangesNothing(t *testing.T) {
	onGameDay(t, allowed, func(t *testing.T, d *gameDay) {
		for body, want := range map[string]string{
			``:                                  "is not a fault",
			`null`:                              "choose one of",
			`{"kind": "eror"}`:                  "choose one of",
			`{"kind": "error", "raito": 0.1}`:   `"raito"`,
			`{"kind": "error", "ratio": 0}`:     "ratio: 0",
			`{"kind": "error", "ratio": 50}`:    "ratio: 50",
			`{"kind": "error", "for": "61m"}`:   "up to 1h",
			`{"kind": "error", "for": "0s"}`:    "above zero",
			`{"kind": "error", "for": "5"}`:     "such as 5m",
			`{"kind": "delay"}`:                 "such as 200ms",
			`{"kind": "error", "delay": "-1s"}`: "such as 200ms",
			`{"kind": "error"} {"ratio": 0.1}`:  "more after",
			strings.Repeat(" ", 2000):           "larger than 1024",
		} {
			if got := ask(d, loopback, "PUT", dbFault, body); got.Code != http.StatusBadRequest || !strings.Contains(got.Body.String(), want) || d.call() != nil {
				t.Errorf("%.40s got %d %s", body, got.Code, got.Body)
			}
		}
	})
}
