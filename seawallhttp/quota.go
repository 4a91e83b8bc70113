package seawallhttp

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/header"
	"github.com/seawall-go/seawall/internal/hints"
)

// writeQuota writes the RateLimit fields of the IETF's draft 10, and the older
// X-RateLimit ones, whose Reset is in seconds from now.
func writeQuota(h http.Header, q hints.Quota) {
	name := quote(q.Policy)
	reset := header.Ceil(q.Reset, time.Second)
	// The window is in whole seconds, so the quota grows with it to keep the rate.
	window := max(header.Ceil(q.Window, time.Second), 1)
	quota := float64(q.Limit) * float64(window) / max(q.Window.Seconds(), 1e-9)
	const most = 999_999_999_999_999 // of a structured field's integer
	h.Set("RateLimit-Policy", fmt.Sprintf("%s;q=%d;w=%d", name, int64(min(quota+1e-6, most)), window))
	h.Set("RateLimit", fmt.Sprintf("%s;r=%d;t=%d", name, min(int64(q.Remaining), most), reset))
	h.Set("X-RateLimit-Limit", strconv.Itoa(q.Limit))
	h.Set("X-RateLimit-Remaining", strconv.Itoa(q.Remaining))
	h.Set("X-RateLimit-Reset", strconv.FormatInt(reset, 10))
}

// quote returns name as a structured field's string, which holds only printable ASCII.
func quote(name string) string {
	if name == "" {
		name = "default"
	}
	return strconv.Quote(strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, name))
}
