//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"time"
)

// policy returns the current edition of a node's file. Editions resize and swap the
// stages, turn them off and on, and name a gate, a guard and a route that no other does.
func (s *soak) policy(n *node) string {
	pick := func(choices ...string) string { return choices[s.edition%len(choices)] }
	one, two := s.upstreams[0].address, s.upstreams[1].address
	return fmt.Sprintf(`store: %q
admin: 127.0.0.1:0
inbound:
  api:
    timeout: %s
    shed: %s
    rate_limit: {%s, key: "header:X-Client", max_keys: 500}
    routes:
      - {match: POST /pay, priority: high, rate_limit: off, idempotency: {required: true, ttl: 3m, lease: 15s, %s}}
      - {match: /reports/, priority: low, rate_limit: {rate: 60/s, key: none, max_wait: 200ms}}
      - {match: /hang, timeout: 300ms}
      - {match: /edition/%[6]d, rate_limit: {rate: 1/s}}
  gate-%[6]d:
outbound:
  bank: {bulkhead: %[7]s, breaker: {cooldown: %s, consecutive: 10}, retry: %s}
  guard-%[6]d:
proxy:
  - listen: 127.0.0.1:0
    to: [%[10]s]
    inbound: api
    outbound: bank
    health: {path: /healthz, period: %s}
    last_good_bytes: 200000
    fallbacks: [{match: GET /products/, last_good: 1m}]
`, n.storeURL,
		pick("2s", "1s", "3s"),
		pick("{}", "{limit: 8}", "{}", "{limit: 30, order: newest_first}", "off"),
		pick("rate: 10/s", "rate: 20/s, burst: 5", "rate: 10/s, algorithm: leaky_bucket, burst: 5"),
		pick("max_wait: 500ms", "max_result: 4096"),
		s.edition,
		pick("{}", "{limit: 6, max_wait: 200ms}", "off", "{limit: 20}"),
		pick("1s", "2s"),
		pick("{}", "{attempts: 2}", "{}", "{}", "{}", "{}", "off"),
		pick(fmt.Sprintf(`"http://%s", "http://%s"`, one, two), fmt.Sprintf(`"http://%s", "http://%s"`, two, one), fmt.Sprintf(`"http://%s"`, one)),
		pick("1s", "500ms"),
	)
}

func (s *soak) write(n *node, text string) {
	err := os.WriteFile(n.file+".new", []byte(text), 0o600)
	if err == nil {
		err = os.Rename(n.file+".new", n.file)
	}
	if err != nil {
		s.t.Error(err)
	}
}

// reload edits both files seven times, and one of the edits is a mistake.
func (s *soak) reload(_ int, dice *rand.Rand) {
	const edits = 7
	mistake := dice.IntN(edits - 1)
	for i := range edits {
		s.edition++
		for _, n := range s.nodes {
			text := s.policy(n)
			if i == mistake {
				text += "outbund:\n"
			}
			s.write(n, text)
		}
		time.Sleep(roundLength / edits)
	}
}

// killUpstreams kills each once. In odd rounds they are dead together.
func (s *soak) killUpstreams(round int, dice *rand.Rand) {
	const dead = 3 * time.Second
	at := []time.Duration{someTime(dice), someTime(dice)}
	if round%2 == 1 {
		at[1] = at[0]
	}
	inParallel(2, 2, func(i int) {
		time.Sleep(at[i])
		s.upstreams[i].die(dead)
	})
}

// upsetStore freezes or kills Redis. It is back long before two thirds of a lease
// have passed, which is as long as a key is promised to hold without it.
func (s *soak) upsetStore(round int, dice *rand.Rand) {
	before := must(s.store.Figure("total_connections_received"))
	time.Sleep(someTime(dice))
	s.seen.add(storeCut, must(s.store.Figure("total_connections_received"))-before-1)
	var err error
	if round%2 == 0 {
		s.seen.add(storeKilled, 1)
		err = s.store.Restart()
	} else if err = s.store.Freeze(); err == nil {
		s.seen.add(storeFrozen, 1)
		time.Sleep(3 * time.Second)
		err = s.store.Thaw()
	}
	if err != nil {
		s.t.Error(err)
	}
}

// someTime leaves a trouble room to end within its round.
func someTime(dice *rand.Rand) time.Duration {
	return time.Second + time.Duration(dice.Int64N(int64(roundLength-5*time.Second)))
}
