package balance_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/balance"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/env"
)

// grouped returns a balancer whose upstreams are in the groups of their first letters.
func grouped(c *clock, s balance.Settings[string], names string) (*balance.Balancer[string], []*balance.Upstream[string]) {
	for name := range strings.FieldsSeq(names) {
		s.Upstreams = append(s.Upstreams, &balance.Upstream[string]{Target: name, Group: name[:1]})
	}
	b := balance.New[string](env.New(c))
	b.Update(s)
	return b, s.Upstreams
}

// spread counts where 1,000 requests go, while some are in flight at a time.
func spread(b *balance.Balancer[string], inFlight int) map[string]int {
	counts, requests := map[string]int{}, make([]balance.Request[string], 1000+inFlight)
	for i := range requests {
		if i >= inFlight {
			requests[i-inFlight].Leave()
		}
		if i < 1000 {
			requests[i].Balancer = b
			requests[i].Begin(context.Background())
			counts[requests[i].Send()]++
		}
	}
	return counts
}

func TestAGroupGetsItsWeightWhateverItsSizeAndLoad(t *testing.T) {
	for _, inFlight := range []int{1, 50} {
		b, _ := grouped(new(clock), balance.Settings[string]{Weights: map[string]int{"a": 9, "b": 1}}, "a1 b1 b2 b3")
		if got := spread(b, inFlight); got["a1"] != 900 || min(got["b1"], got["b2"], got["b3"]) < 33 {
			t.Errorf("with %d in flight: %v", inFlight, got)
		}
	}
}

func TestARampedShareGrowsWithTimeThoughItsUpstreamIsTheLeastLoaded(t *testing.T) {
	for _, inFlight := range []int{1, 50} {
		c := new(clock)
		b, all := grouped(c, balance.Settings[string]{RampUp: 10 * time.Second}, "a b c d e")
		b.RampUp(all[4])
		for _, step := range []struct{ second, least, most int }{{0, 23, 26}, {5, 105, 113}, {10, 195, 205}} {
			c.now = env.Instant(time.Duration(step.second) * time.Second)
			if got := spread(b, inFlight); got["e"] < step.least || got["e"] > step.most {
				t.Errorf("after %ds with %d in flight: %v", step.second, inFlight, got)
			}
		}
	}
}

func TestUpstreamsThatAreAllNewShareEvenlyAndARampedOneServesWhenItIsAlone(t *testing.T) {
	b, all := grouped(new(clock), balance.Settings[string]{RampUp: time.Hour, Failover: true}, "a b")
	b.RampUp(all[1])
	for range 20 {
		if path, v := attempt(b, func(name string) *verdict.Verdict {
			return map[string]*verdict.Verdict{"a": verdict.Failure(errDown).Unstarted()}[name]
		}); v != nil {
			t.Fatalf("a request failed on %s", path)
		}
	}
	b, all = grouped(new(clock), balance.Settings[string]{RampUp: time.Hour}, "a b")
	b.RampUp(all[0])
	b.RampUp(all[1])
	if got := spread(b, 10); got["a"] != 500 {
		t.Errorf("got %v", got)
	}
}

func TestWithFailoverOffOnlyAnUnsentRequestGoesOnAndOnlyWithinItsName(t *testing.T) {
	b, _ := grouped(new(clock), balance.Settings[string]{Weights: map[string]int{"a": 99, "b": 1}}, "a1 a2 b1")
	if path, _ := attempt(b, func(string) *verdict.Verdict { return verdict.Failure(errDown) }); len(path) != 2 {
		t.Errorf("one that may have run went to %s", path)
	}
	if path, _ := attempt(b, func(string) *verdict.Verdict { return verdict.Failure(errDown).Unstarted() }); path != "a1a2" && path != "a2a1" {
		t.Errorf("an unsent one went to %s", path)
	}
}

func TestAChoiceAllocatesNothing(t *testing.T) {
	for _, weights := range []map[string]int{nil, {"a": 2, "b": 1}} {
		b, _ := grouped(new(clock), balance.Settings[string]{Weights: weights}, "a b")
		r := balance.Request[string]{Balancer: b}
		if n := testing.AllocsPerRun(10, func() { r.Begin(t.Context()) }); n > 0 {
			t.Errorf("with the weights %v: %v allocations", weights, n)
		}
	}
}

func TestARampUpEndsEarlyWhenTheWarmUpstreamsNeedHelp(t *testing.T) {
	replies := func(status int, advice hints.Advice) func(*balance.Request[string]) {
		return func(r *balance.Request[string]) { r.Replied(status, "", advice) }
	}
	for name, c := range map[string]struct {
		at      string
		trouble func(*balance.Request[string])
		want    int // of 1,000 requests, for the new upstream
	}{
		"an error":                {"a", replies(http.StatusInternalServerError, ""), 500},
		"a refusal":               {"a", replies(http.StatusServiceUnavailable, hints.Safe), 500},
		"too many requests":       {"a", replies(http.StatusTooManyRequests, ""), 500},
		"no reply":                {"a", func(r *balance.Request[string]) { r.Blame(verdict.Failure(errDown)) }, 500},
		"a missing page":          {"a", replies(http.StatusNotFound, ""), 91},
		"an error at the new one": {"b", replies(http.StatusInternalServerError, ""), 91},
	} {
		b, all := grouped(new(clock), balance.Settings[string]{RampUp: time.Hour}, "a b")
		b.RampUp(all[1])
		for n := 0; n < 20; { // Every other request succeeds, so that none is set aside.
			r := balance.Request[string]{Balancer: b}
			if r.Begin(t.Context()); r.Send() == c.at {
				if n++; n%2 == 1 {
					c.trouble(&r)
				} else {
					r.Replied(http.StatusOK, "", "")
				}
				r.Completed()
			}
			r.Leave()
		}
		if got := spread(b, 1)["b"]; got < c.want-1 || got > c.want+1 {
			t.Errorf("after %s, ten times, the new upstream got %d requests; want %d", name, got, c.want)
		}
	}
}

func TestRequestsDoNotPileUpAtAWarmUpstreamThatHangs(t *testing.T) {
	b, all := grouped(new(clock), balance.Settings[string]{RampUp: time.Hour}, "a b")
	b.RampUp(all[1])
	for range 1000 {
		r := balance.Request[string]{Balancer: b}
		if r.Begin(t.Context()); r.Send() == "b" {
			r.Leave()
		}
	}
	if hung := all[0].Load(); hung != 10 {
		t.Errorf("%d requests hang", hung)
	}
}
