package backends

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

// closePatience is how long the last spans may hold up the end of the process.
const closePatience = 2 * time.Second

// Tracer returns the tracer that the OTEL_* variables ask for, or nil. The variables may be
// meant for a service beside the proxy, so one that it cannot follow is only logged.
func Tracer(logger *slog.Logger) telemetry.Tracer {
	wanted, err := wantsSpans()
	var exporter sdk.SpanExporter
	if wanted {
		// The SDK would write to standard error by itself, in a format of its own.
		otel.SetLogger(logr.FromSlogHandler(logger.Handler()))
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("OpenTelemetry reports a problem", "error", err) }))
		exporter, err = newExporter()
	}
	if err != nil {
		logger.Warn("tracing is off", "error", err)
	}
	if err != nil || !wanted {
		return nil
	}
	service, err := resource.New(context.Background(),
		resource.WithAttributes(attribute.String("service.name", "seawall")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		logger.Warn("a part of OTEL_RESOURCE_ATTRIBUTES is left out", "error", err)
	}
	propagators := words(cmp.Or(setting("OTEL_PROPAGATORS"), "tracecontext"))
	for _, name := range propagators {
		if name != "tracecontext" && name != "baggage" && name != "none" {
			logger.Warn("the proxy knows only the propagator tracecontext, and passes other headers on unchanged", "propagator", name)
		}
	}
	queue := newSpanQueue(exporter, logger)
	provider := sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithSpanProcessor(queue))
	logger.Info("sending spans over OTLP")
	return &tracer{provider, queue, provider.Tracer("github.com/seawall-go/seawall/proxy"), slices.Contains(propagators, "tracecontext")}
}

// Dropped implements [telemetry.Tracer].
func (t *tracer) Dropped() int64 { return t.queue.dropped.Load() }

// Close implements [telemetry.Tracer].
func (t *tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // The queue has logged what is lost.
}
