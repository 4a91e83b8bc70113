package proxy

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// beforeShop runs a proxy with the given listener settings. While the status is 0,
// the upstream answers with the headers that the query lists, and pad bytes of padding.
func beforeShop(t *testing.T, settings string) (r *rig, status *atomic.Int64) {
	status = new(atomic.Int64)
	return start(t, "{inbound: {a: {rate_limit: {rate: 1000/s}}}, proxy: [{listen: 0, inbound: a, to: %q, %s}]}", serve(t, func(w http.ResponseWriter, r *http.Request) {
		if status.Load() != 0 {
			w.Header().Set("X-Failure", "yes")
			fails(int(status.Load()))(w, r)
			return
		}
		for name, values := range r.URL.Query() {
			w.Header()[name] = values
		}
		pad, _ := strconv.Atoi(r.FormValue("Pad"))
		fmt.Fprint(w, "goods", strings.Repeat(".", pad))
		if r.URL.Path == "/break" {
			w.(http.Flusher).Flush()
			crashes(w, r)
		}
	}).URL, settings), status
}

const lastGood = "fallbacks: [{match: /, last_good: 1h, ignore_headers: cf-ray}]"

// kept waits until the requests so far have been wound up.
func (r *rig) kept() {
	await(r.t, "the requests to end", func() bool { return r.listeners[0].requests.Load() == 0 })
}

func TestTheLastGoodResponseAnswersAFailureAndNothingElse(t *testing.T) {
	t.Parallel()
	r, status := beforeShop(t, lastGood)
	r.get("/a?Etag=1&Age=7", "Cf-Ray: 1", "User-Agent: one").want(t, 200, "goods")
	r.kept()
	for _, failure := range []int64{500, 502, 503, 504} {
		status.Store(failure)
		h := r.get("/a?Etag=1&Age=7", "Cf-Ray: 2", "User-Agent: two", "Sec-Fetch-Mode: cors", "If-None-Match: 0").want(t, 200, "goods").header
		if age, _ := strconv.Atoi(h.Get("Age")); age < 7 || h.Get("Etag") != "1" || h.Get("Seawall-Fallback") != "last_good" || h["X-Failure"] != nil {
			t.Error(h)
		}
	}
	r.get("/other").want(t, 504, "broken")
	r.send(http.MethodPost, "/a?Etag=1&Age=7", "").want(t, 504, "broken")
	status.Store(429)
	r.get("/a?Etag=1&Age=7").want(t, 429, "broken")
	status.Store(404)
	r.get("/a?Etag=1&Age=7").want(t, 404, "broken")
	status.Store(500)
	r.get("/a?Etag=1&Age=7").want(t, 500, "broken")
}

func TestALastGoodResponseIsNeverOneUsersForAnother(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ path, first, second string }{
		{"/", "Authorization: ann", "Authorization: bob"},
		{"/", "Authorization: ann", "Via: nobody"},
		{"/", "Via: nobody", "Cookie: bob"},
		{"/", "Cookie: ann", "Cookie: ann"},
		{"/", "X-Api-Key: ann", "X-Api-Key: bob"},
		{"/", "X-Request-Identity: ann", "X-Request-Identity: bob"},
		{"/", "Forwarded-User: ann", "Forwarded-User: bob"},
		{"/", "Connection-Token: ann", "Connection-Token: bob"},
		{"/", "If-Account: ann", "If-Account: bob"},
		{"/", "Forwarded: host=ann.test", "Forwarded: host=bob.test"},
		{"/", "X-Forwarded-User: ann", "Via: nobody"},
		{"/", "Accept-Encoding: br", "Via: nobody"},
		{"/", "Cache-Control: no-store", "Via: nobody"},
		{"/?Set-Cookie=s", "Via: ann", "Via: bob"},
		{"/?Cache-Control=max-age%3D1,Private", "Via: ann", "Via: bob"},
		{"/?Cache-Control=public&Cache-Control=no-store", "Via: ann", "Via: bob"},
		{"/?Cache-Control=must-revalidate", "Via: ann", "Via: ann"},
		{"/?Cache-Control=stale-if-error%3D0", "Via: ann", "Via: ann"},
		{"/?Vary=accept,user-agent", "User-Agent: ann", "User-Agent: bob"},
		{"/?Vary=*", "Via: ann", "Via: ann"},
		{"/?Vary=X-Forwarded-For", "Via: ann", "Via: ann"},
		{"/break", "Via: ann", "Via: ann"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r, status := beforeShop(t, lastGood)
			if got := r.get(c.path, c.first); got.status != 200 {
				t.Fatal(got)
			}
			r.kept()
			status.Store(500)
			r.get(c.path, c.second).want(t, 500, "broken")
		})
	}
}

func TestLastGoodResponsesAreBoundedInBytesAndAge(t *testing.T) {
	t.Parallel()
	r, status := beforeShop(t, "last_good_bytes: 32000, fallbacks: [{match: /, last_good: 1h}, {match: /brief, last_good: 10ms}]")
	for i := range 50 {
		r.get(fmt.Sprintf("/%d?Pad=1500", i))
	}
	r.get("/large?Pad=2500")
	r.get("/brief")
	r.kept()
	time.Sleep(20 * time.Millisecond)
	status.Store(500)
	r.get("/49?Pad=1500").want(t, 200, "goods")
	for _, path := range []string{"/0?Pad=1500", "/large?Pad=2500", "/brief"} {
		r.get(path).want(t, 500, "broken")
	}
	if s := &r.listeners[0].cache; s.size() > 32000 || s.copying != 0 {
		t.Errorf("%d bytes are kept, and %d are counted as being copied", s.size(), s.copying)
	}
}

func TestAFixedResponseCoversFailuresTimeoutsAndRefusals(t *testing.T) {
	t.Parallel()
	r := start(t, `{inbound: {a: {timeout: 200ms}}, proxy: [{listen: 0, inbound: a, to: %q,
		fallbacks: [{match: GET /tips/, last_good: 1m, body: "[]", headers: {content-type: application/json}}]}]}`, serve(t, hangs).URL)
	if h := r.get("/tips/").want(t, 200, "[]").header; h.Get("Content-Type") != "application/json" || h.Get("Cache-Control") != "no-store" {
		t.Error(h)
	}
	_ = r.listeners[0].backends()[0].guard.Load().Force("open")
	if got := r.get("/tips/", "Cookie: ann"); got.body != "[]" || got.header["Retry-After"] != nil {
		t.Error(got)
	}
	r.get("/other").want(t, 503, "open")
}
