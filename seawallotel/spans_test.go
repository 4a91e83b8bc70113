package seawallotel_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
)

func TestRetriesHedgesAndRefusalsAreMarkedOnTheCallersSpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := must(outbound.New(outbound.Config{Name: "db", Retry: retry.Config{
			Attempts: 2, Jitter: retry.NoJitter, Budget: retry.BudgetConfig{Floor: 2}, Hedge: retry.HedgeConfig{After: time.Second},
		}}))
		gate := must(inbound.New(inbound.Config{Name: "api", RateLimit: ratelimit.Config{Rate: ratelimit.Per(1, time.Hour)}}))
		r := watch(t, guard, gate)
		ctx, span := trace.NewTracerProvider().Tracer("test").Start(seawall.WithPriority(t.Context(), seawall.High), "call")
		for range 2 {
			_ = gate.Do(ctx, "client", func(ctx context.Context) error {
				_ = guard.Do(ctx, fail)
				_, _ = outbound.Hedge(ctx, guard, func(ctx context.Context) (int, error) { return 0, takes(1500 * time.Millisecond)(ctx) }, nil)
				return guard.Do(ctx, fail)
			})
		}
		var got []string
		for _, e := range span.(trace.ReadOnlySpan).Events() {
			attrs := attribute.NewSet(e.Attributes...)
			got = append(got, e.Name+" "+attrs.Encoded(attribute.DefaultEncoder()))
		}
		want := []string{
			"seawall.retried attempt=2,delay=0.1,dry_run=false,http.request.resend_count=1,policy=db",
			"seawall.hedged attempt=2,dry_run=false,policy=db",
			"seawall.over_budget attempt=2,dry_run=false,policy=db",
			"seawall.refused dry_run=false,policy=api,priority=high,reason=rate_limited",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		r.want("outbound.retry.hedged{dry_run=false,policy=db} 1")
	})
}
