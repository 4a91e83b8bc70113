package main

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

// newBackends stands in for the four services that the shop calls. Each can be
// made slow or down, or lose its next reply. They honour idempotency keys.
func newBackends() http.Handler {
	mux := http.NewServeMux()
	var charges atomic.Int64
	breakable(mux, "GET", "pricing", func() int { return 4900 })
	breakable(mux, "GET", "inventory", func() int { return 12 })
	breakable(mux, "GET", "recommendations", func() []string { return []string{"rope", "buoy"} })
	breakable(mux, "POST", "payments", func() string { return fmt.Sprint("charge ", charges.Add(1)) })
	return mux
}

func breakable[T any](mux *http.ServeMux, method, name string, answer func() T) {
	var fault atomic.Value
	gate := must(inbound.New(inbound.Config{Name: name, Idempotency: &idempotency.Config{}}))
	work := seawallhttp.Handler(gate, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { reply(w, answer(), nil) }))
	mux.HandleFunc("PUT /faults/"+name+"/{kind}", func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains([]string{"slow", "down", "lost", "none"}, r.PathValue("kind")) {
			http.Error(w, "the faults are slow, down, lost and none", http.StatusNotFound)
			return
		}
		fault.Store(r.PathValue("kind"))
	})
	mux.HandleFunc(method+" /"+name+"/{item}", func(w http.ResponseWriter, r *http.Request) {
		switch fault.Load() {
		case "slow":
			<-r.Context().Done()
		case "down":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			work.ServeHTTP(w, r)
			if fault.CompareAndSwap("lost", "none") {
				panic(http.ErrAbortHandler)
			}
		}
	})
}
