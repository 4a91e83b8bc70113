package backends

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

const (
	// closePatience is how long the last spans may hold up the end of the process.
	closePatience = 2 * time.Second
	// quietAfterFailure is the least time between two lines about spans that were lost.
	quietAfterFailure = time.Minute
)

// Tracer returns the tracer that the OTEL_* variables ask for, or nil. The variables may be
// meant for a service beside the proxy, so one that it cannot follow is only logged.
func Tracer(logger *slog.Logger) telemetry.Tracer {
	exporter, err := newExporter()
	if err != nil {
		logger.Warn("tracing is off", "error", err)
	}
	if err != nil || exporter == nil {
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
	provider := sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithBatcher(&loggedExporter{SpanExporter: exporter, logger: logger}))
	logger.Info("sending spans over OTLP")
	return &tracer{provider, provider.Tracer("github.com/seawall-go/seawall/proxy"), slices.Contains(propagators, "tracecontext")}
}

func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func words(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// newExporter reads the variables that Go's SDK leaves to its caller. It returns nil if no spans are wanted.
func newExporter() (sdk.SpanExporter, error) {
	exporters := words(setting("OTEL_TRACES_EXPORTER"))
	endpoint := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), setting("OTEL_EXPORTER_OTLP_ENDPOINT"))
	switch {
	case setting("OTEL_SDK_DISABLED") == "true" || slices.Contains(exporters, "none") || len(exporters) == 0 && endpoint == "":
		return nil, nil
	case len(exporters) > 0 && !slices.Contains(exporters, "otlp"):
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %s, which the proxy does not have; set it to otlp", strings.Join(exporters, ","))
	}
	switch protocol := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), setting("OTEL_EXPORTER_OTLP_PROTOCOL")); protocol {
	case "grpc":
		return otlptracegrpc.New(context.Background())
	case "", "http/protobuf", "http/json":
		return otlptracehttp.New(context.Background())
	default:
		return nil, fmt.Errorf("OTLP has no protocol %s; set OTEL_EXPORTER_OTLP_PROTOCOL to grpc, http/protobuf or http/json", protocol)
	}
}

// A loggedExporter reports its own failures, once for many. The SDK calls it from one goroutine at a time.
type loggedExporter struct {
	sdk.SpanExporter
	logger *slog.Logger
	warned time.Time
	lost   int
}

// ExportSpans implements [sdk.SpanExporter].
func (e *loggedExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	if err == nil {
		return nil
	}
	if e.lost += len(spans); time.Since(e.warned) >= quietAfterFailure {
		e.logger.Warn("spans were not taken", "spans", e.lost, "error", err)
		e.warned, e.lost = time.Now(), 0
	}
	return nil
}

// Close implements [telemetry.Tracer].
func (t *tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // The process ends, whatever the collector does.
}
