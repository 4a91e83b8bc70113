package seawallhttp_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/timeout"
)

var (
	noRetry   = retry.Config{Off: true}
	unlimited = outbound.Config{Retry: retry.Config{Budget: retry.BudgetConfig{Off: true}}, Breaker: breaker.Config{Off: true}}
)

func TestWhichResponsesAreRepeatedAndBlamed(t *testing.T) {
	for _, c := range []struct {
		method, key, advice   string
		status                int
		sent, heard, failures int
	}{
		{"GET", "", "", 404, 1, 1, 0},
		{"GET", "", "", 501, 1, 1, 0},
		{"GET", "", "", 408, 3, 3, 3},
		{"PUT", "", "", 500, 3, 3, 3},
		{"DELETE", "", "", 429, 3, 0, 0},
		{"GET", "", "no", 503, 1, 1, 1},
		{"POST", "", "", 503, 1, 1, 1},
		{"PATCH", "", "", 429, 1, 0, 0},
		{"POST", "k1", "", 503, 3, 3, 3},
		{"POST", "", "safe", 503, 3, 0, 0},
		{"POST", "", "safe", 200, 1, 1, 0},
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Seawall-Retry", c.advice)
			status(c.status)(w, r)
		})
		g := newGuard(t, outbound.Config{})
		got := send(guarded(t, g, nil), request(t.Context(), c.method+" "+s.URL, strings.NewReader("it"), "Idempotency-Key: "+c.key))
		heard := g.Stats().Breaker
		if got.status != c.status || got.body != "got it" || int(s.requests.Load()) != c.sent || heard.Calls != c.heard || heard.Failures != c.failures {
			t.Errorf("%+v: got %+v; %d sent; the breaker heard %+v", c, got, s.requests.Load(), heard)
		}
	}
}

func TestRetriesLeaveNoConnectionOver(t *testing.T) {
	s := serve(t, status(503, 503, 200))
	client := guarded(t, newGuard(t, unlimited), nil)
	for range 20 {
		if got := get(t, client, s.URL); got.status != 200 {
			t.Fatalf("got %+v", got)
		}
	}
	if s.requests.Load() != 60 || s.connections.Load() != 1 {
		t.Errorf("%d requests on %d connections", s.requests.Load(), s.connections.Load())
	}
}

func TestALoneCallIsRetriedUnderAnyBudget(t *testing.T) {
	g := newGuard(t, outbound.Config{Retry: retry.Config{Budget: retry.BudgetConfig{Ratio: 1}}})
	if got := get(t, guarded(t, g, nil), serve(t, status(503, 200)).URL); got.status != 200 {
		t.Errorf("got %+v", got)
	}
}

func TestTheCallerGetsTheLastResponseWhenRetriesCannotGoOn(t *testing.T) {
	hour := time.Now().Add(time.Hour).UTC()
	for name, c := range map[string]struct {
		config           outbound.Config
		retryAfter, body string
	}{
		"seconds":          {retryAfter: "3600"},
		"a huge number":    {retryAfter: strings.Repeat("9", 30)},
		"a date":           {retryAfter: hour.Format(http.TimeFormat)},
		"an ANSI C date":   {retryAfter: hour.Format(time.ANSIC)},
		"an open breaker":  {config: outbound.Config{Breaker: breaker.Config{Consecutive: 1}}},
		"a very long body": {body: strings.Repeat("x", 3<<20)},
	} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			http.Error(w, "busy"+c.body, http.StatusServiceUnavailable)
		})
		got := get(t, guarded(t, newGuard(t, c.config), nil), s.URL)
		if got.status != 503 || got.body != "busy"+c.body+"\n" || s.requests.Load() != 1 {
			t.Errorf("%s: status %d, %d bytes, %v; %d sent", name, got.status, len(got.body), got.err, s.requests.Load())
		}
	}
}

func TestNetHTTPDoesNotResendBehindTheGuardsBack(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(5)
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.Copy(io.Discard, r.Body)
			panic(http.ErrAbortHandler)
		}
		arrived.Done()
		arrived.Wait()
	})
	client := guarded(t, newGuard(t, outbound.Config{Retry: retry.Config{Attempts: 2}}), nil)
	var idle sync.WaitGroup
	for range 5 {
		idle.Go(func() { get(t, client, s.URL) })
	}
	idle.Wait()
	got := send(client, request(t.Context(), "POST "+s.URL, strings.NewReader("pay"), "Idempotency-Key: k"))
	if sent := s.requests.Load() - 5; sent != 2 || got.err == nil || seawall.NeverRan(got.err) {
		t.Errorf("%d sent: %v", sent, got.err)
	}
}

// A source is a body that cannot be had twice.
type source struct {
	io.Reader
	closed atomic.Int64
}

func (s *source) Read(p []byte) (int, error) {
	if s.closed.Load() > 0 {
		return 0, os.ErrClosed
	}
	return s.Reader.Read(p)
}

func (s *source) Close() error {
	s.closed.Add(1)
	return nil
}

func TestABodyThatCannotBeReplayedIsSentOnceAndClosedOnce(t *testing.T) {
	s := serve(t, status(503))
	for name, c := range map[string]struct {
		refusals int // of connections
		force    breaker.State
		body     string
	}{
		"sent at once":           {body: "got it"},
		"sent at the third dial": {refusals: 2, body: "got it"},
		"never sent":             {refusals: 3},
		"refused":                {force: breaker.Open},
	} {
		var dials atomic.Int64
		base := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if int(dials.Add(1)) <= c.refusals {
				return nil, errors.New("connection refused")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}}
		g, body := newGuard(t, outbound.Config{}), &source{Reader: strings.NewReader("it")}
		_ = g.Force(c.force)
		s.requests.Store(0)
		got := send(guarded(t, g, base), request(t.Context(), "PUT "+s.URL, body))
		eventually(t, "the body was closed", func() bool { return body.closed.Load() > 0 })
		if got.body != c.body || s.requests.Load() > 1 || seawall.NeverRan(got.err) != (c.body == "") || body.closed.Load() != 1 {
			t.Errorf("%s: got %+v; %d sent; closed %d times", name, got, s.requests.Load(), body.closed.Load())
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestWhichErrorsAreRepeatedAndBlamed(t *testing.T) {
	untrusted := unstarted(t, status(200))
	untrusted.StartTLS()
	s := serve(t, status(200))
	tooShort := request(t.Context(), "PUT "+s.URL, iotest.HalfReader(strings.NewReader("it")))
	tooShort.ContentLength = 10
	opaque := roundTripper(func(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF })
	for name, c := range map[string]struct {
		req               *http.Request
		base              http.RoundTripper
		retried, failures int
		neverRan          bool
	}{
		"no connection":            {request(t.Context(), "POST "+deadAddress(t), strings.NewReader("it")), nil, 2, 3, true},
		"a bad certificate":        {request(t.Context(), "GET "+untrusted.URL, nil), nil, 0, 1, true},
		"a base that does not say": {request(t.Context(), "POST "+s.URL, nil), opaque, 0, 1, false},
		"a malformed request":      {request(t.Context(), "GET "+s.URL, nil, "Token: a\nb"), nil, 0, 0, false},
		"a body that is short":     {tooShort, nil, 0, 0, false},
		"a redirect to nowhere":    {request(t.Context(), "POST "+serve(t, http.RedirectHandler(deadAddress(t), http.StatusSeeOther).ServeHTTP).URL, nil), nil, 2, 3, false},
		"a body that breaks":       {request(t.Context(), "PUT "+s.URL, iotest.ErrReader(io.ErrClosedPipe)), nil, 0, 0, false},
	} {
		g := newGuard(t, outbound.Config{})
		got := send(guarded(t, g, c.base), c.req)
		if s := g.Stats(); got.err == nil || int(s.Retry.Retried) != c.retried || s.Breaker.Failures != c.failures || seawall.NeverRan(got.err) != c.neverRan {
			t.Errorf("%s: %v; never ran: %v; %+v, %+v", name, got.err, seawall.NeverRan(got.err), s.Retry, s.Breaker)
		}
	}
}

func TestAMalformedRequestIsNotBlamedThroughAWrappedBase(t *testing.T) {
	s, g := serve(t, status(200)), newGuard(t, outbound.Config{})
	client := guarded(t, g, roundTripper(s.Client().Transport.RoundTrip))
	get(t, client, s.URL)
	if got := get(t, client, s.URL, "Token: a\nb"); got.err == nil || g.Stats().Breaker.Failures != 0 {
		t.Errorf("got %+v, %+v", got, g.Stats().Breaker)
	}
}

func TestAnHTTP2ServerThatRetiresConnectionsCausesNoFailure(t *testing.T) {
	var served atomic.Int64
	s := unstarted(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); served.Add(1)%50 == 0 {
			w.Header().Set("Connection", "close") // a graceful GOAWAY
		}
	}))
	s.EnableHTTP2 = true
	s.StartTLS()
	g := newGuard(t, outbound.Config{Retry: noRetry})
	client := guarded(t, g, s.Client().Transport)
	var callers sync.WaitGroup
	for i := range 16 {
		callers.Go(func() {
			for range 15 {
				send(client, request(t.Context(), []string{"PUT ", "POST "}[i%2]+s.URL, strings.NewReader("it"), "Idempotency-Key: k"))
			}
		})
	}
	if callers.Wait(); g.Stats().Succeeded != 240 {
		t.Errorf("counts %+v", g.Stats().Counts)
	}
}

func TestAStalledSourceIsCutOffAndNotBlamed(t *testing.T) {
	bothProtocols(t, func(t *testing.T, start func(http.Handler) *server) {
		s, g := start(http.HandlerFunc(hang)), newGuard(t, outbound.Config{Timeout: timeout.Config{Total: roomy}})
		stalled, _ := io.Pipe()
		if got := send(guarded(t, g, s.Client().Transport), request(t.Context(), "PUT "+s.URL, stalled)); timeoutKind(got.err) == "" || g.Stats().Breaker.Calls != 0 {
			t.Errorf("got %v, %+v", got.err, g.Stats().Breaker)
		}
	})
}

func TestEachTimeoutSaysWhichItWas(t *testing.T) {
	bothProtocols(t, func(t *testing.T, start func(http.Handler) *server) {
		silent := start(http.HandlerFunc(hang))
		stalls := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			flush(w, "half")
			hang(w, r)
		}))
		blackHole := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			<-t.Context().Done()
			return nil, t.Context().Err()
		}}
		for _, c := range []struct {
			limits timeout.Config
			s      *server
			base   http.RoundTripper
			want   seawall.TimeoutKind
		}{
			{timeout.Config{Connect: short}, silent, blackHole, seawall.ConnectTimeout},
			{timeout.Config{Read: short}, silent, silent.Client().Transport, seawall.ReadTimeout},
			{timeout.Config{Read: short}, stalls, stalls.Client().Transport, seawall.ReadTimeout},
			{timeout.Config{Attempt: short}, silent, silent.Client().Transport, seawall.AttemptTimeout},
			{timeout.Config{Attempt: roomy}, stalls, stalls.Client().Transport, seawall.AttemptTimeout},
		} {
			g := newGuard(t, outbound.Config{Timeout: c.limits, Retry: noRetry})
			got := get(t, guarded(t, g, c.base), c.s.URL)
			if timeoutKind(got.err) != c.want || !os.IsTimeout(got.err) || g.Stats().Breaker.Failures != 1 || g.Stats().TimedOut != 1 {
				t.Errorf("want the %s timeout: %v, %+v", c.want, got.err, g.Stats())
			}
		}
	})
}

func TestThePermitIsHeldUntilTheBodyEnds(t *testing.T) {
	bothProtocols(t, func(t *testing.T, start func(http.Handler) *server) {
		proceed := make(chan struct{})
		s := start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			flush(w, "")
			<-proceed
			_, _ = w.Write(make([]byte, 1<<20))
		}))
		g := newGuard(t, outbound.Config{})
		resp, err := guarded(t, g, s.Client().Transport).Get(s.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		held := g.Stats().Bulkhead.InFlight
		close(proceed)
		n, err := io.Copy(io.Discard, resp.Body)
		if s := g.Stats(); held != 1 || n != 1<<20 || err != nil || s.Bulkhead.InFlight != 0 || s.Succeeded != 1 {
			t.Errorf("held %d; read %d: %v; %+v", held, n, err, s)
		}
	})
}

func TestABodyThatIsNeverReadGivesItsPermitBackAndBlamesNobody(t *testing.T) {
	t.Parallel()
	g := newGuard(t, outbound.Config{Timeout: timeout.Config{Attempt: roomy}})
	if _, err := guarded(t, g, nil).Get(serve(t, status(200)).URL); err != nil { //nolint:bodyclose // That is the test.
		t.Fatal(err)
	}
	eventually(t, "the call ended", func() bool { return g.Stats().Ignored == 1 })
	if s := g.Stats(); s.Bulkhead.InFlight != 0 || s.Breaker.Calls != 0 {
		t.Errorf("stats %+v", s)
	}
}

func TestHintsTravelUnlessTheyAreKeptFromAVendor(t *testing.T) {
	seen := make(chan http.Header, 2)
	answer := status(503, 200)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header
		answer(w, r)
	})
	req := request(seawall.WithPriority(t.Context(), seawall.High), "GET "+s.URL, nil, "Seawall-Attempt: 7")
	send(guarded(t, newGuard(t, outbound.Config{}), nil), req)
	first, second := <-seen, <-seen
	left, _ := strconv.Atoi(first.Get("Seawall-Timeout-Ms"))
	if left < 9000 || left > 10_000 || first.Get("Seawall-Priority") != "high" || first.Get("Seawall-Attempt") != "" || second.Get("Seawall-Attempt") != "2" {
		t.Errorf("sent %v, then %v", first, second)
	}
	if len(req.Header) != 1 {
		t.Errorf("the caller's request was changed: %v", req.Header)
	}
	send(guarded(t, newGuard(t, outbound.Config{}), nil, seawallhttp.NoHints()), req)
	for range 2 {
		for name := range <-seen {
			if strings.HasPrefix(name, "Seawall-") {
				t.Errorf("the vendor got %s", name)
			}
		}
	}
}

func TestAClientMayJudgeResponsesItsOwnWay(t *testing.T) {
	s := serve(t, status(409, 500))
	client := guarded(t, newGuard(t, outbound.Config{}), nil, seawallhttp.Judge(func(resp *http.Response) seawall.Outcome {
		return map[int]seawall.Outcome{409: seawall.Failure, 500: seawall.Success}[resp.StatusCode]
	}))
	if got := get(t, client, s.URL); got.status != 500 || s.requests.Load() != 2 {
		t.Errorf("got %+v after %d requests", got, s.requests.Load())
	}
}

func TestASlow200BeatsAHedgesFast503AndOnlyReadsAreHedged(t *testing.T) {
	hedged := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			time.Sleep(short)
		case r.Header.Get("Seawall-Attempt") == "":
			<-hedged
			time.Sleep(short)
			flush(w, "slow")
		default:
			close(hedged)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	g := newGuard(t, outbound.Config{Retry: retry.Config{Attempts: 2, Hedge: retry.HedgeConfig{After: ms}}})
	client := guarded(t, g, nil, seawallhttp.Hedged())
	got := get(t, client, s.URL)
	send(client, request(t.Context(), "POST "+s.URL, nil, "Idempotency-Key: k"))
	if got.status != 200 || got.body != "slow" || s.requests.Load() != 3 {
		t.Errorf("got %+v after %d requests", got, s.requests.Load())
	}
}

func TestOneBrokenHostDoesNotCloseTheWayToOthers(t *testing.T) {
	broken, healthy := serve(t, status(500)), serve(t, status(200))
	client := guarded(t, newGuard(t, outbound.Config{Breaker: breaker.Config{Consecutive: 1, Cooldown: time.Hour}}), nil, seawallhttp.PerHost())
	get(t, client, broken.URL)
	if refused, got := get(t, client, broken.URL), get(t, client, healthy.URL); !errors.Is(refused.err, seawall.ErrOpen) || got.status != 200 {
		t.Errorf("got %+v and %+v", refused, got)
	}
}

func TestADryRunClientSendsOnceAndSetsNoDeadline(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "deadline:"+r.Header.Get("Seawall-Timeout-Ms"), http.StatusServiceUnavailable)
	})
	g := newGuard(t, outbound.Config{DryRun: true})
	if got := get(t, guarded(t, g, nil), s.URL); got.body != "deadline:\n" || s.requests.Load() != 1 || g.Stats().Retry.Retried != 1 {
		t.Errorf("got %+v after %d requests, %+v", got, s.requests.Load(), g.Stats().Retry)
	}
}
