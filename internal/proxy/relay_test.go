package proxy

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
)

const twoUpstreams = "proxy: [{listen: 0, to: [%q, %q]}]"

func counting(n *atomic.Int64, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		n.Add(1)
		h(w, r)
	}
}

func fails(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "broken", status) }
}

// dieUnderLoad sends 100 requests at once to two upstreams, and kills the first while
// it holds its half. That is more than the retry budget or the breaker would bear.
func dieUnderLoad(t *testing.T, doomed http.HandlerFunc, send func(r *rig, i int)) *rig {
	var arrived atomic.Int64
	release := make(chan struct{})
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		doomed(w, r)
		arrived.Add(1)
		<-r.Context().Done()
	})
	second := serve(t, counting(&arrived, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		<-release
		fmt.Fprintf(w, "got %s.", body)
	}))
	r := start(t, "{inbound: {a: {shed: off}}, proxy: [{listen: 0, to: [%q, %q], inbound: a}]}", first.URL, second.URL)
	wait := together(100, func(i int) { send(r, i) })
	await(t, "the requests", func() bool { return arrived.Load() == 100 })
	if n := r.upstream(0).Load(); n < 30 {
		t.Errorf("the first upstream has only %d of 100 requests", n)
	}
	kill(first)
	await(t, "the failures", func() bool { return r.upstream(0).Load() == 0 })
	close(release)
	wait()
	if s := r.guard().Breaker; s.Opened != 0 {
		t.Errorf("the breaker opened, though one upstream is well: %+v", s)
	}
	return r
}

func TestNoIdempotentRequestFailsWhenOneOfTwoUpstreamsDies(t *testing.T) {
	t.Parallel()
	r := dieUnderLoad(t, says(""), func(r *rig, i int) {
		if body := fmt.Sprint("body ", i); i%3 == 0 {
			r.get("/").want(t, 200, "got .")
		} else {
			r.send(http.MethodPut, "/", body).want(t, 200, "got "+body+".")
		}
	})
	if n := r.guard().Retry.Retried; n != 0 {
		t.Errorf("failovers took %d retries from the budget", n)
	}
	r.awaitLog("upstream is failing")
}

func TestPostsThatADyingUpstreamHeldAreNotSentAgain(t *testing.T) {
	t.Parallel()
	var held, failed atomic.Int64
	dieUnderLoad(t, counting(&held, says("")), func(r *rig, _ int) {
		if got := r.send(http.MethodPost, "/", "x", "Idempotency-Key: k"); got.status == 502 && got.header.Get("Seawall-Retry") != "safe" {
			failed.Add(1)
		}
	})
	if held.Load() != failed.Load() {
		t.Errorf("the upstream held %d, and %d failed", held.Load(), failed.Load())
	}
}

func TestBodiesThatBreakOnOneUpstreamLeaveTheBreakerClosed(t *testing.T) {
	t.Parallel()
	dieUnderLoad(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "half")
		w.(http.Flusher).Flush()
	}, func(r *rig, _ int) {
		if got := r.get("/"); got.err == nil && got.body != "got ." {
			t.Errorf("a broken body came as a whole one: %q", got.body)
		}
	})
}

func TestAnUnsentRequestGoesToAnotherUpstreamWhateverItsMethodOrSize(t *testing.T) {
	t.Parallel()
	r := start(t, "proxy: [{listen: 0, to: [%q, %q, %q, %q]}]", dead(t), dead(t), dead(t), serve(t, func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, n)
	}).URL)
	for range 8 {
		r.send(http.MethodPost, "/", strings.Repeat("x", 200_000)).want(t, 200, "200000")
	}
}

func TestARequestThatKillsUpstreamsReachesOnlyAFew(t *testing.T) {
	t.Parallel()
	var seen atomic.Int64
	var to []string
	for range 10 {
		to = append(to, serve(t, counting(&seen, crashes)).URL)
	}
	start(t, "proxy: [{listen: 0, to: [%s]}]", strings.Join(to, ", ")).get("/").want(t, 502, "failed")
	if seen.Load() != 4 {
		t.Errorf("it reached %d upstreams, want three attempts and one failover", seen.Load())
	}
}

func TestTheSettingsSayWhetherAKeyedPostIsRepeated(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		listener, guard string
		want            int64
	}{{"", "", 1}, {"retry_keyed: true", "", 4}, {"retry_keyed: true", "retry: off", 1}} {
		var seen atomic.Int64
		h := counting(&seen, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			crashes(w, r)
		})
		r := start(t, "{outbound: {b: {%s}}, proxy: [{listen: 0, to: [%q, %q], outbound: b, %s}]}", c.guard, serve(t, h).URL, serve(t, h).URL, c.listener)
		if r.send(http.MethodPost, "/", "order", "Idempotency-Key: k").want(t, 502, ""); seen.Load() != c.want {
			t.Errorf("%+v: it was sent %d times", c, seen.Load())
		}
	}
}

func TestAnUpstreamThatHangsOpensTheBreakerUnlessClientsAreImpatient(t *testing.T) {
	t.Parallel()
	r := start(t, "{inbound: {a: {timeout: 500ms}}, outbound: {b: {breaker: {consecutive: 1}}}, proxy: [{listen: 0, to: %q, inbound: a, outbound: b}]}", serve(t, hangs).URL)
	r.get("/", "Seawall-Timeout-Ms: 5").want(t, 504, "timed_out")
	if r.guard().Breaker.Opened != 0 {
		t.Error("an impatient client opened the breaker")
	}
	r.get("/").want(t, 504, "timed_out")
	r.get("/").want(t, 503, "open")
}

func TestABodyTooLongToKeepIsNeverSentInPart(t *testing.T) {
	t.Parallel()
	var seen atomic.Int64
	h := counting(&seen, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		crashes(w, r)
	})
	r := start(t, "proxy: [{listen: 0, to: [%q, %q], replay_bytes: 10}]", serve(t, h).URL, serve(t, h).URL)
	r.send(http.MethodPut, "/", "more than ten bytes").want(t, 502, "")
	r.do(r.request(http.MethodPut, "/", io.MultiReader(strings.NewReader("of no stated length")))).want(t, 502, "")
	if seen.Load() != 2 {
		t.Errorf("two requests were sent %d times", seen.Load())
	}
}

func TestARefusalThatIsSafeGoesToAnotherUpstreamAndNoFurther(t *testing.T) {
	t.Parallel()
	busy := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seawall-Retry", "safe")
		fails(503)(w, r)
	}
	r := start(t, "{inbound: {a: {routes: [{match: /up, exempt: true}]}}, proxy: [{listen: 0, to: [%q, %q]}, {listen: 0, to: %[1]q, inbound: a}]}",
		serve(t, busy).URL, serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }).URL)
	for range 4 {
		r.send(http.MethodPost, "/", "order").want(t, 200, "order")
	}
	for _, path := range []string{"/", "/up"} {
		if got := r.get("http://"+r.listeners[1].address()+path).want(t, 503, "broken"); got.header.Get("Seawall-Retry") == "safe" {
			t.Errorf("%s passed on the upstream's advice", path)
		}
	}
}

func TestTheUpstreamWithTheLeastLoadIsChosen(t *testing.T) {
	t.Parallel()
	var stuck atomic.Int64
	r := start(t, twoUpstreams, serve(t, counting(&stuck, hangs)).URL, serve(t, says("quick")).URL)
	r.dial("GET / HTTP/1.1\r\nHost: a\r\n\r\nGET / HTTP/1.1\r\nHost: a\r\n\r\n")
	await(t, "a stuck request", func() bool { return stuck.Load() == 1 })
	for range 20 {
		await(t, "the last request to end", func() bool { return r.upstream(1).Load() == 0 })
		r.get("/").want(t, 200, "quick")
	}
}

func TestAnUpstreamThatAnswersOnlyErrorsIsSetAsideAndComesBack(t *testing.T) {
	t.Parallel()
	var fixed atomic.Bool
	r := start(t, twoUpstreams, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !fixed.Load() {
			fails(500)(w, r)
		}
		fmt.Fprint(w, "first")
	}).URL, serve(t, says("second")).URL)
	failures := 0
	for range 100 {
		if r.get("/").status != 200 {
			failures++
		}
	}
	if failures > 15 {
		t.Errorf("%d of 100 requests failed", failures)
	}
	fixed.Store(true)
	await(t, "its return", func() bool { return r.get("/").body == "first" })
}

func breaksOff(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, "half")
	w.(http.Flusher).Flush()
	crashes(w, r)
}

func TestAnUpstreamWhoseBodiesBreakIsSetAsideAndComesBack(t *testing.T) {
	t.Parallel()
	var fixed atomic.Bool
	r := start(t, twoUpstreams, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !fixed.Load() {
			breaksOff(w, r)
		}
		fmt.Fprint(w, "first")
	}).URL, serve(t, says("second")).URL)
	for broken := 0; broken < 3; {
		if r.get("/").err != nil {
			broken++
		}
	}
	if !r.upstream(0).Aside() {
		t.Error("three broken bodies did not set it aside")
	}
	fixed.Store(true)
	await(t, "its return", func() bool { return r.get("/").body == "first" && !r.upstream(0).Aside() })
}

func TestABrokenRouteClosesNeitherTheBreakerNorThePool(t *testing.T) {
	t.Parallel()
	var seen atomic.Int64
	r := start(t, twoUpstreams, serve(t, counting(&seen, fails(500))).URL, serve(t, counting(&seen, fails(500))).URL)
	for range 60 {
		r.get("/").want(t, 500, "broken")
	}
	if seen.Load() != 60 || r.upstream(0).Aside() && r.upstream(1).Aside() {
		t.Errorf("60 requests were sent %d times, or both upstreams are aside", seen.Load())
	}
}

func TestTheBreakerOpensWhenEveryUpstreamIsDeadAndExemptRoutesStillPass(t *testing.T) {
	t.Parallel()
	r := start(t, `{inbound: {a: {routes: [{match: /up, exempt: true}]}}, outbound: {b: {breaker: {cooldown: 1h}}},
		proxy: [{listen: 0, to: [%q, %q], inbound: a, outbound: b}]}`, dead(t), dead(t))
	await(t, "a refusal", func() bool { return r.get("/").status == 503 })
	if got := r.send(http.MethodPost, "/", "x").want(t, 503, `"open"`); got.header.Get("Seawall-Retry") != "safe" || r.guard().Breaker.State != breaker.Open {
		t.Errorf("the refusal has the headers %v", got.header)
	}
	r.get("/up").want(t, 502, "failed")
}

func TestHealthChecksTakeAnUpstreamOutButNeverTheLast(t *testing.T) {
	t.Parallel()
	var sick [2]atomic.Bool
	member := func(i int) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/healthz" && sick[i].Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprint(w, i)
		}).URL
	}
	sick[0].Store(true)
	r := start(t, "proxy: [{listen: 0, to: [%q, %q], health: {path: /healthz, period: 1s, timeout: 900ms, down_after: 1}}]", member(0), member(1))
	r.awaitLog("state=up")
	for range 10 {
		r.get("/").want(t, 200, "1")
	}
	sick[1].Store(true)
	await(t, "both to be down", func() bool { return strings.Count(r.log.String(), "state=down") == 2 })
	r.get("/").want(t, 200, "")
}

func TestWhileNoHealthCheckPassesTheDeadAreStillSetAside(t *testing.T) {
	t.Parallel()
	alive := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			fails(404)(w, r)
		}
	})
	r := start(t, "proxy: [{listen: 0, health: /healthz, to: [%q, %q, %q, %q]}]", dead(t), dead(t), dead(t), alive.URL)
	for i := 0; i < 200 && !t.Failed(); i++ {
		r.get("/").want(t, 200, "")
	}
	if s := r.guard(); s.Retry.Retried > 0 {
		t.Errorf("failovers took %d retries", s.Retry.Retried)
	}
}

func TestABrokenResponseEndsThoughItsClientHoldsBackTheBody(t *testing.T) {
	t.Parallel()
	r := before(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nearly")
	})
	conn := r.dial("PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 10\r\n\r\n")
	_ = conn.SetReadDeadline(time.Now().Add(20 * time.Second))
	if answer, err := io.ReadAll(conn); os.IsTimeout(err) || !strings.HasSuffix(string(answer), "early") {
		t.Errorf("the client read %q, %v", answer, err)
	}
}

func TestAnUpstreamThatDiesIsReportedWhileTheClientPausesItsUpload(t *testing.T) {
	t.Parallel()
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadFull(r.Body, make([]byte, 3))
		conn, _, _ := http.NewResponseController(w).Hijack()
		conn.Close()
	})
	r := start(t, "{outbound: {out: {timeout: {read: 1h}}}, proxy: [{listen: 0, outbound: out, to: %q}]}", upstream.URL)
	answer, err := io.ReadAll(r.dial("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 99\r\n\r\nabc"))
	if !strings.HasPrefix(string(answer), "HTTP/1.1 502 ") || err != nil {
		t.Errorf("got %q, %v", answer, err)
	}
}
