package released

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/store/bolt"
)

// Nothing shows which headers a program reads, so these are tried one by one, over
// HTTP and over gRPC. Add a header here when Seawall learns to read it.
var (
	requestHeaders = []string{
		"Seawall-Timeout-Ms: 420000", "Grpc-Timeout: 7M", "Connect-Timeout-Ms: 420000", "X-Envoy-Expected-Rq-Timeout-Ms: 420000",
		"Seawall-Priority: low", "Seawall-Priority: high", "Seawall-Priority: critical",
		"Seawall-Attempt: 2", "X-Envoy-Attempt-Count: 2", "Grpc-Previous-Rpc-Attempts: 1",
		"Idempotency-Key: a", "X-Idempotency-Key: b",
	}
	responseHeaders = []string{
		"Seawall-Retry: no", "Seawall-Retry: safe", "Retry-After: 3600", "Grpc-Retry-Pushback-Ms: -1",
		"Idempotent-Replayed: true", "Stripe-Should-Retry: false",
	}
)

// failures are the errors that a handler can pass on, and that get an answer of their own.
var failures = map[string]error{
	"errors.New":                 errors.New("broken"),
	"context.Canceled":           context.Canceled,
	"context.DeadlineExceeded":   context.DeadlineExceeded,
	"seawall.ErrFull":            &seawall.Rejection{Reason: seawall.ErrFull},
	"seawall.ErrOpen":            &seawall.Rejection{Reason: seawall.ErrOpen},
	"seawall.ErrOverloaded":      &seawall.Rejection{Reason: seawall.ErrOverloaded},
	"seawall.ErrRateLimited":     &seawall.Rejection{Reason: seawall.ErrRateLimited},
	"idempotency.ErrBadKey":      idempotency.ErrBadKey,
	"idempotency.ErrInFlight":    idempotency.ErrInFlight,
	"idempotency.ErrLeaseLost":   idempotency.ErrLeaseLost,
	"idempotency.ErrNotKept":     idempotency.ErrNotKept,
	"idempotency.ErrReused":      idempotency.ErrReused,
	"idempotency.ErrUnavailable": idempotency.ErrUnavailable,
	"idempotency.ErrUnreadable":  idempotency.ErrUnreadable,
	"idempotency.ErrUnrecorded":  idempotency.ErrUnrecorded,
	"idempotency.ErrInDoubt":     inDoubt(),
}

// inDoubt causes the error and does not name it, since the first release has no such name.
func inDoubt() error {
	keeper, guard := must(idempotency.New(idempotency.Config{})), must(outbound.New(outbound.Config{}))
	_, err := idempotency.Do(context.Background(), keeper, idempotency.Request{Key: "k"}, func(ctx context.Context) (int, error) {
		return 0, guard.Once(ctx, func(context.Context) error { return io.EOF })
	})
	return err
}

const gatePolicy = `
inbound:
  mygate:
    timeout: 1h
    shed: off
    trusted_peers: 127.0.0.1
    trusted_proxies: 127.0.0.1
    idempotency: {max_body: 1024}
    routes:
      - {match: /limited, rate_limit: {rate: 1/h}}
      - {match: /my.Service/Limited, rate_limit: {rate: 1/h}}
      - {match: /required, idempotency: {required: true}}
      - {match: /my.Service/Required, idempotency: {required: true}}
outbound:
  myguard: {breaker: off, retry: {attempts: 2, base: 1ms, budget: off}}
`

var digits = regexp.MustCompile(`\d+`)

// addHeaders lists names, and each value that is not opaque, with N for a number.
func (l *listing) addHeaders(what string, h map[string][]string) {
	for name, values := range h {
		switch strings.ToLower(name) {
		case "date", "content-length", "accept-encoding", "user-agent", ":authority", "grpc-accept-encoding": // not Seawall's
		case "idempotency-key", "seawall-claim", "x-forwarded-for", "x-forwarded-host", "x-request-id":
			l.add("%s, %s", what, name)
		default:
			if value := strings.TrimSuffix(strings.Join(values, ","), "; charset=utf-8"); value != "" {
				l.add("%s, %s: %s", what, name, digits.ReplaceAllString(value, "N"))
			}
		}
	}
}

// hintsOf says what a gate has told its handler through ctx.
func hintsOf(ctx context.Context, guard *outbound.Guard) []string {
	deadline, _ := ctx.Deadline()
	attempts := 0
	_ = guard.Do(ctx, func(context.Context) error { attempts++; return io.EOF }) // It fails, to be retried.
	return []string{
		fmt.Sprint("the time left is ", time.Until(deadline).Round(time.Minute)),
		fmt.Sprint("the priority is ", seawall.PriorityOf(ctx)),
		fmt.Sprint("calls are retried: ", attempts > 1),
	}
}

// addEffects lists what each header changes in the result of try.
func (l *listing) addEffects(what string, headers []string, try func(header string) []string) {
	usual := try("")
	for _, header := range headers {
		for _, effect := range try(header) {
			if !slices.Contains(usual, effect) {
				l.add("%s, %s, so %s", what, header, effect)
			}
		}
	}
}

func (l *listing) httpServer(t *testing.T) {
	set := load(t, gatePolicy)
	gate, guard := must(set.Gate("mygate")), must(set.Guard("myguard"))
	var hints []string
	var leave context.CancelFunc
	runs := 0
	mux := http.NewServeMux()
	handler := seawallhttp.Handler(gate, mux)
	serve := func(path string, body io.Reader, headers ...string) (w *httptest.ResponseRecorder) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		leave = cancel
		r := httptest.NewRequestWithContext(ctx, "POST", path, body)
		r.RemoteAddr, r.Header, w = "127.0.0.1:1", headerOf(headers...), httptest.NewRecorder()
		defer func() {
			if p := recover(); p != nil && p != http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
				panic(p)
			}
		}()
		handler.ServeHTTP(w, r)
		return w
	}
	answer := func(when string, w *httptest.ResponseRecorder) {
		var problem struct{ Reason string }
		if json.Unmarshal(w.Body.Bytes(), &problem) == nil {
			l.add("http reason for %s: %d %s", when, w.Code, problem.Reason)
			l.addJSON("json of a problem", w.Body.Bytes())
		}
		l.addHeaders(fmt.Sprint("http server writes on a ", w.Code), w.Header())
	}
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { runs++; hints = hintsOf(r.Context(), guard) })
	mux.HandleFunc("/fail/{name}", func(w http.ResponseWriter, r *http.Request) { seawallhttp.Error(w, failures[r.PathValue("name")]) })
	mux.HandleFunc("/panic", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/leave", func(http.ResponseWriter, *http.Request) { leave() })
	mux.HandleFunc("/retried", func(w http.ResponseWriter, r *http.Request) {
		seawallhttp.Error(w, guard.Do(r.Context(), func(context.Context) error { return io.EOF }))
	})

	l.addEffects("http server reads", requestHeaders, func(header string) []string {
		runs = 0
		serve("/", nil, header)
		answer("a repeat", serve("/", nil, header))
		return append(hints, fmt.Sprint("a repeat runs: ", runs > 1))
	})
	serve("/limited", nil)
	l.addEffects("http server reads", []string{"X-Forwarded-For: 10.0.0.1"}, func(header string) []string {
		w := serve("/limited", nil, header)
		answer("a spent rate limit", w)
		return []string{fmt.Sprint("the client is another: ", w.Code == http.StatusOK)}
	})
	for _, kind := range []string{"grpc", "grpc-web", "connect+json", "json"} {
		w := serve("/limited", nil, "Content-Type: application/"+kind, "Connect-Protocol-Version: 1")
		w.Header().Del("Grpc-Message") // It is for people.
		l.addHeaders(fmt.Sprintf("http server refuses an RPC in %s with a %d", kind, w.Code), w.Header())
		l.addJSON("json of a problem in Connect", w.Body.Bytes())
	}
	for name := range failures {
		answer(name, serve("/fail/"+name, nil))
	}
	answer("a call that was retried", serve("/retried", nil))
	answer("no key", serve("/required", nil))
	answer("a long body", serve("/", strings.NewReader(strings.Repeat("x", 2000)), "Idempotency-Key: long"))
	answer("a broken body", serve("/", iotest.ErrReader(io.ErrUnexpectedEOF), "Idempotency-Key: broken"))
	serve("/panic", nil, "Idempotency-Key: panic")
	answer("a repeat after a panic", serve("/panic", nil, "Idempotency-Key: panic"))
	answer("a client that left", serve("/leave", nil))

	// The namesake is a second gate with the same name and store, one hop further on.
	namesake, shared := must(load(t, gatePolicy).Gate("mygate")), must(bolt.Open(filepath.Join(t.TempDir(), "keys.db")))
	defer shared.Close()
	check(errors.Join(gate.UseStore(shared), namesake.UseStore(shared)))
	behind := httptest.NewServer(seawallhttp.Handler(namesake, mux))
	defer behind.Close()
	mux.HandleFunc("/front", func(w http.ResponseWriter, r *http.Request) {
		req := must(http.NewRequestWithContext(r.Context(), http.MethodPost, behind.URL, nil))
		req.Header = headerOf("Idempotency-Key: shared")
		resp, err := seawallhttp.Transport(guard, nil).RoundTrip(req)
		check(err)
		defer resp.Body.Close()
		w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
		w.WriteHeader(resp.StatusCode)
		must(io.Copy(w, resp.Body))
	})
	answer("a key that a gate in front holds", serve("/front", nil, "Idempotency-Key: shared"))
}

func (l *listing) httpClient(t *testing.T) {
	guard := must(load(t, gatePolicy).Guard("myguard"))
	var sends atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sends.Add(1)
		r.Header.Del("Content-Type") // It is the test's own.
		l.addHeaders("http client writes", r.Header)
		for name, values := range headerOf(r.URL.Query().Get("header")) {
			w.Header()[name] = values
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	retried := func(method, header string, options ...seawallhttp.TransportOption) bool {
		sends.Store(0)
		url := server.URL + "?header=" + strings.ReplaceAll(header, " ", "+")
		req := must(http.NewRequestWithContext(seawall.WithPriority(t.Context(), seawall.Low), method, url, nil))
		resp, err := seawallhttp.Transport(guard, nil, options...).RoundTrip(req)
		check(err)
		check(resp.Body.Close())
		return sends.Load() > 1
	}
	for _, kind := range []string{"grpc", "connect+json"} {
		req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, nil))
		req.Header = headerOf("Content-Type: application/" + kind)
		resp, err := seawallhttp.Transport(guard, nil).RoundTrip(req)
		check(err)
		check(resp.Body.Close())
	}
	l.addEffects("http client reads", responseHeaders, func(header string) []string {
		return []string{
			fmt.Sprint("a POST is retried: ", retried("POST", header)),
			fmt.Sprint("a keyed POST is retried: ", retried("POST", header, seawallhttp.AddKeys())),
		}
	})
}
