package lab_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// branching has a call that skips a column, a fallback, background work and a service that nobody uses.
const branching = `duration: 12s
outbound: {db: {}}
services:
  web: {calls: [{to: api, fallback: spare}, {to: db}], config: {service: settings}}
  api: {calls: [{to: db, outbound: db}]}
  db: {}
  spare: {}
  settings: {}
  a service that nobody uses, with a long name: {}
load: [{to: web, rate: 60/s}]
faults: [{at: 2s, for: 8s, flap: 2s, service: db, down: true}]
variants: [{name: calm, faults: []}]
`

// shown is the part of the diagram that is in view.
const shown = "#diagram > :not([hidden]) "

func TestTheUsersOwnSystemIsDrawnAndPlayed(t *testing.T) {
	p := open(t, site+"editor")
	p.load([]byte(branching))
	p.press("[value='/run']", kb.Enter)
	if boxes, arrows := p.count(shown+".box"), p.count(shown+".arrow"); boxes != 7 || arrows != 6 {
		t.Errorf("there are %d boxes and %d arrows", boxes, arrows)
	}
	if hidden := value[[]string](p, `[...document.querySelectorAll("`+shown+`.box")].filter(box => {
		const { e: x, f: y } = box.transform.baseVal[0].matrix;
		return box.getBBox().width > 184 || [...document.querySelectorAll("`+shown+`.arrow")].some(arrow => {
			for (let along = 0; along < arrow.getTotalLength(); along += 5) {
				const at = arrow.getPointAtLength(along);
				if (at.x > x + 1 && at.x < x + 183 && at.y > y && at.y < y + 50) return true;
			}
		});
	}).map(box => box.dataset.name)`); len(hidden) > 0 {
		t.Errorf("%v hide an arrow, or overflow", hidden)
	}
	p.press("#time", kb.Home+strings.Repeat(kb.ArrowRight, 3))
	if !p.has(shown+"[data-name=db][data-state=failing]") || p.count(shown+".arrow[data-state*=open]") != 1 {
		t.Errorf("in the fault it shows %s", p.text(shown))
	}
	if p.press("#time", kb.ArrowRight); p.has(shown + "[data-name=db][data-state=failing]") {
		t.Error("a fault that flaps is shown while it has lifted")
	}
	p.press("#time", kb.ArrowLeft)
	if p.press("#shown", kb.ArrowDown); !p.has(shown + "[data-name=db][data-state=well]") {
		t.Errorf("the variant shows %s", p.text(shown))
	}
}

func TestTheStoreIsDrawnWithItsFault(t *testing.T) {
	p := open(t, site+"editor")
	p.load([]byte(`duration: 9s
store: {delay: 1ms}
inbound: {api: {rate_limit: {rate: 100/s}}}
services: {web: {inbound: api}}
load: [{to: web, rate: 20/s}]
faults: [{at: 3s, for: 3s, store: true, hung: true}]`))
	p.press("[value='/run']", kb.Enter)
	p.wantText("[data-name='the store'][data-state=failing] .caption", "hung")
	p.wantText("figure svg", "the store: hung")
	if n := p.count("#diagram .arrow.background"); n != 1 {
		t.Errorf("%d arrows lead to the store", n)
	}
}

func TestProxiesAreLabelledAndTheirBreakersAreDrawn(t *testing.T) {
	p := open(t, site+"editor")
	p.load([]byte(`duration: 9s
inbound: {web: {}}
outbound: {db: {}}
proxy: [{inbound: web}, {outbound: db}]
services: {web: {inbound: web, calls: [{to: db, outbound: db}]}, db: {}}
load: [{to: web, rate: 60/s}]
faults: [{at: 1s, for: 7s, service: db, down: true}]`))
	p.press("[value='/run']", kb.Enter)
	p.wantText("[data-name=web] .proxy", "proxy in, out")
	if labels, open := p.count(".proxy"), p.count("#diagram .arrow[data-state=open]"); labels != 1 || open != 1 {
		t.Errorf("there are %d labels and %d open breakers", labels, open)
	}
}

func TestTheBreakerOfAProxyBeforeAServiceIsDrawn(t *testing.T) {
	p := open(t, site+"editor")
	p.load([]byte(`duration: 9s
inbound: {web: {}}
proxy: [{inbound: web}]
services: {web: {inbound: web}}
load: [{to: web, rate: 60/s}]
faults: [{at: 1s, for: 7s, service: web, down: true}]`))
	if p.press("[value='/run']", kb.Enter); p.count("#diagram .arrow[data-state*=open]") != 1 {
		t.Error("no breaker is open")
	}
}

// queueing has a queue whose taker is down for a while, and then restarts.
const queueing = `duration: 30s
services:
  web: {calls: [{to: mailer, async: true}]}
  mailer: {replicas: 2, work: 10ms, restart: 10s}
load: [{to: web, rate: 20/s, even: true}]
faults: [{at: 5s, for: 5s, service: mailer, down: true}]`

func TestABacklogAndTheReplicasThatAreUpAreDrawn(t *testing.T) {
	p := open(t, site+"editor")
	p.load([]byte(queueing))
	p.press("[value='/run']", kb.Enter)
	p.press("#time", kb.Home)
	p.wantText("[data-name=mailer] .caption", "2 up")
	p.press("#time", strings.Repeat(kb.ArrowRight, 14))
	p.wantText("[data-name=mailer][data-state=failing] .caption", "0 up")
	p.wantText("[data-name='queue for mailer'][data-state=strained] .caption", "200 held")

	p = openReport(t, queueing)
	for _, title := range []string{"Replicas that are up", "Backlog of each queue", "Age of the oldest message"} {
		if p.count("figure[aria-label^='"+title+"'] .line-1") == 0 {
			t.Errorf("the report does not draw %q", title)
		}
	}
}

func TestAFindingIsShownOnTheDiagramAndItsCureIsApplied(t *testing.T) {
	p := open(t, site+"editor")
	const stormy = `duration: 90s # my note
outbound: {db: {timeout: {attempt: 1s}, retry: {budget: off}, breaker: off, bulkhead: off}}
services: {db: {workers: 1, work: 150ms}}
load: [{to: db, rate: 4/s, even: true, outbound: db}]
faults: [{at: 10s, for: 5s, service: db, slow: 5}]
expect: [{from: 70s, success: 95%}]`
	p.load([]byte(stormy))
	p.press("[value='/run']", kb.Enter)
	p.wantText(".verdict", "failed")
	p.press("[value='/drill']", kb.Enter)
	findings := p.text("#results")
	p.wantText(".box[data-name=db][data-state=failing] .mark", "see 1")

	p.press("[data-scenario]", kb.Enter)
	p.wantText(shown+".box:has(.mark)", "queued")
	if !p.has(shown+"[data-name$=requests][data-state=failing]") || !p.has("#results:focus") {
		t.Errorf("the focus is lost, or the collapse shows as %s", p.text(shown))
	}
	if p.press("#shown", kb.ArrowDown); !p.has(shown + "[data-name$=requests][data-state=well]") {
		t.Errorf("the cure shows as %s", p.text(shown))
	}
	if p.press("#back", kb.Enter); p.text("#results") != findings || p.has("#back") {
		t.Errorf("going back shows %s", p.text("#results"))
	}

	p.press("[data-cured]", kb.Enter)
	if p.press("#undo", kb.Enter); p.text("#results") != findings || value[string](p, "editor.source.value") != stormy {
		t.Error("Undo did not bring back the text and the findings")
	}
	p.press("[data-cured]", kb.Enter)
	p.press("[value='/run']", kb.Enter)
	if text := value[string](p, "editor.source.value"); !strings.Contains(p.text(".verdict"), "passed") || !strings.Contains(text, "# my note") {
		t.Errorf("the run of\n%s\nshows %s", text, p.text(".summary"))
	}
}

// charging pays twice when a reply is lost.
const charging = `duration: 10s
outbound: {bank: {timeout: {attempt: 200ms}}}
services: {bank: {work: 5ms}}
load: [{to: bank, route: POST /pay, rate: 5/s, outbound: bank}]
faults: [{service: bank, lost_replies: 20%}]
expect: [{duplicated: 0}]
variants: [{name: calm, faults: []}]`

func TestADoubleWriteIsFoundAndCuredAndTheVariantIsNamed(t *testing.T) {
	p := open(t, site+"editor")
	p.load([]byte(charging))
	p.press("[value='/drill']", kb.Enter)
	p.wantText("#results .card", "calm")
	p.wantText(".finding .eyebrow", "A write runs twice")
	p.press("[data-scenario]", kb.Enter)
	p.wantText(shown+".box:has(.mark)", "bank")
	p.wantText("#results", "Writes that were done again")
	p.press("#back", kb.Enter)
	p.press("[data-cured]", kb.Enter)
	p.press("[value='/run']", kb.Enter)
	p.wantText(".verdict", "passed")
}

func TestBothFaultsOfAPairAreShown(t *testing.T) {
	p := open(t, site+"editor")
	// Either dependency can hold three of the four workers.
	p.load([]byte(`duration: 10s
outbound: {x: &walled {bulkhead: {limit: 3}, breaker: off, retry: off, timeout: {attempt: 20s, total: 20s}}, y: *walled}
services:
  web: {workers: 4, routes: [{match: /x, calls: [{to: x, outbound: x}]}, {match: /y, calls: [{to: y, outbound: y}]}, {match: /}]}
  x: {work: 1ms}
  y: {work: 1ms}
load:
  - {name: deep, to: web, route: /x, rate: 1/s, even: true, patience: 1s}
  - {name: deep, to: web, route: /y, rate: 1/s, even: true, patience: 1s}
  - {name: home, to: web, rate: 4/s, even: true, patience: 1s}`))
	p.press("[value='/drill']", kb.Enter)
	p.wantText("[data-name=x] .mark", "see 1")
	p.wantText("[data-name=y] .mark", "see 1")
	p.press("[data-scenario]", kb.Enter)
	p.wantText("figure svg", "x: ")
	p.wantText("figure svg", "y: ")
}

func TestPoliciesThatDoHarmAreShownAndReset(t *testing.T) {
	p := open(t, site+"editor")
	p.load([]byte(`duration: 20s
outbound: {db: {breaker: {cooldown: 60s, consecutive: 5}}} # my note
services: {db: {work: 100ms}}
load: [{to: db, rate: 4/s, even: true, outbound: db}]
faults: [{at: 5s, for: 2s, service: db, down: true}]
expect: [{from: 15s, success: 95%}]`))
	p.press("[value='/drill']", kb.Enter)
	p.wantText(".finding .eyebrow", "The policies do worse than none")
	p.wantText("[data-name=db][data-state=failing] .caption", "<1% of workers")
	p.press("[data-scenario]", kb.Enter)
	if !p.has(shown+"[data-name$=requests][data-state=failing]") || p.count(shown+".arrow[data-state=open]") != 1 {
		t.Errorf("the harm shows as %s", p.text(shown))
	}
	p.press("#back", kb.Enter)
	p.press("[data-cured]", kb.Enter)
	p.press("[value='/run']", kb.Enter)
	if text := value[string](p, "editor.source.value"); !strings.Contains(p.text(".verdict"), "passed") || strings.Contains(text, "cooldown") || !strings.Contains(text, "# my note") {
		t.Errorf("the run of\n%s\nshows %s", text, p.text(".summary"))
	}
}

func TestAFindingAboutTheStoreIsMarkedOnIt(t *testing.T) {
	p := open(t, site+"editor")
	p.load([]byte(`duration: 10s
store: {delay: 1ms, timeout: 5s}
inbound: {api: {rate_limit: {rate: 100/s}}}
services: {web: {inbound: api}}
load: [{to: web, rate: 5/s, patience: 500ms}]`))
	p.press("[value='/drill']", kb.Enter)
	p.wantText("[data-name='the store'][data-state=failing] .mark", "see 1")
	p.press("[data-scenario]", kb.Enter)
	p.wantText(shown+".box:has(.mark)", "the store")
}

func TestASurgeThatLastsToTheEndIsNamed(t *testing.T) {
	p := openReport(t, `duration: 9s
services: {web: {}}
load: [{to: web, rate: 5/s}, {name: fans, to: web, at: 3s, rate: 20/s}]`)
	p.wantText("figure svg", "fans: extra load")
}
