package backends

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// This file reads the OTEL_* variables that Go's SDK leaves to its caller, or reads otherwise than their specification says.

// The specification's default endpoints. The SDK would use TLS with them.
var defaultHTTP, defaultGRPC = "localhost:4318", "localhost:4317"

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func setting(name string) string { return strings.ToLower(variable(name)) }

func otlp(name string) string {
	return cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_"+name), variable("OTEL_EXPORTER_OTLP_"+name))
}

func words(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func positive(name string, usual int, logger *slog.Logger) int {
	text := variable(name)
	if n, err := strconv.Atoi(text); err == nil && n > 0 {
		return n
	}
	if text != "" {
		logger.Warn("a variable is ignored, since it is not a number above zero", "variable", name)
	}
	return usual
}

func wantsSpans() (bool, error) {
	switch exporters := words(setting("OTEL_TRACES_EXPORTER")); {
	case setting("OTEL_SDK_DISABLED") == "true" || slices.Contains(exporters, "none"):
		return false, nil
	case len(exporters) == 0:
		return otlp("ENDPOINT") != "", nil
	case !slices.Contains(exporters, "otlp"):
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %s, which the proxy does not have; set it to otlp", strings.Join(exporters, ","))
	}
	return true, nil
}

func newExporter() (sdk.SpanExporter, error) {
	switch protocol, endpoint := strings.ToLower(otlp("PROTOCOL")), otlp("ENDPOINT"); protocol {
	case "grpc":
		return newGRPCExporter(endpoint)
	case "", "http/protobuf":
		return newHTTPExporter(endpoint, otlptracehttp.EncodingProtobuf)
	case "http/json":
		return newHTTPExporter(endpoint, otlptracehttp.EncodingJSON)
	default:
		return nil, fmt.Errorf("OTLP has no protocol %s; set OTEL_EXPORTER_OTLP_PROTOCOL to grpc, http/protobuf or http/json", protocol)
	}
}

// errEndpoint does not quote the endpoint, which may hold a password.
var errEndpoint = errors.New("the OTLP endpoint is not a URL; set OTEL_EXPORTER_OTLP_ENDPOINT to one such as http://collector:4318")

func newHTTPExporter(endpoint string, encoding otlptracehttp.Encoding) (sdk.SpanExporter, error) {
	options := []otlptracehttp.Option{otlptracehttp.WithEncoding(encoding)}
	if endpoint == "" {
		options = append(options, otlptracehttp.WithEndpoint(defaultHTTP), otlptracehttp.WithInsecure())
	} else if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errEndpoint
	}
	return otlptracehttp.New(context.Background(), options...)
}

func newGRPCExporter(endpoint string) (sdk.SpanExporter, error) {
	var options []otlptracegrpc.Option
	switch _, err := url.Parse(endpoint); {
	case endpoint == "":
		options = append(options, otlptracegrpc.WithEndpoint(defaultGRPC), otlptracegrpc.WithInsecure())
	case err != nil && strings.Contains(endpoint, "/"):
		return nil, errEndpoint
	case err != nil: // It is an address such as 10.0.0.1:4317, in place of which the SDK would use its default.
		options = append(options, otlptracegrpc.WithEndpoint(endpoint))
	}
	return otlptracegrpc.New(context.Background(), options...)
}
