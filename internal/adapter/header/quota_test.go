package header

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func fields(lines string) http.Header {
	h := http.Header{"Date": {"Tue, 14 Nov 2023 22:13:20 GMT"}} // 1,700,000,000
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		h.Add(name, value)
	}
	return h
}

func TestWhatAResponseSaysOfItsQuota(t *testing.T) {
	for _, test := range []struct {
		status  int
		lines   string
		seconds float64
	}{
		{429, "Retry-After: 60", 60},
		{403, "Retry-After: Tue, 14 Nov 2023 22:13:25 GMT", 5},
		{503, "Retry-After: 2\nRateLimit: \"a\";r=0;t=30", 2},
		{202, "Retry-After: 60", 0},
		{409, "Retry-After: 60", 0},
		{429, "RateLimit: \"a\";r=0;t=30", 30},
		{200, `RateLimit: "a";r=1;t=30`, 0},
		{200, `RateLimit: "a"; t=3; r=0, "b";r=5;t=900, "c";r=0;t=2`, 3},
		{200, "RateLimit: \"a\";r=0;t=3\nRateLimit: \"b\";r=0;t=4", 4},
		{200, `RateLimit: "\",;r=0;t=9,";r=1;t=3`, 0},
		{200, `RateLimit: "a";r=0`, 0},
		{200, "RateLimit: limit=100, remaining=0, reset=7", 7},
		{200, "RateLimit-Remaining: 0\nRateLimit-Reset: 8", 8},
		{200, "x-ratelimit-remaining: 0\nx-ratelimit-reset: 1700000009", 9},
		{200, "X-Rate-Limit-Remaining: 0\nX-Rate-Limit-Reset: 1700000001500", 1.5},
		{200, "X-RateLimit-Remaining: 0.0\nX-RateLimit-Reset: 0.25", 0.25},
		{200, "X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 1699999000", 0},
		{200, "X-RateLimit-Remaining: 0\nX-RateLimit-Reset: NaN", 0},
		{200, "X-RateLimit-Remaining: none\nX-RateLimit-Reset: 5", 0},
		{200, "X-RateLimit-Remaining: -1\nX-RateLimit-Reset: 5", 0},
		{200, "x-ratelimit-remaining-tokens: 0\nx-ratelimit-reset-tokens: 6m0s\nx-ratelimit-remaining-requests: 1\nx-ratelimit-reset-requests: 1h", 360},
		{200, "anthropic-ratelimit-tokens-remaining: 0\nanthropic-ratelimit-tokens-reset: 2023-11-14T22:13:30Z", 10},
		{200, "X-Trial-Remaining: 0\nX-Trial-Reset: 5", 0},
	} {
		if got := Hold(test.status, fields(test.lines)); got.Seconds() != test.seconds {
			t.Errorf("%d with %q holds for %v, want %vs", test.status, test.lines, got, test.seconds)
		}
	}
}

func FuzzAHoldIsNeverNegativeAndNeedsAZero(f *testing.F) {
	f.Add(`"a\";r=0;t=1e300`, "0", "9e14")
	f.Add(`"a";r=0;t=-5`, "5", "-1h")
	f.Fuzz(func(t *testing.T, field, remaining, reset string) {
		got := Hold(http.StatusOK, http.Header{"Ratelimit": {field}, "X-Ratelimit-Remaining": {remaining}, "X-Ratelimit-Reset": {reset}})
		if got < time.Duration(0) || got > 0 && !strings.Contains(field+remaining, "0") {
			t.Errorf("%q, %q and %q hold for %v", field, remaining, reset, got)
		}
	})
}
