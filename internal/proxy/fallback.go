package proxy

import (
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/check/route"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

// fallbacks stand outside the gate, so that they also cover its refusals and its
// deadline, and so that the policies count a failure as one.
type fallbacks struct {
	next   http.Handler
	table  route.Table
	routes map[string]*policyfile.Fallback
	owner  *listener
}

func withFallbacks(next http.Handler, list []policyfile.Fallback, owner *listener) http.Handler {
	if len(list) == 0 {
		return next
	}
	f := &fallbacks{next: next, routes: make(map[string]*policyfile.Fallback), owner: owner}
	for i, fallback := range list {
		_ = f.table.Add(fallback.Match) // The policy has checked it.
		f.routes[fallback.Match] = &list[i]
	}
	return f
}

// ServeHTTP implements [http.Handler].
func (f *fallbacks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	match, exact := f.table.Match(r)
	if !exact && header.IsSafe(r.Method) {
		f.next.ServeHTTP(w, r)
		return
	}
	s := &fallbackWriter{ResponseWriter: w, request: r, cache: &f.owner.cache}
	if exact {
		s.config = f.routes[match]
	}
	if exact && s.config.LastGood > 0 && shareable(r) {
		s.fetch = s.cache.beginFetch(resourceOf(r.Host, r.URL), keyOf(r, s.config.IgnoreHeaders))
		defer s.cache.endFetch(s.fetch)
	}
	defer s.forget()
	defer f.report(s)
	f.next.ServeHTTP(s, r) // It panics if a body breaks, so only a whole one is kept.
	if s.copy != nil && len(w.Header()) == s.headers {
		s.cache.put(s.fetch, s.copy)
	}
}

func (f *fallbacks) report(s *fallbackWriter) {
	if s.source != "" {
		telemetry.EntryOf(s).FellBack(s.source)
		name := hidden.Of(f.owner.gate.Load()).Config().Name
		f.owner.degraded.Emit(s.request.Context(), seawall.Event{Kind: seawall.Degraded, Policy: name, Route: s.config.Match, State: s.source})
	}
}

// A fallbackWriter is a ResponseWriter that swaps a failure for a fallback, copies a
// response that may serve as one, and withdraws those that a response outdates.
type fallbackWriter struct {
	http.ResponseWriter
	request *http.Request
	config  *policyfile.Fallback // nil for an unsafe request that has no fallback
	cache   *lastGoodCache
	fetch   *fetch // nil unless a last good response may answer the request

	begun   bool
	source  string        // of the fallback, once one has replaced the response
	copy    *keptResponse // while it is still fit to keep
	headers int           // how many there were before any trailer
}

// Unwrap serves [http.ResponseController].
func (s *fallbackWriter) Unwrap() http.ResponseWriter { return s.ResponseWriter }

// WriteHeader implements [http.ResponseWriter].
func (s *fallbackWriter) WriteHeader(status int) {
	if s.begun {
		return
	}
	switch s.begun = status >= 200; {
	case s.config != nil && isOutage(status):
		if s.replace(); s.source != "" {
			return
		}
	case !header.IsSafe(s.request.Method) && s.begun && status < http.StatusBadRequest:
		s.cache.withdraw(changedBy(s.request, s.Header()))
	case s.fetch != nil && supersedes(status):
		if status == http.StatusOK {
			s.copy = keep(s.request, s.fetch.began, s.cache.now(), s.Header(), s.config.LastGood)
		}
		if s.copy == nil { // An outage must not bring back what has been withdrawn.
			s.cache.withdrawVariant(s.fetch)
		}
	}
	s.ResponseWriter.WriteHeader(status)
	s.headers = len(s.Header())
}

// isOutage reports whether a status is an error in the sense of RFC 5861.
func isOutage(status int) bool {
	return status == http.StatusInternalServerError || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}

// Write implements [http.ResponseWriter].
func (s *fallbackWriter) Write(p []byte) (int, error) {
	if s.WriteHeader(http.StatusOK); s.source != "" {
		return len(p), nil
	}
	if s.copy != nil && !s.cache.extend(s.copy, p) {
		s.forget()
	}
	return s.ResponseWriter.Write(p)
}

func (s *fallbackWriter) forget() {
	if s.copy != nil {
		s.cache.endCopy(s.copy)
		s.copy = nil
	}
}

// replace sends the fallback, if there is one.
func (s *fallbackWriter) replace() {
	var kept *keptResponse
	if s.fetch != nil {
		if k := s.cache.get(s.fetch); k != nil && k.suits(s.request, s.cache.now(), s.config.LastGood) {
			kept = k
		}
	}
	if kept == nil && s.config.Status == 0 {
		return
	}
	h := s.Header()
	maps.DeleteFunc(h, func(name string, _ []string) bool { return name != "Connection" && !aboutQuota(name) })
	status, body := s.config.Status, []byte(s.config.Body)
	if kept != nil {
		status, body = http.StatusOK, kept.body
		maps.Copy(h, kept.header.Clone())
		h.Set("Age", strconv.FormatInt(int64(kept.ageAt(s.cache.now())/time.Second), 10))
		s.source = "last_good"
	} else {
		h.Set("Content-Type", "text/plain; charset=utf-8")
		h.Set("Cache-Control", "no-store")
		for name, value := range s.config.Headers {
			h.Set(name, value)
		}
		s.source = "default"
	}
	h.Set("Seawall-Fallback", s.source)
	h.Set("Content-Length", strconv.Itoa(len(body)))

	// The client need not wait for the end of the failure's body, nor can it hold
	// the request's permits by not reading. If it has gone, there is nobody to tell.
	control := http.NewResponseController(s.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(finishTimeout))
	s.ResponseWriter.WriteHeader(status)
	_, _ = s.ResponseWriter.Write(body)
	_ = control.Flush()
}

// aboutQuota reports whether a header tells one client of its own rate limit.
func aboutQuota(name string) bool {
	return strings.HasPrefix(strings.TrimPrefix(name, "X-"), "Ratelimit")
}
