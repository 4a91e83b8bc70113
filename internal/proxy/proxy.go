// Package proxy puts a gate and a guard in front of any HTTP service.
package proxy

import (
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/httpopt"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/timeout"
)

// New returns a server that passes requests to upstream, with the default policies.
func New(upstream *url.URL, dryRun bool, logger *slog.Logger) (*http.Server, error) {
	gate, err := inbound.New(inbound.Config{Name: "proxy", DryRun: dryRun})
	if err != nil {
		return nil, err
	}
	// Nothing is known of the upstream, so it has as long as the gate allows.
	guard, err := outbound.New(outbound.Config{Name: "upstream", DryRun: dryRun, Timeout: timeout.Config{Attempt: gate.Config().Timeout}})
	if err != nil {
		return nil, err
	}
	gate.Observe(seawall.Log(logger))
	guard.Observe(seawall.Log(logger))

	pool := &http.Transport{MaxIdleConnsPerHost: 1024, IdleConnTimeout: 90 * time.Second, DisableCompression: true}
	relay := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			r.SetXForwarded()
			r.Out.Host = r.In.Host
		},
		Transport: seawallhttp.Transport(guard, pool, func(o *httpopt.Transport) { o.Relay = true }),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if seawall.NeverRan(err) { // The call is all that the proxy does.
				err = seawall.NotStarted(err)
			}
			seawallhttp.Error(w, err)
		},
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	return &http.Server{
		Handler:           seawallhttp.Handler(gate, relay, func(o *httpopt.Handler) { o.Relay = true }),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          relay.ErrorLog,
	}, nil
}
