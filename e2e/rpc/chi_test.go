package rpc

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

// router has the gate in the midst of middleware that wraps the ResponseWriter.
func router(gate *inbound.Gate) chi.Router {
	r := chi.NewRouter()
	r.Use(middleware.Recoverer, middleware.Compress(5))
	r.Use(func(next http.Handler) http.Handler { return seawallhttp.Handler(gate, next) })
	r.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(middleware.NewWrapResponseWriter(w, r.ProtoMajor), r)
		})
	})
	return r
}

func TestAGateIsMiddlewareForChi(t *testing.T) {
	gate := must(inbound.New(inbound.Config{Idempotency: &idempotency.Config{}, Routes: []inbound.Route{{Match: "GET /items/{id}", RateLimit: hourly}}}))
	payments := newGuard(t, outbound.Config{Name: "secret"})
	_ = payments.Force(breaker.Open)
	s, r := new(shop), router(gate)
	echo := func(w http.ResponseWriter, r *http.Request) {
		s.ran.Add(1)
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, "it is "+chi.URLParam(r, "id"))
	}
	r.Get("/items/{id}", echo)
	r.Post("/orders/{id}", echo)
	r.Post("/pay", func(w http.ResponseWriter, r *http.Request) {
		seawallhttp.Error(w, seawall.NotStarted(payments.Once(r.Context(), func(context.Context) error { return nil })))
	})
	s.start(t, r)
	for _, step := range []struct {
		request, body, advice string
		status                int
		ran                   int64
	}{
		{"GET /items/1", "it is 1", "", 200, 1},
		{"GET /items/2", `"rate_limited"`, "safe", 429, 1},
		{"POST /orders/7", "it is 7", "", 200, 2},
		{"POST /orders/7", "it is 7", "", 200, 2},
		{"POST /pay", `"open"`, "safe", 503, 2},
	} {
		method, path, _ := strings.Cut(step.request, " ")
		req := must(http.NewRequest(method, s.URL+path, nil))
		req.Header.Set("Idempotency-Key", path)
		resp := must(s.Client().Do(req)) //nolint:bodyclose // It is closed below.
		body := string(must(io.ReadAll(resp.Body)))
		resp.Body.Close()
		if resp.StatusCode != step.status || !strings.Contains(body, step.body) || strings.Contains(body, "secret") || resp.Header.Get("Seawall-Retry") != step.advice || s.ran.Load() != step.ran {
			t.Errorf("%s: got %d %q with %v, after %d runs", step.request, resp.StatusCode, body, resp.Header, s.ran.Load())
		}
	}
}

func TestConnectGoIsJudgedAndRefusedUnderChi(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		gate, s := must(inbound.New(inbound.Config{RateLimit: hourly})), new(shop)
		r := router(gate)
		r.Mount("/shop.Cart/", s.handler(failWith(connect.CodeUnavailable)))
		s.start(t, r)
		first, second := w.call(t.Context(), client(t, nil), s), w.call(t.Context(), client(t, nil), s)
		if connect.CodeOf(first) != connect.CodeUnavailable || connect.CodeOf(second) != connect.CodeResourceExhausted || outcomes(t, gate, 2) != [3]int64{0, 1, 1} {
			t.Errorf("got %v and %v, with %+v", first, second, gate.Stats().Counts)
		}
	})
}

func TestTheShedderTellsTheRoutesOfASubrouterApart(t *testing.T) {
	gate, r := must(inbound.New(inbound.Config{})), chi.NewRouter()
	r.Route("/api", func(r chi.Router) {
		r.Use(func(next http.Handler) http.Handler { return seawallhttp.Handler(gate, next) })
		r.Get("/{any}", func(http.ResponseWriter, *http.Request) {})
	})
	s := new(shop).start(t, r)
	for _, path := range []string{"/api/search", "/api/report", "/api/search"} {
		must(s.Client().Get(s.URL + path)).Body.Close() //nolint:bodyclose // That is what this does.
	}
	outcomes(t, gate, 3)
	var names []string
	for _, kind := range gate.Stats().Kinds {
		names = append(names, kind.Name)
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) != 2 {
		t.Errorf("the kinds are %q", names)
	}
}
