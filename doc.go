// Package seawall is the vocabulary that Seawall's policies share: outcomes,
// priorities, refusals, timeouts, error marks and events.
//
// Most programs start elsewhere. Package outbound guards the calls to one
// dependency, package inbound stands before a service's own handlers, and
// package seawallhttp fits both to net/http:
//
//	payments, err := outbound.New(outbound.Config{Name: "payments"})
//	api, err := inbound.New(inbound.Config{Name: "api"})
//	client := &http.Client{Transport: seawallhttp.Transport(payments, nil)}
//	server := &http.Server{Handler: seawallhttp.Handler(api, mux)}
package seawall
