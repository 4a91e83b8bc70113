package proxy

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/digest"
	"github.com/seawall-go/seawall/internal/lru"
)

type fingerprint = [digest.Size]byte

// shareable reports whether the response to r could be one for anybody.
func shareable(r *http.Request) bool {
	for _, name := range [...]string{"Authorization", "Cookie", "Range", "Upgrade"} {
		if _, ok := r.Header[name]; ok {
			return false
		}
	}
	_, forbidden := directives(r.Header)["no-store"]
	return r.Method == http.MethodGet && r.ContentLength == 0 && !forbidden
}

// impersonal reports whether a request header, by its canonical name, says nothing
// of who is signed in or which site is meant.
func impersonal(name string) bool {
	switch name {
	case "User-Agent", "Referer", "Connection", "Keep-Alive", "Cache-Control", "Pragma", "Priority", "Dnt", "Via",
		"If-None-Match", "If-Modified-Since", "Upgrade-Insecure-Requests", "X-Forwarded-For", "X-Real-Ip",
		"Traceparent", "Tracestate", "X-Request-Id", "X-Correlation-Id", "X-Amzn-Trace-Id", "X-Cloud-Trace-Context":
		return true
	}
	families := []string{"Sec-Fetch-", "Sec-Ch-", "Seawall-", "X-B3-"}
	return slices.ContainsFunc(families, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// keyOf covers the URL and every header that is not known to be impersonal, since
// any other, such as X-Api-Key, may name a user.
func keyOf(r *http.Request, ignored []string) fingerprint {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Header)), func(name string) bool {
		return impersonal(name) || slices.ContainsFunc(ignored, func(other string) bool { return strings.EqualFold(name, other) })
	})
	return fingerprintOf(r, names)
}

func fingerprintOf(r *http.Request, headers []string) fingerprint {
	parts := []string{r.Host, r.RequestURI}
	for _, name := range headers {
		parts = append(parts, name, strings.Join(r.Header.Values(name), "\n"))
	}
	return digest.Sum(parts...)
}

// list returns the members of a header that is a list.
func list(h http.Header, name string) []string {
	return strings.FieldsFunc(strings.Join(h[name], ","), func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}

func directives(h http.Header) map[string]string {
	found := make(map[string]string)
	for _, member := range list(h, "Cache-Control") {
		name, value, _ := strings.Cut(strings.ToLower(member), "=")
		found[name] = strings.Trim(value, `"`)
	}
	return found
}

func seconds(text string) time.Duration {
	n, _ := strconv.ParseUint(text, 10, 31) // Too many gives the most, and nonsense none.
	return time.Duration(n) * time.Second
}

// A keptResponse never changes once it is on the shelf.
type keptResponse struct {
	header http.Header
	body   []byte
	stored time.Time
	age    time.Duration // when it was stored
	life   time.Duration
	vary   []string
	varied fingerprint // the request's values of vary
}

// keep begins the copy of a 200 response, or returns nil if it may not serve again.
func keep(r *http.Request, h http.Header, life time.Duration) *keptResponse {
	control, vary := directives(h), list(h, "Vary")
	for _, name := range [...]string{"private", "no-store", "no-cache", "must-revalidate", "proxy-revalidate"} {
		if _, ok := control[name]; ok {
			return nil
		}
	}
	if h["Set-Cookie"] != nil || h["Trailer"] != nil || isEventStream(h) ||
		slices.Contains(vary, "*") || slices.ContainsFunc(vary, namesClient) {
		return nil
	}
	k := &keptResponse{header: h.Clone(), stored: time.Now(), age: seconds(h.Get("Age")), life: life, vary: vary, varied: fingerprintOf(r, vary)}
	if allowed, ok := control["stale-if-error"]; ok {
		k.life = min(life, seconds(control["max-age"])+seconds(allowed)-k.age)
	}
	maps.DeleteFunc(k.header, func(name string, _ []string) bool { return name == "Connection" || aboutQuota(name) })
	return k
}

func (k *keptResponse) size() int {
	const perResponse, perHeader = 512, 96 // about what the structures take
	size := perResponse + cap(k.body)
	for name, values := range k.header {
		for _, value := range values {
			size += perHeader + len(name) + len(value)
		}
	}
	return size
}

// A shelf holds one listener's last good responses, up to a number of bytes. The
// copies under way may take as many again.
type shelf struct {
	mu            sync.Mutex
	room          int
	used, copying int
	responses     lru.Map[fingerprint, *keptResponse]
}

func (s *shelf) size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}

func (s *shelf) resize(room int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.room = room
	s.trim()
}

// extend adds p to a copy under way, unless there is no room.
func (s *shelf) extend(k *keptResponse, p []byte) bool {
	s.mu.Lock()
	fits := len(k.body)+len(p) <= s.room/16 && s.copying+len(p) <= s.room
	if fits {
		s.copying += len(p)
	}
	s.mu.Unlock()
	if fits {
		k.body = append(k.body, p...)
	}
	return fits
}

func (s *shelf) endCopy(k *keptResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copying -= len(k.body)
}

func (s *shelf) put(key fingerprint, k *keptResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(key)
	s.responses.Put(key, k, s.room)
	s.used += k.size()
	s.trim()
}

// get returns the response under key, if it suits r and is no older than life.
func (s *shelf) get(key fingerprint, r *http.Request, life time.Duration) *keptResponse {
	s.mu.Lock()
	k, ok := s.responses.Get(key)
	s.mu.Unlock()
	if !ok || time.Since(k.stored) > min(life, k.life) || fingerprintOf(r, k.vary) != k.varied {
		return nil
	}
	return k
}

func (s *shelf) remove(key fingerprint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(key)
}

func (s *shelf) drop(key fingerprint) {
	if k, ok := s.responses.Get(key); ok {
		s.used -= k.size()
		s.responses.Delete(key)
	}
}

func (s *shelf) trim() {
	for s.used > s.room {
		s.drop(s.responses.Oldest())
	}
}
