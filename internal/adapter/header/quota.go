package header

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// longestField bounds what is read of a rate limit field.
const longestField = 4096

// Hold returns how long a response asks its client to make no calls at all, or zero.
// That is the Retry-After of a refusal, or else the latest reset of a quota that is spent.
func Hold(status int, h http.Header) (hold time.Duration) {
	// With another status, as with a 202 or a 409, Retry-After concerns only that request.
	if status == http.StatusTooManyRequests || status == http.StatusForbidden || status == http.StatusServiceUnavailable {
		if wait := RetryAfter(h); wait > 0 {
			return wait
		}
	}
	for name, values := range h {
		if name == "Ratelimit" {
			for _, value := range values {
				hold = max(hold, spentFor(value, h))
			}
			continue
		}
		// As in X-RateLimit-Remaining, X-RateLimit-Remaining-Tokens and Anthropic-RateLimit-Tokens-Remaining.
		before, after, found := strings.Cut(name, "-Remaining")
		if found && (strings.Contains(before, "Ratelimit") || strings.Contains(before, "Rate-Limit")) && isZero(First(h, name)) {
			hold = max(hold, untilReset(First(h, before+"-Reset"+after), h))
		}
	}
	return hold
}

// spentFor reads a RateLimit field: `"api";r=0;t=30, "day";r=5;t=900`, or before draft 8 `limit=9, remaining=0, reset=30`.
func spentFor(field string, h http.Header) (hold time.Duration) {
	if len(field) > longestField {
		return 0
	}
	whole := map[string]string{}
	for item := range strings.SplitSeq(withoutStrings(field), ",") {
		own := map[string]string{}
		for parameter := range strings.SplitSeq(item, ";") {
			key, value, _ := strings.Cut(strings.ToLower(strings.TrimSpace(parameter)), "=")
			own[key], whole[key] = value, value
		}
		if isZero(own["r"]) {
			hold = max(hold, untilReset(own["t"], h))
		}
	}
	if isZero(whole["remaining"]) {
		hold = max(hold, untilReset(whole["reset"], h))
	}
	return hold
}

// withoutStrings drops the quoted strings of a structured field, which may hold any separator.
func withoutStrings(field string) string {
	var rest []byte
	for i, quoted := 0, false; i < len(field); i++ {
		switch {
		case field[i] == '"':
			quoted = !quoted
		case !quoted:
			rest = append(rest, field[i])
		case field[i] == '\\':
			i++
		}
	}
	return string(rest)
}

// isZero is false for -1, which some vendors send for no limit.
func isZero(text string) bool { return strings.HasPrefix(text, "0") && strings.Trim(text, "0.") == "" }

// untilReset reads seconds, Unix time in seconds or milliseconds, a duration such as 6m0s, or a date.
func untilReset(text string, h http.Header) time.Duration {
	const unixSeconds, unixMilliseconds, tooLarge = 1e9, 1e12, 1e15 // 1e9 is 2001 as a time, and 31 years as a wait.
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		switch {
		case n < 0 || n >= tooLarge || math.IsNaN(n):
			return 0
		case n >= unixMilliseconds:
			return until(time.UnixMilli(int64(n)), h)
		case n >= unixSeconds:
			return until(time.UnixMilli(int64(n*1000)), h)
		}
		return time.Duration(n * float64(time.Second))
	}
	if d, err := time.ParseDuration(text); err == nil {
		return max(d, 0)
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return until(at, h)
	}
	if at, err := http.ParseTime(text); err == nil {
		return until(at, h)
	}
	return 0
}
