// Package seawallhttp fits guards and gates to net/http.
//
//	client := &http.Client{Transport: seawallhttp.Transport(payments, nil)}
//	server := &http.Server{Handler: seawallhttp.Handler(api, mux)}
//
// The two ends tell each other, in Seawall-* headers, how much time is left, how
// much a request matters and whether a failure is worth retrying. Either works
// without the other.
package seawallhttp
