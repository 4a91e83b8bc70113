package service

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"
)

// A counting is a way in which vendors enforce a limit.
type counting string

const (
	fixedWindow   counting = "fixed"
	slidingWindow counting = "sliding"
	tokenBucket   counting = "bucket"
)

// A meter counts one of a vendor's limits.
type meter struct {
	counting counting
	limit    float64
	period   time.Duration
	log      []charge
	used     float64
	last     time.Time
}

type charge struct {
	at   time.Time
	cost float64
}

// left returns what is left now, and how long until cost would pass.
func (m *meter) left(now time.Time, cost float64) (left float64, wait time.Duration) {
	switch m.counting {
	case fixedWindow:
		if !now.Truncate(m.period).Equal(m.last.Truncate(m.period)) {
			m.used = 0
		}
		wait = now.Truncate(m.period).Add(m.period).Sub(now)
	case slidingWindow:
		for ; len(m.log) > 0 && now.Sub(m.log[0].at) >= m.period; m.log = m.log[1:] {
			m.used -= m.log[0].cost
		}
		for i, excess := 0, m.used+cost-m.limit; excess > 0 && i < len(m.log); i++ {
			excess, wait = excess-m.log[i].cost, m.log[i].at.Add(m.period).Sub(now)
		}
	case tokenBucket:
		m.used = max(m.used-m.limit*float64(now.Sub(m.last))/float64(m.period), 0)
		wait = time.Duration((m.used + cost - m.limit) / m.limit * float64(m.period))
	}
	m.last = now
	return m.limit - m.used, wait
}

// A vendor limits requests and tokens. It charges a request's tokens when that arrives, and tells them in the response.
type vendor struct {
	latency time.Duration

	mu               sync.Mutex
	meters           [2]meter
	served, rejected int
	tokens           float64
}

func newVendor(how counting, requests, tokens int, period, latency time.Duration) *vendor {
	return &vendor{latency: latency, meters: [2]meter{{counting: how, limit: float64(requests), period: period}, {counting: how, limit: float64(tokens), period: period}}}
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tokens := must(strconv.Atoi(r.URL.Query().Get("tokens")))
	if wait := v.admit(w.Header(), [2]float64{1, float64(tokens)}); wait > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	time.Sleep(v.latency)
	w.Header().Set("Tokens", strconv.Itoa(tokens))
}

func (v *vendor) admit(h http.Header, costs [2]float64) (wait time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := time.Now()
	for i := range v.meters {
		if left, until := v.meters[i].left(now, costs[i]); left < costs[i] {
			wait = max(wait, until, 1)
		}
	}
	if wait > 0 {
		v.rejected++
		return wait
	}
	v.served, v.tokens = v.served+1, v.tokens+costs[1]
	for i, name := range []string{"requests", "tokens"} {
		m := &v.meters[i]
		m.used, m.log = m.used+costs[i], append(m.log, charge{now, costs[i]})
		left, until := m.left(now, 1)
		h.Add("RateLimit", fmt.Sprintf("%q;r=%d;t=%.0f", name, int(left), math.Ceil(max(until, 0).Seconds())))
	}
	return 0
}

// RoundTrip reaches the vendor with no socket, as fake time needs.
func (v *vendor) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	v.ServeHTTP(w, r)
	return w.Result(), nil
}

// figures returns the share that was used of the tighter limit, and the share of 429s.
func (v *vendor) figures(lasted time.Duration) (used, rejected float64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	periods := float64(lasted) / float64(v.meters[0].period)
	return max(float64(v.served)/v.meters[0].limit, v.tokens/v.meters[1].limit) / periods, float64(v.rejected) / float64(v.served+v.rejected)
}
