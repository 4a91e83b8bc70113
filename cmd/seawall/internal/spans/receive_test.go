package spans

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// receive returns the address of a receiver, and the function that ends it.
func receive(t *testing.T, r *Recording) (address string, end func() error) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- r.Receive(ctx, listener) }()
	return listener.Addr().String(), func() error {
		cancel()
		return <-ended
	}
}

func post(url, media, encoding, body string) (status int, answer string) {
	request := must(http.NewRequest(http.MethodPost, url, strings.NewReader(body)))
	request.Header.Set("Content-Type", media)
	request.Header.Set("Content-Encoding", encoding)
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is, on the next line.
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestOnePortReceivesOverHTTPAndGRPC(t *testing.T) {
	var r Recording
	address, end := receive(t, &r)
	url := "http://" + address + "/v1/traces"
	if status, answer := post(url, "application/json; charset=utf-8", "", asJSON(checkout[0])); status != http.StatusOK || answer != "{}" {
		t.Errorf("JSON: %d %q", status, answer)
	}
	if status, answer := post(url, protobufType, "gzip", zipped(asProtobuf(checkout[1]))); status != http.StatusOK || answer != "" {
		t.Errorf("protobuf: %d %q", status, answer)
	}
	connection := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer connection.Close()
	for i, options := range [][]grpc.CallOption{nil, {grpc.UseCompressor("gzip")}} {
		must(ptraceotlp.NewGRPCClient(connection).Export(t.Context(), ptraceotlp.NewExportRequestFromTraces(asOTLP(checkout[2+i])), options...))
	}
	if err := end(); err != nil {
		t.Fatal(err)
	}
	if got := outline(tracesOf(t, &r)...); got != checkoutOutline {
		t.Errorf("it received\n%s", got)
	}
}

func TestAWrongRequestIsToldWhyAndEndsNothing(t *testing.T) {
	var r Recording
	address, end := receive(t, &r)
	for _, test := range []struct {
		path, media, encoding, body string
		status                      int
		answer                      string
	}{
		{"/v1/metrics", protobufType, "", "", http.StatusNotFound, "only traces"},
		{"/v1/traces", "text/plain", "", asJSON(checkout...), http.StatusUnsupportedMediaType, "send application/x-protobuf"},
		{"/v1/traces", protobufType, "zstd", "", http.StatusUnsupportedMediaType, "gzip"},
		{"/v1/traces", protobufType, "gzip", "plain", http.StatusBadRequest, "cannot be read"},
		{"/v1/traces", protobufType, "", "\xff\xff", http.StatusBadRequest, "not OTLP"},
		{"/v1/traces", jsonType, "", `{"resourceLogs":[]}`, http.StatusBadRequest, "OTLP logs"},
		{"/v1/traces", jsonType, "gzip", strings.Repeat(zipped(strings.Repeat(" ", 1<<20)), 33), http.StatusRequestEntityTooLarge, "32 MiB"},
		{"/v1/traces", protobufType, "", "", http.StatusOK, ""},
		{"/v1/traces", protobufType, "", asProtobuf(checkout...), http.StatusOK, ""},
	} {
		if status, answer := post("http://"+address+test.path, test.media, test.encoding, test.body); status != test.status || !strings.Contains(answer, test.answer) {
			t.Errorf("%d %q, want %d %q", status, answer, test.status, test.answer)
		}
	}
	if err := end(); err != nil || r.Spans() != len(checkout) {
		t.Errorf("%d spans came, and the error is %v", r.Spans(), err)
	}
}

func TestALimitOfTheRecordingEndsTheReceiver(t *testing.T) {
	var r Recording
	address, end := receive(t, &r)
	spans := make([]made, mostServices+1)
	for i := range spans {
		spans[i] = made{id: i + 1, service: string(rune('一' + i)), end: 1}
	}
	status, _ := post("http://"+address+"/v1/traces", protobufType, "", asProtobuf(spans...))
	if err := end(); status != http.StatusServiceUnavailable || err == nil || !strings.Contains(err.Error(), "more than 1000 services") {
		t.Errorf("the status is %d, and the error %v", status, err)
	}
}
