//go:build !race

package suite_test

import (
	"math"
	"testing"
)

func TestABacklogGrowsAndDrainsAtTheDifferenceOfTheRates(t *testing.T) {
	t.Parallel()
	// For 20s it grows by 40 a second, and then it shrinks by 50 - 40.
	for _, fault := range []string{"down: true", "hung: true"} {
		r := run(t, `
duration: 130s
services: {web: {calls: [{to: mailer, async: true}]}, mailer: {workers: 5, work: 100ms}}
load: [{to: web, rate: 40/s, even: true}]
faults: [{at: 10s, for: 20s, service: mailer, %s}]
expect: [{success: 100%%, p99: 1ms, recover: 75s to 82s}, {backlog: 795 to 810, age: 19.9s to 20.2s}, {from: 115s, backlog: 5}]`, fault)
		q := r.Queues["web/mailer"]
		near(t, "the backlog halfway", float64(q.Timeline[69].Backlog), 400, 0.03)
		near(t, "the age halfway", q.Timeline[69].OldestSeconds, 10, 0.03)
		if q.Sent != 5200 || q.Delivered != 5200 || q.Dropped != 0 {
			t.Errorf("%s: of %d, %d were delivered and %d dropped", fault, q.Sent, q.Delivered, q.Dropped)
		}
	}
}

func TestABacklogIsAsLongAsErlangCSays(t *testing.T) {
	t.Parallel()
	for _, consumers := range []string{"{to: three, async: true}", "{to: many, async: true, pool: 1}"} {
		r := run(t, `
duration: 3000s
services: {web: {calls: [%s]}, three: {workers: 3, work: {mean: 200ms}}, many: {replicas: 3, work: {mean: 200ms}}}
load: [{to: web, rate: 9/s}]`, consumers)
		var sum float64
		for _, q := range r.Queues {
			for _, second := range q.Timeline {
				sum += float64(second.Backlog)
			}
		}
		near(t, "the mean backlog of "+consumers, sum/3000, 1.8+erlangC(3, 1.8)*1.8/(3-1.8), 0.06)
	}
}

func TestAQueueThatNeverCatchesUpHasNotRecovered(t *testing.T) {
	r := run(t, `
duration: 30s
services: {web: {calls: [{to: mailer, async: true}]}, mailer: {workers: 1, work: 50ms}}
load: [{to: web, rate: 10/s}]
faults: [{at: 5s, service: mailer, slow: 4}]
expect: [{success: 100%%, recover: never}]`)
	if after := r.Queues["web/mailer"].CaughtUpSeconds; after != nil {
		t.Errorf("it caught up after %vs", *after)
	}
}

func TestAMessageThatFailsComesAgainUnlessItIsSentOnce(t *testing.T) {
	const scenario = `
duration: 20s
inbound: {g: {idempotency: {}}}
services: {web: {calls: [{to: mailer, route: POST /mail, async: true, %s}]}, mailer: {errors: 20%%, inbound: g}}
load: [{to: web, rate: 100/s, even: true}]`
	for _, keys := range []string{"verb: do", "keyed: true"} {
		r := run(t, scenario, keys)
		near(t, "the messages delivered with "+keys, float64(r.Queues["web/mailer"].Delivered), 2000, 0)
		near(t, "the amplification with "+keys, r.Amplification, 1/0.8, 0.03)
	}
	q := run(t, scenario, "verb: once").Queues["web/mailer"]
	near(t, "the messages delivered once", float64(q.Delivered), 1600, 0.03)
	near(t, "the messages that ended", float64(q.Delivered+q.Dropped), 2000, 0)
}

func TestAKeyKeepsAMessageThatComesAgainFromRunningTwice(t *testing.T) {
	const scenario = `
duration: 10s
inbound: {g: {idempotency: {}}}
outbound: {c: {timeout: {attempt: 100ms}, retry: off, breaker: off}}
services: {web: {calls: [{to: mailer, route: POST /mail, outbound: c, async: true, keyed: %v}]}, mailer: {inbound: g}}
load: [{to: web, rate: 100/s, even: true}]
faults: [{service: mailer, lost_replies: 20%%}]
expect: [{duplicated: %s}]`
	run(t, scenario, false, "200 to 300")
	run(t, scenario, true, "0")
}

func TestALostAcknowledgementHoldsUpNoConsumer(t *testing.T) {
	const scenario = `
duration: 20s
inbound: {g: {idempotency: {}}}
services:
  web: {calls: [{to: mailer, route: POST /mail, async: true, keyed: %v}]}
  mailer: {workers: 4, work: 5ms, inbound: g, network: {loss: 20%%}}
load: [{to: web, rate: 100/s, even: true}]
expect: [{age: 1s, duplicated: %s}]`
	// A delivery that arrives is repeated if its acknowledgement is lost, so a message runs 1/0.8 times.
	for keyed, duplicated := range map[bool]string{false: "430 to 570", true: "0"} {
		near(t, "the messages delivered", float64(run(t, scenario, keyed, duplicated).Queues["web/mailer"].Delivered), 2000, 0)
	}
}

func TestMessagesAreDroppedAtTheirMaxAge(t *testing.T) {
	r := run(t, `
duration: 40s
services: {web: {calls: [{to: mailer, async: {max_age: 5s}}]}, mailer: {work: 1ms}}
load: [{to: web, rate: 10/s, even: true}]
faults: [{at: 10s, for: 20s, service: mailer, down: true}]
expect: [{age: 4.8s to 5s}]`)
	if got := r.Queues["web/mailer"].Dropped; math.Abs(float64(got-150)) > 1 {
		t.Errorf("%d were dropped, want those of the outage's first 15s", got)
	}
}
