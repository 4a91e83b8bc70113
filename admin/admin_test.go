package admin_test

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/admin"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
)

const (
	loopback = "127.0.0.1:4000"
	stranger = "192.0.2.1:4000"
	site     = "http://localhost:9901"
)

func ask(h http.Handler, from, method, url, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, url, strings.NewReader(body))
	r.RemoteAddr = from
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func guarding(token string) (http.Handler, *outbound.Guard) {
	guard, _ := outbound.New(outbound.Config{Name: "eu/db"})
	return admin.Handler(admin.Config{Guards: maps.All(map[string]*outbound.Guard{"eu/db": guard}), Token: token}), guard
}

const force = "/outbound/eu%2Fdb/breaker"

func TestAnyoneMayProbe(t *testing.T) {
	ready := true
	h := admin.Handler(admin.Config{Token: "sesame", Ready: func() bool { return ready }})
	if got := ask(h, stranger, "GET", "/readyz", "").Code; got != 200 {
		t.Errorf("ready gave %d", got)
	}
	ready = false
	if live, ready := ask(h, stranger, "GET", "/livez", "").Code, ask(h, stranger, "GET", "/readyz", "").Code; live != 200 || ready != 503 {
		t.Errorf("while stopping, liveness gave %d and readiness %d", live, ready)
	}
}

func TestOnlyOperatorsMaySeeOrSteer(t *testing.T) {
	for name, c := range map[string]struct {
		token, from, site, header string
		want                      int
	}{
		"on loopback":               {"", loopback, site, "Accept: */*", 200},
		"on IPv6 loopback":          {"", "[::1]:4000", "http://[::1]:9901", "Accept: */*", 200},
		"from afar":                 {"", stranger, site, "Authorization: Bearer ", 403},
		"through a local proxy":     {"", loopback, site, "X-Forwarded-For: 192.0.2.1", 403},
		"by a name bent to here":    {"", loopback, "http://page.test:9901", "Sec-Fetch-Site: same-origin", 403},
		"with the token":            {"sesame", stranger, "http://node.test", "Authorization: bearer sesame", 200},
		"with part of the token":    {"sesame", stranger, site, "Authorization: Bearer sesam", 401},
		"on loopback with no token": {"sesame", loopback, site, "Accept: */*", 401},
	} {
		h, guard := guarding(c.token)
		see, steer := ask(h, c.from, "GET", c.site+"/state", "", c.header).Code, ask(h, c.from, "PUT", c.site+force, "open", c.header).Code
		if forced := guard.Stats().Breaker.Forced; see != c.want || steer != c.want || forced != (c.want == 200) {
			t.Errorf("%s: got %d and %d, forced %v; want %d", name, see, steer, forced, c.want)
		}
	}
}

func TestAPageOfAnotherOriginCannotSteer(t *testing.T) {
	h, guard := guarding("")
	for _, header := range []string{"Origin: http://page.test", "Origin: http://localhost:3000", "Origin: null", "Sec-Fetch-Site: same-site"} {
		for _, method := range []string{"GET", "POST", "PUT", "OPTIONS"} {
			if got := ask(h, loopback, method, site+force, "open", header).Code; got < 400 || guard.Stats().Breaker.Forced {
				t.Errorf("%s with %s got %d", method, header, got)
			}
		}
	}
}

func TestABreakerIsForcedAndLetGo(t *testing.T) {
	h, guard := guarding("")
	for _, step := range []struct {
		body   string
		status int
		state  breaker.State
		forced bool
	}{
		{"open\n", 200, breaker.Open, true}, {"", 400, breaker.Open, true}, {"half_open", 400, breaker.Open, true},
		{"closed", 200, breaker.Closed, true}, {"auto", 200, breaker.Closed, false},
	} {
		status := ask(h, loopback, "PUT", site+force, step.body).Code
		if s := guard.Stats().Breaker; status != step.status || s.State != step.state || s.Forced != step.forced {
			t.Errorf("%q gave %d and %+v", step.body, status, s)
		}
	}
	if got := ask(h, loopback, "PUT", site+"/outbound/other/breaker", "open").Code; got != 404 {
		t.Errorf("an unknown guard gave %d", got)
	}
}

func TestTheStateIsSpeltAsAPolicyFileIs(t *testing.T) {
	gate, _ := inbound.New(inbound.Config{})
	guard, _ := outbound.New(outbound.Config{})
	config := admin.Config{
		Gates:  maps.All(map[string]*inbound.Gate{"Api": gate}),
		Guards: maps.All(map[string]*outbound.Guard{"db": guard}),
	}
	*hidden.Of(&config) = func() map[string]any { return map[string]any{"more": []error{errors.New("lost"), nil}} }
	h := admin.Handler(config)
	var state struct {
		Inbound, Outbound map[string]map[string]any
		More              []any
	}
	body := ask(h, loopback, "GET", site+"/state", "").Body.Bytes()
	if err := json.Unmarshal(body, &state); err != nil {
		t.Fatal(err)
	}
	if state.Outbound["db"]["attempt_timeout"] != "10s" || state.Inbound["Api"]["timed_out"] != 0.0 || state.More[0] != "lost" || state.More[1] != nil {
		t.Errorf("%s", body)
	}
}

func TestMetricsAreForOperatorsAndOnlyIfGiven(t *testing.T) {
	h := admin.Handler(admin.Config{Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })})
	near, far := ask(h, loopback, "GET", site+"/metrics", "").Code, ask(h, stranger, "GET", site+"/metrics", "").Code
	if none := ask(admin.Handler(admin.Config{}), loopback, "GET", site+"/metrics", "").Code; near != 418 || far != 403 || none != 404 {
		t.Errorf("loopback got %d, a stranger %d, and without metrics %d", near, far, none)
	}
}
