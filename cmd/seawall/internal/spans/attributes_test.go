package spans

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// describe gives a span's attributes as "key=value | key=value".
func describe(kind Kind, name, text string) entry {
	var a attributes
	for pair := range strings.SplitSeq(text, " | ") {
		key, value, _ := strings.Cut(pair, "=")
		a.set(key, value)
	}
	e := entry{record: record{kind: kind}}
	a.describe(&e, name, false)
	return e
}

func TestNamesHoldNoData(t *testing.T) {
	for _, test := range []struct {
		kind                   Kind
		name, attributes, want string
	}{
		{Server, "GET", "http.request.method=GET | url.path=/v2/orders/1234/items", "GET /v2/orders/{id}/items"},
		{Server, "x", "http.method=get | http.target=/search?q=ann#top", "GET /search"},
		{Server, "x", "http.url=https://ann:secret@example.com:8443/a;jsessionid=1", "/a"},
		{Server, "x", "url.full=https://example.com?next=/ann", "/"},
		{Server, "x", "url.path=/users/ann/orders", "/users/{id}/orders"},
		{Server, "x", "url.path=/users/login", "/users/login"},
		{Server, "x", "url.path=/to/ann@example.com/550e8400-e29b-41d4-a716-446655440000", "/to/{id}/{id}"},
		{Server, "x", "url.path=/s/kQzXwPbnRt/deadbeefcafe/how-i-met-ann", "/s/{id}/{id}/{id}"},
		{Server, "x", "url.path=/oauth2/getToken", "/oauth2/getToken"},
		{Server, "post", "http.route=/users/:name/cards/<int:card>/{n:[0-9]+} | url.path=/users/ann/cards/1/2", "POST /users/{name}/cards/{card}/{n}"},
		{Server, "x", "http.method=GET | http.route=GET /users/export.csv", "GET /users/export.csv"},
		{Server, "x", "http.route=/orders/88123", "/orders/{id}"},
		{Server, "x", "http.route=/*path | url.path=/cart", "/cart"},
		{Server, "GET /users/{name}", "url.path=/users/ann", "GET /users/{name}"},
		{Server, "get /orders/17?for=ann", "", "GET /orders/{id}"},
		{Server, "HTTP GET http://example.com/orders/17", "", "HTTP GET /orders/{id}"},
		{Server, "x", "rpc.service=shop.v1.Cart | rpc.method=Add", "shop.v1.Cart/Add"},
		{Server, "mail ann@example.com from 10.0.0.1", "", "mail {id} from {id}"},
		{Server, "load user ann", "", "load user {id}"},
		{Server, "a\nb\x1b[2J", "", "a b[2J"},
		{Server, " post ", "", "POST"},
		{Server, "cafe\u0301", "", "caf\u00e9"},
		{Client, "get session:ann", "", "get session:{id}"},
		{Client, "SELECT name FROM users WHERE name = ann", "", "SELECT"},
		{Client, "find(ann)", "", "find"},
		{Client, "x", "db.statement=/* ann */ select * from t where a = 'ann' | db.sql.table=t", "SELECT t"},
		{Client, "x", "db.system.name=redis | db.query.text=GET ann", "GET"},
		{Client, "x", `db.system=mongodb | db.statement={"name":"ann"}`, "QUERY"},
		{Client, "x", "db.system=mongodb | db.operation.name=find", "FIND"},
		{Producer, "x", "messaging.destination.name=orders.8812.paid", "orders.{id}.paid"},
		{Consumer, "x", "messaging.destination=orders", "orders"},
	} {
		if got := describe(test.kind, test.name, test.attributes).name; got != test.want {
			t.Errorf("%q with %s is named %q, want %q", test.name, test.attributes, got, test.want)
		}
	}
}

func TestAPeerIsNamedByAnyConventionAndNeverByItsAddress(t *testing.T) {
	for attributes, want := range map[string]string{
		"peer.service=pay | server.address=api.example.com":        "pay",
		"server.address=API.example.com":                           "api.example.com",
		"net.peer.name=pay.shop.svc.cluster.local":                 "pay",
		"http.url=https://ann:secret@t88123.example.com:8443/a@b":  "example.com",
		"http.url=http://[::1]:8080/":                              "port-8080",
		"peer.service=10.0.0.1:9000":                               "port-9000",
		"server.address=10.0.0.1 | server.port=81":                 "port-81",
		"server.address=10.0.0.1":                                  "",
		"server.address=localhost | rpc.service=shop.Cart":         "shop.Cart",
		"db.system=postgresql | net.peer.name=10.0.0.1":            "postgresql",
		"db.system.name=mysql | server.address=orders.c8812.x.com": "orders",
		"db.statement=select 1":                                    "database",
	} {
		if got := describe(Client, "x", attributes).peer; got != want {
			t.Errorf("%s: %q, want %q", attributes, got, want)
		}
	}
}

func TestAStatusIsReadByAnyConvention(t *testing.T) {
	for attributes, want := range map[string]Status{
		"http.response.status_code=200":                             OK,
		"http.status_code=404 | error=true":                         OK,
		"error=false":                                               OK,
		"rpc.grpc.status_code=5 | error=true":                       OK,
		"error=":                                                    Failed,
		"http.status_code=503.0":                                    Failed,
		"http.status_code=429":                                      Failed,
		"http.status_code=504 | error=Gateway Timeout":              Failed,
		"rpc.grpc.status_code=14":                                   Failed,
		"otel.status_code=ERROR":                                    Failed,
		"rpc.response.status_code=DEADLINE_EXCEEDED":                TimedOut,
		"error=true | error.type=java.net.SocketTimeoutException":   TimedOut,
		"error=true | otel.status_description=connect ETIMEDOUT ::": TimedOut,
		"error=context canceled":                                    Canceled,
		"http.status_code=499":                                      Canceled,
	} {
		if got := describe(Client, "x", attributes).status; got != want {
			t.Errorf("%s: %v, want %v", attributes, got, want)
		}
	}
}

func TestATraceHasTheProbabilityThatItsSpansCarry(t *testing.T) {
	for _, test := range []struct {
		tags tags
		want float64
	}{
		{nil, 0},
		{tags{"w3c.tracestate": "ot=th:0"}, 1},
		{tags{"w3c.tracestate": "vendor=th:8, ot=rv:abcdef01234567;th:c"}, 0.25},
		{tags{"w3c.tracestate": "ot=th:08"}, 31.0 / 32},
		{tags{"w3c.tracestate": "ot=p:3;r:5"}, 0.125},
		{tags{"w3c.tracestate": "ot=p:63"}, 0},
		{tags{"sampler.type": "probabilistic", "sampler.param": "0.001"}, 0.001},
		{tags{"sampler.type": "ratelimiting", "sampler.param": "0.5"}, 0},
		{tags{"SampleRate": "20"}, 0.05},
		{tags{"SampleRate": "0"}, 0},
		{tags{"sampling.probability": "NaN"}, 0},
	} {
		spans := []made{{id: 1, service: "web", end: 9}, {id: 2, parent: 1, service: "web", end: 9, tags: test.tags}}
		for _, export := range []string{asJSON(spans...), asJaeger(spans...), asZipkin(spans...)} {
			if traces, _ := read(t, export); traces[0].Probability != test.want {
				t.Errorf("%v: %v, want %v", test.tags, traces[0].Probability, test.want)
			}
		}
	}
}

func TestWordsThatVaryFallIntoPatternsAndRoutesDoNot(t *testing.T) {
	var spans []made
	add := func(key, path string) {
		spans = append(spans, made{trace: len(spans) + 1, id: 1, service: "web", kind: Server, end: 1, tags: tags{key: path}})
	}
	for i := range 15 {
		word := "word" + string(rune('g'+i))
		add("url.path", "/blog/"+word+"/feed")
		add("http.route", "/admin/"+word)
		for range 3 {
			add("url.path", "/api/"+word)
			add("url.path", "/shops/"+word)
		}
	}
	traces, notes := read(t, asProtobuf(spans...))
	counts := map[string]int{}
	for _, trace := range traces {
		counts[trace.Root.Name]++
	}
	if len(counts) != 32 || counts["/blog/{id}/feed"] != 15 || counts["/shops/{id}"] != 45 || !hasNote(notes, patterned, 30) {
		t.Errorf("the names are %v, with the notes %q", counts, notes)
	}
}

func TestAWordOfAPathStaysOnlyIfItIsShownToBeARoute(t *testing.T) {
	var spans []made
	want := map[string]int{}
	for _, test := range []struct {
		kind       Kind
		times      int
		path, code string
		want       string
	}{
		{Server, 9, "/blog/ann", "200", "/blog/{id}"},
		{Server, 1, "/blog/bob/comments", "200", "/blog/{id}/comments"},
		{Server, 10, "/blog/popular", "200", "/blog/popular"},
		{Server, 1, "/api/v2/trips/17/val", "200", "/api/v2/trips/{id}/{id}"},
		{Server, 1, "/dispatch", "200", "/dispatch"},
		{Server, 30, "/carla", "404", "/{id}"},
		{Server, 1, "/trips/17", "404", "/trips/{id}"},
		{Server, 1, "/trips/18", "200", "/trips/{id}"},
		{Client, 30, "/wiki/ann", "200", "/wiki/{id}"},
		{Client, 30, "/v1/holds/17/cancel", "200", "/v1/holds/{id}/cancel"},
	} {
		want[test.want] += test.times
		for range test.times {
			spans = append(spans, made{trace: len(spans) + 1, id: 1, service: "web", kind: test.kind, end: 1, tags: tags{"url.path": test.path, "http.status_code": test.code}})
		}
	}
	traces, _ := read(t, asProtobuf(spans...))
	got := map[string]int{}
	for _, trace := range traces {
		got[trace.Root.Name]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("the names are %v, want %v", got, want)
	}
}

func TestTheCatalogIsBounded(t *testing.T) {
	c, last := newCatalog(), uint32(0)
	for i := range mostNames + 10 {
		last = c.name(fmt.Sprint("GET /blog/word", i), new(notes))
	}
	if got := c.texts[last]; got != "GET /blog/{id}" || len(c.texts) > mostNames+1 {
		t.Errorf("the last of %d names is %q", len(c.texts), got)
	}
	for i := range mostServices + 1 {
		if _, err := c.process(origin{service: fmt.Sprint(i)}); (err != nil) != (i == mostServices) {
			t.Fatalf("service %d: %v", i, err)
		}
	}
}

func FuzzAttributes(f *testing.F) {
	f.Add(uint8(Client), "GET /users/17", "http.url=https://a:b@example.com:1/x?y | w3c.tracestate=ot=th:8")
	f.Add(uint8(Server), "a:b c/1.d", "http.route=/a/<int:b>/{c:d} | http.status_code=500")
	f.Add(uint8(Client), "x", "db.statement=/* a */ -- b\n(select 1) | db.sql.table=t")
	f.Fuzz(func(t *testing.T, kind uint8, name, attributes string) {
		e := describe(Kind(kind%5), name, attributes)
		for _, text := range []string{e.name, e.method, e.peer} {
			if len(text) > longestName || !utf8.ValidString(text) || strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) {
				t.Errorf("%q is not a short line of text", text)
			}
		}
		if e.name == "" || strings.ContainsAny(e.name, "?@=") || !(e.probability >= 0 && e.probability <= 1) {
			t.Errorf("the name is %q, and the probability %v", e.name, e.probability)
		}
		beginningOf(e.name)
	})
}
