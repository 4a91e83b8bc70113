package backends

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

func TestSpansReachACollectorThatIsNotNamedByAURL(t *testing.T) {
	var exports atomic.Int64
	collector := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { exports.Add(1) }))
	collector.Config.Protocols = new(http.Protocols)
	collector.Config.Protocols.SetHTTP1(true)
	collector.Config.Protocols.SetUnencryptedHTTP2(true)
	collector.Start()
	defer collector.Close()
	address := collector.Listener.Addr().String()
	defer func(http, grpc string) { defaultHTTP, defaultGRPC = http, grpc }(defaultHTTP, defaultGRPC)
	defaultHTTP, defaultGRPC = address, address

	for name, variables := range map[string]string{
		"the default for HTTP": "OTEL_TRACES_EXPORTER=otlp",
		"the default for gRPC": "OTEL_TRACES_EXPORTER=otlp OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
		"an address for gRPC":  "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_INSECURE=true OTEL_EXPORTER_OTLP_ENDPOINT=" + address,
	} {
		t.Run(name, func(t *testing.T) {
			for pair := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			tracer := Tracer(slog.New(slog.DiscardHandler))
			tracer.Begin(&telemetry.Request{}, http.Header{}).End()
			if tracer.Close(); exports.Swap(0) == 0 {
				t.Error("the collector got nothing")
			}
		})
	}
}
