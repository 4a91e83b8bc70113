package shed

import (
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/env"
)

func TestBaselineOnABusyCPUComesFromTheFirstAnswers(t *testing.T) {
	for _, c := range []struct {
		name    string
		sharing bool
		begun   int
		want    time.Duration
	}{
		{"few share a CPU", true, earliest, work},
		{"they wait for something else", false, earliest, (earliest - 2) * work},
		{"a large service", true, 100, (earliest - 2) * work},
	} {
		var f finder
		tickets := make([]ticket, c.begun)
		for i := range tickets {
			tickets[i] = f.admit(0)
		}
		f.sharing = c.sharing
		for i, early := range tickets[:earliest] {
			f.finish(env.Instant(0).Add(time.Duration(i+1)*work), early, seawall.Success)
		}
		if got := duration(f.unloaded); got != c.want {
			t.Errorf("%s: the baseline is %v, want %v", c.name, got, c.want)
		}
	}
}
