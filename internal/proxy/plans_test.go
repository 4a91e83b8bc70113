package proxy

import (
	"net/http"
	"testing"
	"time"
)

func TestAPlanGivesChosenKeysAnotherLimitOrNone(t *testing.T) {
	t.Parallel()
	r := start(t, `
inbound:
  api:
    rate_limit: {rate: 1/h, key: "header:X-Api-Key"}
    plans:
      gold: {keys: [ann], rate_limit: {rate: 3/h}}
      internal: {keys: [127.0.0.0/8], rate_limit: off}
proxy: {listen: 0, inbound: api, to: %q}`, serve(t, says("ok")).URL)
	for key, want := range map[string]int{"eve": 1, "ann": 3, "": 5, "127.0.0.1": 1} {
		passed := 0
		for range 5 {
			if r.get("/", "X-Api-Key: "+key).status == http.StatusOK {
				passed++
			}
		}
		if passed != want {
			t.Errorf("with the key %q, %d passed, want %d", key, passed, want)
		}
	}
	if got := r.get("/", "X-Api-Key: ann").want(t, 429, "rate_limited").header.Get("RateLimit-Policy"); got != `"gold";q=3;w=3600` {
		t.Errorf("the policy is %s", got)
	}
}

func TestASingleLimitOrRouteIsADryRun(t *testing.T) {
	t.Parallel()
	r := start(t, `
admin: 0
inbound:
  api:
    routes:
      - {match: /new, rate_limit: {rate: 1/h, dry_run: true}}
      - {match: /old, rate_limit: {rate: 1/h}}
      - {match: /slow, timeout: 1ms, dry_run: true, idempotency: {required: true}}
outbound: {app: {rate_limit: {rate: 1/h, dry_run: true}}}
proxy: {listen: 0, inbound: api, outbound: app, to: %q}`, serve(t, func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Millisecond) }).URL)
	for range 3 {
		if got := r.get("/new").want(t, 200, "").header.Get("RateLimit"); got != "" {
			t.Errorf("the client is told of a dry run: %s", got)
		}
	}
	r.get("/old").want(t, 200, "")
	r.get("/old").want(t, 429, "")
	r.send(http.MethodPost, "/slow", "").want(t, 200, "")
	r.awaitLog(`msg="dry run: would have stepped in" inbound=api refused_rate_limited=`)
	r.awaitLog(`msg="dry run: would have stepped in" outbound=app refused_rate_limited=`)
	r.awaitLog(`msg="stepped in" inbound=api refused_rate_limited=1` + "\n")
	if in, out := r.gate(), r.guard(); in.DryRuns.Refused.RateLimited != 2 || out.DryRuns.Refused.RateLimited != 4 || out.Refused.RateLimited != 0 || in.TimedOut != 0 {
		t.Errorf("the gate has %+v and %+v, the guard %+v and %+v", in.Counts, in.DryRuns, out.Counts, out.DryRuns)
	}
}
