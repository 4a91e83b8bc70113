package seawallhttp

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/hints"
)

// Header names, in canonical form.
const (
	headerTimeout  = "Seawall-Timeout-Ms"
	headerPriority = "Seawall-Priority"
	headerAttempt  = "Seawall-Attempt"
	headerRetry    = "Seawall-Retry"
)

// first is Header.Get for a name that is canonical already.
func first(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// writeHints puts c in the headers of a request, in place of any that were copied
// from another request.
func writeHints(h http.Header, c hints.Call) {
	delete(h, headerTimeout)
	delete(h, headerPriority)
	delete(h, headerAttempt)
	if c.HasLeft {
		// Rounded up, so that the caller's own timeout fires before the server's.
		h[headerTimeout] = []string{strconv.FormatInt(ceil(c.Left, time.Millisecond), 10)}
	}
	if c.HasPriority {
		h[headerPriority] = []string{c.Priority.String()}
	}
	if c.Attempt > 1 {
		h[headerAttempt] = []string{strconv.Itoa(c.Attempt)}
	}
}

// readHints reads the headers of a request, ours and those of gRPC, Connect and
// Envoy. The shortest time wins, and an unreadable header counts as absent.
func readHints(h http.Header) (c hints.Call) {
	shorten := func(left time.Duration, ok bool) {
		if ok && (!c.HasLeft || left < c.Left) {
			c.Left, c.HasLeft = left, true
		}
	}
	shorten(parseCount(first(h, headerTimeout), time.Millisecond))
	shorten(parseCount(first(h, "Connect-Timeout-Ms"), time.Millisecond))
	shorten(parseGRPCTimeout(first(h, "Grpc-Timeout")))
	if left, ok := parseCount(first(h, "X-Envoy-Expected-Rq-Timeout-Ms"), time.Millisecond); left > 0 {
		shorten(left, ok) // To Envoy, zero means no timeout.
	}
	if priority := first(h, headerPriority); priority != "" {
		c.HasPriority = c.Priority.UnmarshalText([]byte(priority)) == nil
	}
	for _, name := range [...]string{headerAttempt, "X-Envoy-Attempt-Count"} {
		const most = 1_000_000
		n, _ := parseCount(first(h, name), 1)
		c.Attempt = max(c.Attempt, int(min(n, most)))
	}
	return c
}

// parseCount reads a whole number of units. A huge one gives the longest Duration.
func parseCount(digits string, unit time.Duration) (time.Duration, bool) {
	if digits == "" {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, 10, 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange):
		return 0, false
	case n > uint64(math.MaxInt64/unit):
		return math.MaxInt64, true
	}
	return time.Duration(n) * unit, true
}

func parseGRPCTimeout(text string) (time.Duration, bool) {
	if len(text) < 2 {
		return 0, false
	}
	units := [...]time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}
	unit := strings.IndexByte("HMSmun", text[len(text)-1])
	if unit < 0 {
		return 0, false
	}
	return parseCount(text[:len(text)-1], units[unit])
}

func readAdvice(h http.Header) hints.Advice {
	return hints.Advice(strings.ToLower(first(h, headerRetry)))
}

// readRetryAfter reads seconds or a date. A date is measured from the server's own
// Date where there is one, so that the clocks need not agree.
func readRetryAfter(h http.Header) time.Duration {
	text := first(h, "Retry-After")
	if delay, ok := parseCount(text, time.Second); ok {
		return delay
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(first(h, "Date"))
	if err != nil {
		now = time.Now()
	}
	return max(at.Sub(now), 0)
}

// ceil returns d in units, rounded up.
func ceil(d, unit time.Duration) int64 {
	n := int64(d / unit)
	if d%unit > 0 {
		n++
	}
	return n
}

// startsStream reports whether a response's status and headers make it a stream.
func startsStream(status int, h http.Header) bool {
	const events = "text/event-stream"
	kind := first(h, "Content-Type")
	return status == http.StatusSwitchingProtocols ||
		status == http.StatusOK && len(kind) >= len(events) && strings.EqualFold(kind[:len(events)], events)
}
