package spans

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func without(spans []made, id int) []made {
	return slices.DeleteFunc(slices.Clone(spans), func(m made) bool { return m.id == id })
}

func changed(spans []made, change func(*made)) []made {
	spans = slices.Clone(spans)
	for i := range spans {
		change(&spans[i])
	}
	return spans
}

func TestTheStepsAroundAQueryAreNoCalls(t *testing.T) {
	postgres := tags{"db.system.name": "postgresql"}
	traces, notes := read(t, asProtobuf(
		made{id: 1, service: "web", kind: Server, name: "home", end: 100},
		made{id: 2, parent: 1, service: "web", kind: Client, name: "pg-pool.connect", end: 40, tags: postgres},
		made{id: 3, parent: 1, service: "web", kind: Client, name: "sql.conn.reset_session", start: 40, end: 41},
		made{id: 4, parent: 1, service: "web", kind: Client, name: "sql.conn.query", start: 41, end: 80, tags: tags{"db.statement": "SELECT 1"}},
		made{id: 5, parent: 1, service: "web", kind: Client, name: "sql.rows", start: 80, end: 81},
		made{id: 6, parent: 1, service: "web", kind: Client, name: "sql.tx.commit", start: 81, end: 90},
		made{id: 7, parent: 1, service: "web", kind: Client, name: "connect", start: 90, end: 99, tags: tags{"peer.service": "phone"}},
		made{trace: 2, id: 8, service: "web", name: "tcp.connect", end: 9},
		made{trace: 2, id: 9, parent: 8, service: "web", kind: Client, name: "dns.lookup", end: 5},
	))
	var called []string
	for _, trace := range traces {
		trace.Root.Walk(func(s *Span) {
			if s.Kind == Client {
				called = append(called, s.Peer)
			}
		})
	}
	if len(traces) != 1 || !slices.Equal(called, []string{"database", "database", "phone"}) || !hasNote(notes, noRequest, 1) {
		t.Errorf("%s\n%q", outline(traces...), notes)
	}
}

func TestUntidyTracesGiveATreeAndANote(t *testing.T) {
	web := made{id: 1, service: "web", kind: Server, name: "home", end: 100}
	get := tags{"http.method": "GET", "http.url": "http://pay.example.com/"}
	for name, test := range map[string]struct {
		spans []made
		note  note
		count int
		want  string
	}{
		"doubled": {slices.Concat(checkout, checkout[1:3]), doubled, 2, checkoutOutline},
		"a shared id": {changed(checkout, func(m *made) {
			switch m.id {
			case 3:
				m.id, m.parent = 2, 1
			case 4:
				m.parent = 2
			}
		}), sharedID, 1, checkoutOutline},
		"a clock that is an hour slow": {changed(checkout, func(m *made) {
			if m.service == "prices" {
				m.start, m.end = m.start-3_600_000, m.end-3_600_000
			}
		}), skewedClock, 1, checkoutOutline},
		"no client span": {without(checkout, 2), adopted, 1, `web server GET /cart/{id} 0-100
  prices server price 12-58 failed
    prices client SELECT 20-50 to mysql
`},
		"no server span": {changed(without(checkout, 3), func(m *made) {
			if m.id == 2 {
				m.tags = tags{"peer.service": "prices"}
			}
		}), noServer, 1, `web server GET /cart/{id} 0-100
  web client price 10-60 to prices
    prices server price 20-50 inferred
      prices client SELECT 20-50 to mysql
`},
		"no root": {checkout[2:], parentless, 1, "prices server price 0-46 failed partial\n  prices client SELECT 8-38 to mysql\n"},
		"two requests of an untraced caller": {[]made{
			{id: 1, parent: 9, service: "web", kind: Server, name: "a", end: 100}, {id: 2, parent: 8, service: "web", kind: Server, name: "b", start: 10, end: 20},
		}, parentless, 2, "web server a 0-100 partial\nweb server b 0-10 partial\n"},
		"a ring":    {[]made{{id: 1, parent: 2, service: "web", name: "a", end: 9}, {id: 2, parent: 1, service: "web", name: "a", end: 9}}, parentless, 1, "web internal a 0-9 partial\n  web internal a 0-9\n"},
		"backwards": {[]made{{id: 1, service: "web", name: "a", start: 9}}, backwards, 1, "web internal a 0-0\n"},
		"nameless":  {[]made{{id: 1, kind: Client, end: 9}}, noService, 1, "unknown-service client request 0-9 to unknown-peer\n"},
		"no kinds":  {[]made{web, {id: 2, parent: 1, service: "db", name: "a", start: 1, end: 9}}, noKind, 1, "web server home 0-100\n  db server a 1-9\n"},
		"a client under its database's name": {[]made{web, {id: 2, parent: 1, service: "cache", kind: Client, name: "a", start: 1, end: 9}},
			untraced, 1, "web server home 0-100\n  web client a 1-9 to cache\n"},
		"attempts within a call, and phases within those": {[]made{
			web, {id: 2, parent: 1, service: "web", kind: Client, name: "charge", start: 1, end: 50},
			{id: 3, parent: 2, service: "web", kind: Client, start: 2, end: 20, tags: get}, {id: 4, parent: 2, service: "web", kind: Client, start: 30, end: 50, tags: get},
			{id: 5, parent: 3, service: "web", kind: Client, name: "http.dns", start: 2, end: 3},
		}, untraced, 2, `web server home 0-100
  web internal charge 1-50
    web client GET / 2-20 to pay.example.com
    web client GET / 30-50 to pay.example.com
`},
		"a framework's span within the server's": {[]made{web, {id: 2, parent: 1, service: "web", kind: Server, start: 1, end: 99, tags: tags{"http.route": "/home"}}},
			nested, 1, "web server /home 0-100\n  web internal /home 1-99\n"},
		"a message in a trace of its own": {[]made{
			web, {id: 2, parent: 1, service: "web", kind: Producer, name: "mail", start: 5, end: 6},
			{trace: 2, id: 1, service: "mailer", kind: Consumer, name: "mail", start: 500, end: 501, link: [2]int{1, 2}},
			{trace: 2, id: 2, parent: 1, service: "mailer", kind: Producer, name: "sent", start: 501, end: 520},
			{trace: 3, id: 1, service: "audit", kind: Consumer, name: "sent", start: 600, end: 610, link: [2]int{2, 2}},
		}, joined, 2, `web server home 0-100
  web producer mail 5-6
    mailer consumer mail 500-520
      mailer producer sent 501-520
        audit consumer sent 600-610
`},
	} {
		exports := []string{asJSON(test.spans...)}
		if test.note != backwards {
			exports = append(exports, asJaeger(test.spans...))
		}
		for _, export := range exports {
			if traces, notes := read(t, export); outline(traces...) != test.want || !hasNote(notes, test.note, test.count) {
				t.Errorf("%s reads as\n%swith the notes %q", name, outline(traces...), notes)
			}
		}
	}
}

func TestACallThatNeverArrivedGoesToTheServiceAtItsAddress(t *testing.T) {
	call := made{id: 1, service: "web", kind: Client, end: 9, tags: tags{"http.url": "http://10.1.2.3:8080/"}}
	lost := call
	lost.trace, lost.start, lost.end = 2, 20, 30
	traces, _ := read(t, asJSON(call, made{id: 2, parent: 1, service: "prices", kind: Server, start: 1, end: 8}, lost))
	if got := traces[1].Root.Peer; got != "prices" {
		t.Errorf("it went to %s", got)
	}
}

// Each request waits for another time in its caller's pool, so no single one shows the offset.
func TestASkewedReplicaKeepsTheTimesBetweenItsRequests(t *testing.T) {
	var spans []made
	for i, wait := range []int{40, 0, 10, 80, 0, 20} {
		at, replica, skew := 1000*i, "right", 0
		if i < 4 {
			replica, skew = "fast", 700
		}
		spans = append(spans,
			made{trace: i + 1, id: 1, service: "web", kind: Client, start: at, end: at + wait + 22},
			made{trace: i + 1, id: 2, parent: 1, service: "db", instance: replica, kind: Server, start: at + wait + 1 + skew, end: at + wait + 21 + skew})
	}
	traces, notes := read(t, asJSON(spans...))
	for i, trace := range traces {
		if call := trace.Root; call.Start != time.Duration(madeAt+1000*i)*time.Millisecond || call.End-call.Children[0].End != time.Millisecond {
			t.Errorf("trace %d starts at %v:\n%s", i, call.Start, outline(trace))
		}
	}
	if len(notes) != 1 || !hasNote(notes, skewedClock, 1) {
		t.Errorf("the notes are %q", notes)
	}
}

func TestAServerThatOutlastsACallerWhoGaveUpIsNoSkew(t *testing.T) {
	traces, notes := read(t, asJSON(
		made{id: 1, service: "web", kind: Client, name: "a", end: 50, tags: tags{"error": "context deadline exceeded"}},
		made{id: 2, parent: 1, service: "db", kind: Server, name: "a", start: 45, end: 70}))
	if got := outline(traces...); got != "web client a 0-50 to db timed out\n  db server a 45-70\n" || len(notes) > 0 {
		t.Errorf("it reads as\n%swith the notes %q", got, notes)
	}
}

func TestATraceIsCutAtTheLimitOfDepth(t *testing.T) {
	var chain []made
	for id := 1; id <= deepestTrace+10; id++ {
		chain = append(chain, made{id: id, parent: id - 1, service: "web", end: 1})
	}
	traces, notes := read(t, asProtobuf(chain...))
	if depth := strings.Count(outline(traces...), "\n"); depth != deepestTrace || !hasNote(notes, tooDeep, 1) {
		t.Errorf("it is %d deep, with the notes %q", depth, notes)
	}
}

func TestAnySpansInAnyOrderGiveTheSameTidyTrees(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		number := func(most int) int { return rapid.IntRange(0, most).Draw(rt, "") }
		spans := make([]made, 1+number(25))
		for i := range spans {
			start := number(50)*100 + i // No two are alike, so that it is clear which copy counts.
			spans[i] = made{
				trace: 1 + number(1), id: 1 + number(15), parent: number(17), service: string(rune('a' + number(2))),
				kind: Kind(number(4)), start: start, end: start + number(50)*100 + i, link: [2]int{number(3), 1 + number(3)},
			}
			if spans[i].trace == 1 || spans[i].link[0] != 1 {
				spans[i].link[0] = 0
			}
		}
		want, _ := read(t, asProtobuf(spans...))
		rand.New(rand.NewPCG(uint64(number(1000)), 0)).Shuffle(len(spans), reflect.Swapper(spans))
		r := Recording{read: sorter{runLength: 1 + number(8)}}
		defer r.Close()
		if err := r.Read(t.Context(), "file", strings.NewReader(asProtobuf(spans...))); err != nil {
			rt.Fatal(err)
		}
		for range 2 {
			if got := tracesOf(t, &r); !reflect.DeepEqual(got, want) {
				rt.Fatalf("one order gives\n%sand another\n%s", outline(want...), outline(got...))
			}
		}
	})
}
