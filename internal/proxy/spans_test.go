package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

// A receiver takes OTLP with the OpenTelemetry Collector's own service and decoders.
type receiver struct {
	ptraceotlp.UnimplementedGRPCServer
	mu    sync.Mutex
	spans []ptrace.Span // with the attributes of their resource too
}

func (c *receiver) Export(_ context.Context, req ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range req.Traces().ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, sent := range scope.Spans().All() {
				span := ptrace.NewSpan()
				sent.CopyTo(span)
				for key, value := range resource.Resource().Attributes().All() {
					value.CopyTo(span.Attributes().PutEmpty(key))
				}
				c.spans = append(c.spans, span)
			}
		}
	}
	return ptraceotlp.NewExportResponse(), nil
}

// receive starts a receiver, and points the environment at it.
func receive(t *testing.T, protocol string) *receiver {
	c := new(receiver)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	if protocol != "grpc" {
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", serve(t, func(_ http.ResponseWriter, r *http.Request) {
			req := ptraceotlp.NewExportRequest()
			decode := req.UnmarshalProto
			if protocol == "HTTP/JSON" {
				decode = req.UnmarshalJSON
			}
			if body, _ := io.ReadAll(r.Body); r.URL.Path != "/v1/traces" || decode(body) != nil {
				t.Errorf("%s got %q", r.URL, body)
			}
			_, _ = c.Export(r.Context(), req)
		}).URL)
		return c
	}
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	ptraceotlp.RegisterGRPCServer(server, c)
	go func() { _ = server.Serve(socket) }() // It fails only if the test has ended already.
	t.Cleanup(server.Stop)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+socket.Addr().String())
	return c
}

// end stops the proxy, which sends what it has left.
func (r *rig) end() {
	r.client.CloseIdleConnections()
	r.stop()
	<-r.done
}

// find returns the one span that has these fields, which are given as key=value.
func (c *receiver) find(t *testing.T, fields ...string) ptrace.Span {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	var found []ptrace.Span
	var all []map[string]any
	for _, span := range c.spans {
		has := span.Attributes().AsRaw()
		has["name"], has["kind"], has["status"], has["trace"], has["parent"] = span.Name(), span.Kind(), span.Status().Code(), span.TraceID(), span.ParentSpanID()
		if all = append(all, has); !slices.ContainsFunc(fields, func(field string) bool {
			key, want, _ := strings.Cut(field, "=")
			return fmt.Sprint(has[key]) != want
		}) {
			found = append(found, span)
		}
	}
	if len(found) != 1 {
		t.Fatalf("%d spans have %s, of %v", len(found), fields, all)
	}
	return found[0]
}

const clientTrace, clientSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

func tellsTrace(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.Header["Traceparent"], r.Header["Tracestate"])
}

func TestARequestHasASpanAndSoHasEachOfItsAttempts(t *testing.T) {
	for _, protocol := range []string{"", "HTTP/JSON", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			c := receive(t, protocol)
			t.Setenv("OTEL_SERVICE_NAME", "edge")
			t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "zone=b")
			var asked atomic.Int64
			upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if asked.Add(1) == 1 {
					crashes(w, r)
				}
				tellsTrace(w, r)
			}).URL
			r, log := startLogged(t, `
inbound: {api: {routes: [{match: "GET /orders/{id}", rate_limit: {rate: 1/h, burst: 1}}]}}
proxy: [{listen: 0, to: %q, inbound: api}]`, upstream)
			got := r.get("/orders/7?key=secret", "Traceparent: 00-"+clientTrace+"-"+clientSpan+"-01", "Tracestate: a=1", "Tracestate: b=2", "User-Agent: caf\xe9")
			log.next("trace_id=" + clientTrace)
			r.get("/orders/8").want(t, 429, "")
			odd := r.send("ODD", "/", "", "Traceparent: nonsense", "Tracestate: a=1")
			r.end()

			server := c.find(t, "kind=Server", "trace="+clientTrace, "parent="+clientSpan, "name=GET /orders/{id}", "http.route=/orders/{id}", "url.path=/orders/7", "status=Unset",
				"http.response.status_code=200", "service.name=edge", "zone=b", "user_agent.original=caf\ufffd", "seawall.request_id="+got.header.Get("X-Request-Id"))
			child := []string{"kind=Client", "trace=" + clientTrace, "parent=" + server.SpanID().String(), "url.full=" + upstream + "/orders/7", "server.address=127.0.0.1"}
			first := c.find(t, append(child, "status=Error", "error.type=failed", "http.request.resend_count=<nil>", "http.response.status_code=<nil>")...)
			second := c.find(t, append(child, "status=Unset", "http.request.resend_count=1", "http.response.status_code=200")...)
			got.want(t, 200, fmt.Sprintf("[00-%s-%s-01] [a=1 b=2]", clientTrace, second.SpanID()))
			if times := []uint64{
				uint64(server.StartTimestamp()), uint64(first.StartTimestamp()), uint64(first.EndTimestamp()),
				uint64(second.StartTimestamp()), uint64(second.EndTimestamp()), uint64(server.EndTimestamp()),
			}; !slices.IsSorted(times) {
				t.Errorf("the attempts are not in turn within their request: %v", times)
			}
			c.find(t, "seawall.reason=rate_limited", "seawall.refused_by=api", "http.response.status_code=429", "status=Unset", "parent=")
			fresh := c.find(t, "kind=Client", "name=HTTP", "http.request.method=_OTHER")
			odd.want(t, 200, fmt.Sprintf("[00-%s-%s-0", fresh.TraceID(), fresh.SpanID())).want(t, 200, "] []")
			if len(c.spans) != 6 {
				t.Errorf("there are %d spans", len(c.spans))
			}
		})
	}
}

func TestAFailedRPCAndAnOpenBreakerAreErrorsInTheirSpans(t *testing.T) {
	c := receive(t, "grpc")
	r := start(t, "{admin: 0, outbound: {cart: {}}, proxy: [{listen: 0, to: %q, outbound: cart}]}", serveCart(t, endsWith(codes.Unavailable, true)).url)
	caller := r.caller()
	caller.call(t.Context(), cartPay)
	r.send(http.MethodPut, r.adminURL("/outbound/cart/breaker"), "open").want(t, 200, "")
	r.get("/").want(t, 503, "")
	caller.Close()
	r.end()
	for _, kind := range []string{"Server", "Client"} {
		c.find(t, "kind="+kind, "status=Error", "rpc.grpc.status_code=14", "error.type=unavailable", "service.name=seawall")
	}
	c.find(t, "status=Error", "error.type=open", "seawall.refused_by=cart")
}

func TestTheStandardVariablesSayWhatIsTraced(t *testing.T) {
	const parent = "00-" + clientTrace + "-" + clientSpan + "-01"
	for variable, want := range map[string]struct {
		spans     int
		untouched bool
		log       string
	}{
		"OTEL_TRACES_EXPORTER=console, OTLP":      {2, false, "sending spans"},
		"OTEL_TRACES_SAMPLER=always_off":          {0, false, "sending spans"},
		"OTEL_PROPAGATORS=b3":                     {2, true, "propagator=b3"},
		"OTEL_SDK_DISABLED=TRUE":                  {0, true, ""},
		"OTEL_TRACES_EXPORTER=none":               {0, true, ""},
		"OTEL_EXPORTER_OTLP_ENDPOINT=":            {0, true, ""},
		"OTEL_EXPORTER_OTLP_ENDPOINT=127.0.0.1:1": {0, true, "is not a URL"},
		"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:1": {0, true, "is not a URL"},
		"OTEL_EXPORTER_OTLP_HEADERS=nonsense":     {2, false, `level=ERROR msg="parse headers"`},
		"OTEL_TRACES_SAMPLER=nonsense":            {2, false, `error="unsupported sampler`},
		"OTEL_BSP_SCHEDULE_DELAY=0":               {2, false, "variable=OTEL_BSP_SCHEDULE_DELAY"},
		"OTEL_TRACES_EXPORTER=zipkin":             {0, true, "set it to otlp"},
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=smtp": {0, true, "has no protocol smtp"},
	} {
		t.Run(variable, func(t *testing.T) {
			c := receive(t, "http/protobuf")
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
			r := before(t, tellsTrace)
			got := r.get("/", "Traceparent: "+parent).want(t, 200, clientTrace)
			r.end()
			if len(c.spans) != want.spans || strings.Contains(got.body, parent) != want.untouched || !strings.Contains(r.log.String(), want.log) {
				t.Errorf("there are %d spans, the upstream got %s, and the log is %s", len(c.spans), got.body, r.log.String())
			}
		})
	}
}

func TestACollectorThatHangsDelaysNoRequestAndWhatItLosesIsCounted(t *testing.T) {
	release := make(chan struct{})
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		<-release
		w.WriteHeader(http.StatusBadRequest)
	}).URL)
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "600000")
	t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "600000")
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "4")
	t.Setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "2")
	r := start(t, "{admin: 0, proxy: [{listen: 0, to: %q}]}", serve(t, says("ok")).URL)
	for range 20 {
		r.get("/").want(t, 200, "ok")
	}
	if !regexp.MustCompile(`\nseawall_spans_dropped_total 3\d\n`).MatchString(r.scrape().body) {
		t.Error("the metrics do not count the spans that found the queue full")
	}
	close(release)
	await(t, "the count of all spans", func() bool {
		return regexp.MustCompile(`"spans": \{\s*"dropped": 40\s`).MatchString(r.get(r.adminURL("/state")).body)
	})
	r.end()
	lines, told := regexp.MustCompile(`"spans were not taken" spans=(\d+) .*400 Bad Request`).FindAllStringSubmatch(r.log.String(), -1), 0
	for _, line := range lines {
		n, _ := strconv.Atoi(line[1])
		told += n
	}
	if len(lines) != 2 || told != 40 { // one at the first failure, and one at the end
		t.Errorf("the log is %s", r.log.String())
	}
}

func TestOnlyTheSpansThatACollectorRejectsAreCountedAsLost(t *testing.T) {
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		resp := ptraceotlp.NewExportResponse()
		resp.PartialSuccess().SetRejectedSpans(1)
		body, _ := resp.MarshalProto()
		w.Header().Set("Content-Type", "application/x-protobuf")
		_, _ = w.Write(body)
	}).URL)
	r := before(t, says("ok"))
	r.get("/").want(t, 200, "ok")
	r.end()
	r.awaitLog(`"spans were not taken" spans=1 `)
}

func TestASpanTellsOfADryRunAndDoesNotBlameAnUpstreamForAClientThatLeft(t *testing.T) {
	c := receive(t, "http/protobuf")
	r := start(t, "{admin: 0, outbound: {shop: {dry_run: true}}, proxy: [{listen: 0, to: %q, outbound: shop}]}", serve(t, stalls).URL)
	r.send(http.MethodPut, r.adminURL("/outbound/shop/breaker"), "open").want(t, 200, "")
	conn := r.dial("GET /begun HTTP/1.1\r\nHost: a\r\n\r\n")
	_, _ = conn.Read(make([]byte, 1))
	conn.Close()
	r.end()
	c.find(t, "kind=Server", "status=Unset", "seawall.reason=cancelled", "seawall.dry_run_reason=open", "seawall.dry_run_by=shop")
	c.find(t, "kind=Client", "status=Unset", "error.type=<nil>")
}
