package seawallhttp_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/routing"
	"github.com/seawall-go/seawall/seawallhttp"
)

func TestTheShedderHearsWhatTheAdapterKnowsOfARoute(t *testing.T) {
	inside := func(h http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/users/{name}", h)
		return mux
	}
	ok := status(http.StatusOK)
	for name, test := range map[string]struct {
		routes []inbound.Route
		build  func(*inbound.Gate) http.Handler
		want   []string
	}{
		"before a mux": {nil, func(g *inbound.Gate) http.Handler { return seawallhttp.Handler(g, inside(ok)) }, []string{"", "GET /users/{name}"}},
		"within a mux": {nil, func(g *inbound.Gate) http.Handler { return inside(seawallhttp.Handler(g, ok)) }, []string{"GET /users/{name}"}},
		"declared": {
			[]inbound.Route{{Match: "/users/{id}"}},
			func(g *inbound.Gate) http.Handler { return seawallhttp.Handler(g, ok) },
			[]string{"GET /users/{id}", routing.Kind(http.MethodGet, "/orders/3")},
		},
	} {
		gate := newGate(t, inbound.Config{Routes: test.routes})
		handler := test.build(gate)
		for _, path := range []string{"/users/ann", "/users/bob", "/orders/1", "/orders/2"} {
			handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		}
		var got []string
		for _, k := range gate.Stats().Kinds {
			got = append(got, k.Name)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: the kinds are %q, want %q", name, got, test.want)
		}
	}
}
