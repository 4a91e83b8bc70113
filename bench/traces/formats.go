package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"strings"
)

// A step is one of the spans that every trace has. Its times are shares of the request's, in hundredths.
type step struct {
	service, kind, route string
	parent, start, end   int
}

var steps = [...]step{
	{"web", "server", "/checkout", -1, 0, 100},
	{"web", "client", "/users", 0, 2, 20},
	{"users", "server", "/users", 1, 3, 19},
	{"users", "client", "/profiles", 2, 5, 17},
	{"web", "client", "/carts", 0, 22, 95},
	{"cart", "server", "/carts", 4, 23, 94},
	{"cart", "client", "/prices", 5, 25, 50},
	{"prices", "server", "/prices", 6, 26, 49},
	{"cart", "client", "/stock", 5, 52, 90},
	{"stock", "server", "/stock", 8, 53, 89},
}

// A span has about as many attributes as OpenTelemetry's HTTP libraries give one, and ids in its path.
type span struct {
	step
	trace, id, parent string
	start, end        int64 // in microseconds
	tags              [8][2]string
}

func spanOf(trace, n int) span {
	random := rand.New(rand.NewPCG(1, uint64(trace)))
	id, arrival, length := random.Uint64(), 1_700_000_000_000_000+int64(trace)*2000+random.Int64N(2000), 200+int64(300*random.ExpFloat64())
	s := span{step: steps[n], trace: fmt.Sprintf("%016x%016x", id, ^id), id: fmt.Sprintf("%016x", id+uint64(n))}
	if s.step.parent >= 0 {
		s.parent = fmt.Sprintf("%016x", id+uint64(s.step.parent))
	}
	s.start, s.end = arrival+length*int64(s.step.start), arrival+length*int64(s.step.end)
	s.tags = [...][2]string{
		{"http.request.method", "GET"}, {"url.path", fmt.Sprint(s.route, "/", id%1e7)}, {"url.scheme", "http"}, {"http.response.status_code", "200"},
		{"server.address", s.route[1:]}, {"network.peer.address", "10.0.3.17"}, {"network.protocol.version", "1.1"}, {"user_agent.original", "Go-http-client/1.1"},
	}
	return s
}

// list writes n items, with commas between them.
func list(to *bufio.Writer, before string, n int, item func(i int), after string) {
	fmt.Fprint(to, before)
	for i := range n {
		if i > 0 {
			fmt.Fprint(to, ",")
		}
		item(i)
	}
	fmt.Fprint(to, after)
}

func (s span) writeTags(to *bufio.Writer, before, format, after string) {
	list(to, before, len(s.tags), func(i int) { fmt.Fprintf(to, format, s.tags[i][0], s.tags[i][1]) }, after)
}

// otlpRequest has a resource for each step, so the spans of one trace lie far apart.
func otlpRequest(to *bufio.Writer, traces int, trace func(i int) int) {
	list(to, `{"resourceSpans":[`, len(steps), func(n int) {
		fmt.Fprintf(to, `{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":%q}}]},`, steps[n].service)
		list(to, `"scopeSpans":[{"spans":[`, traces, func(i int) {
			s := spanOf(trace(i), n)
			fmt.Fprintf(to, `{"traceId":"%s","spanId":"%s","parentSpanId":"%s","name":"GET","kind":%d,"startTimeUnixNano":"%d000","endTimeUnixNano":"%d000",`,
				s.trace, s.id, s.parent, map[string]int{"server": 2, "client": 3}[s.kind], s.start, s.end)
			s.writeTags(to, `"attributes":[`, `{"key":"%s","value":{"stringValue":"%s"}}`, `],"status":{}}`)
		}, "]}]}")
	}, "]}\n")
}

func otlpLines(to *bufio.Writer, traces int) {
	const batch = 50
	for first := 0; first < traces; first += batch {
		otlpRequest(to, batch, func(i int) int { return first + i })
	}
}

func otlpDocument(to *bufio.Writer, traces int) {
	const prime = 104_729
	otlpRequest(to, traces, func(i int) int { return i * prime % traces })
}

func jaeger(to *bufio.Writer, traces int) {
	list(to, `{"data":[`, traces, func(trace int) {
		list(to, `{"spans":[`, len(steps), func(n int) {
			s, references := spanOf(trace, n), ""
			if s.parent != "" {
				references = fmt.Sprintf(`{"refType":"CHILD_OF","traceID":"%s","spanID":"%s"}`, s.trace, s.parent)
			}
			fmt.Fprintf(to, `{"traceID":"%s","spanID":"%s","operationName":"GET","references":[%s],"startTime":%d,"duration":%d,"processID":"%s",`,
				s.trace, s.id, references, s.start, s.end-s.start, s.service)
			s.writeTags(to, `"tags":[{"key":"span.kind","type":"string","value":"`+s.kind+`"},`, `{"key":"%s","type":"string","value":"%s"}`, "]}")
		}, "],")
		services := []string{"web", "users", "cart", "prices", "stock"}
		list(to, `"processes":{`, len(services), func(i int) { fmt.Fprintf(to, `%[1]q:{"serviceName":%[1]q}`, services[i]) }, "}}")
	}, "]}")
}

func zipkin(to *bufio.Writer, traces int) {
	list(to, "[", traces*len(steps), func(i int) {
		s := spanOf(i/len(steps), i%len(steps))
		fmt.Fprintf(to, `{"traceId":"%s","id":"%s","kind":"%s","name":"get","timestamp":%d,"duration":%d,"localEndpoint":{"serviceName":"%s"},`,
			s.trace, s.id, strings.ToUpper(s.kind), s.start, s.end-s.start, s.service)
		if s.parent != "" {
			fmt.Fprintf(to, `"parentId":"%s",`, s.parent)
		}
		s.writeTags(to, `"tags":{`, `"%s":"%s"`, "}}")
	}, "]")
}
