// Package admin lets probes and operators see and steer a service's policies.
//
// During an incident nobody can tell from outside whether a breaker is open, or
// open one by hand to spare a dependency. The handler here serves:
//
//	GET /livez                    200 while the process runs
//	GET /readyz                   200, or 503 while it should get no traffic
//	GET /status                   a live page for people
//	GET /state                    the Stats of every gate and guard, as JSON
//	GET /refusals                 what and whom they have lately refused, and why, as JSON
//	GET /metrics                  whatever Config.Metrics serves
//	PUT /outbound/NAME/breaker    forces it, with a body of open, closed or auto
//	PUT /outbound/NAME/fault      injects a fault for a game day, if the policy file allows that
//	DELETE /outbound/NAME/fault   ends it early
//
// All but the two probes and the page, which asks for it, need the token.
// Without one they serve only requests made on loopback.
// A web page of another origin can use neither.
package admin

import (
	"errors"
	"io"
	"iter"
	"maps"
	"net/http"
	"strings"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
)

// sections returns the further sections of the state that the proxy has, by name.
type sections = hidden.Field[func() map[string]any]

// Config says what a handler shows, and to whom.
type Config struct {
	sections

	// Gates and Guards list the policies by name, and are run afresh for each
	// request. They may come from a policy.Set, or from [maps.All]. Nil means none.
	Gates  iter.Seq2[string, *inbound.Gate]
	Guards iter.Seq2[string, *outbound.Guard]
	// Metrics serves /metrics, such as a handler for Prometheus. Nil means none.
	Metrics http.Handler
	// Ready reports whether the service should get traffic. Nil means always.
	Ready func() bool
	// Token is what requests must bring, as "Authorization: Bearer TOKEN". Empty
	// means none, and that only loopback is served.
	Token string
}

// Handler returns the handler. To mount it under a path, use [http.StripPrefix].
func Handler(config Config) http.Handler {
	if config.Gates == nil {
		config.Gates = maps.All(map[string]*inbound.Gate{})
	}
	if config.Guards == nil {
		config.Guards = maps.All(map[string]*outbound.Guard{})
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { say(w, http.StatusOK, "live") })
	mux.HandleFunc("GET /readyz", config.readiness)
	mux.Handle("GET /status", pageFile("status.html"))
	mux.Handle("GET /status.css", pageFile("status.css"))
	mux.Handle("GET /status.js", pageFile("status.js"))
	mux.Handle("GET /state", config.protect(config.state))
	mux.Handle("GET /refusals", config.protect(config.refusals))
	mux.Handle("PUT /outbound/{name}/breaker", config.steer(force))
	mux.Handle("PUT /outbound/{name}/fault", config.steer(startFault))
	mux.Handle("DELETE /outbound/{name}/fault", config.steer(endFault))
	routes := "GET /livez\nGET /readyz\nGET /status\nGET /state\nGET /refusals\n"
	if config.Metrics != nil {
		mux.Handle("GET /metrics", config.protect(config.Metrics.ServeHTTP))
		routes += "GET /metrics\n"
	}
	routes += "PUT /outbound/NAME/breaker, with a body of open, closed or auto\n"
	routes += "PUT /outbound/NAME/fault, with a body such as " + examplePlan + "\nDELETE /outbound/NAME/fault"
	mux.Handle("GET /{$}", index(routes))
	return mux
}

func (c *Config) readiness(w http.ResponseWriter, _ *http.Request) {
	if c.Ready != nil && !c.Ready() {
		say(w, http.StatusServiceUnavailable, "not ready")
		return
	}
	say(w, http.StatusOK, "ready")
}

// steer lets operators do something to the guard that the path names.
func (c *Config) steer(do func(http.ResponseWriter, *http.Request, *outbound.Guard)) http.Handler {
	return c.protect(func(w http.ResponseWriter, r *http.Request) {
		if guard := maps.Collect(c.Guards)[r.PathValue("name")]; guard != nil {
			do(w, r, guard)
		} else {
			say(w, http.StatusNotFound, "no guard has that name; /state lists them under outbound")
		}
	})
}

func force(w http.ResponseWriter, r *http.Request, guard *outbound.Guard) {
	state, err := readState(r.Body)
	if err == nil {
		err = guard.Force(state)
	}
	if err != nil {
		say(w, http.StatusBadRequest, err.Error())
		return
	}
	writeJSON(w, guard.Stats().Breaker)
}

func readState(body io.Reader) (breaker.State, error) {
	text, err := io.ReadAll(io.LimitReader(body, 64))
	if err != nil {
		return "", err
	}
	switch state := breaker.State(strings.TrimSpace(string(text))); state {
	case breaker.Open, breaker.Closed:
		return state, nil
	case "auto":
		return "", nil
	}
	return "", errors.New("the body must be open, closed or auto")
}

func say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, text, status) // It suits any plain text.
}
