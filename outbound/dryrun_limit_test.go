package outbound_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
)

func TestARateLimitThatIsADryRunOnlyCountsWhileTheRestIsInForce(t *testing.T) {
	g, err := outbound.New(outbound.Config{RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, time.Hour), DryRun: true}})
	if err != nil {
		t.Fatal(err)
	}
	call := func() error { return g.Do(t.Context(), func(context.Context) error { return nil }) }
	if err := errors.Join(call(), call(), call(), g.Force("open")); err != nil {
		t.Fatal(err)
	}
	if err, s := call(), g.Stats(); !errors.Is(err, seawall.ErrOpen) || s.Refused.RateLimited != 0 || s.DryRuns.Refused.RateLimited != 2 {
		t.Errorf("got %v; refused %+v, in the dry run %+v", err, s.Refused, s.DryRuns.Refused)
	}
}
