package header

import (
	"net/http"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/call/hints"
)

// First is Header.Get for a name that is canonical already.
func First(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// Advice returns what a response says of retrying.
func Advice(h http.Header) hints.Advice {
	return hints.Advice(strings.ToLower(First(h, Retry.HTTP)))
}

// IsLastWord reports whether a response says that asking again would only get the same.
func IsLastWord(h http.Header) bool {
	return strings.EqualFold(First(h, Replayed.HTTP), "true") || strings.EqualFold(First(h, "Stripe-Should-Retry"), "false")
}

// RetryAfter reads seconds or a date.
func RetryAfter(h http.Header) time.Duration {
	text := First(h, "Retry-After")
	if delay, ok := Count(text, time.Second); ok {
		return delay
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	return until(at, h)
}

// until measures from the server's own Date where there is one, so that the clocks need not agree.
func until(at time.Time, h http.Header) time.Duration {
	now, err := http.ParseTime(First(h, "Date"))
	if err != nil {
		now = time.Now()
	}
	return max(at.Sub(now), 0)
}

// StartsStream reports whether a response's status and headers make it a stream.
func StartsStream(status int, h http.Header) bool {
	const events = "text/event-stream"
	kind := First(h, "Content-Type")
	return status == http.StatusSwitchingProtocols ||
		status == http.StatusOK && len(kind) >= len(events) && strings.EqualFold(kind[:len(events)], events)
}
