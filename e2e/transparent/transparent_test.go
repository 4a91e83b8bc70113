package transparent

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	first     = flag.Uint64("first", 1, "the seed of the first conversation")
	count     = flag.Int("conversations", 200, "how many conversations go through Seawall")
	peerCount = flag.Int("peers", 20, "how many of them also go through nginx and haproxy")
)

const (
	// patience runs out only in a test that fails. The peers do hold things back, and are only reported on.
	patience     = 20 * time.Second
	peerPatience = 300 * time.Millisecond
)

// differences returns what a proxy has changed, in a fixed order.
func differences(c *conversation, straight, proxied map[fact]string) (found []difference) {
	all := maps.Clone(straight)
	maps.Copy(all, proxied)
	value := func(facts map[fact]string, f fact) string {
		if v, ok := facts[f]; ok {
			return v
		}
		return absent
	}
	for f := range all {
		if d := (difference{f, value(straight, f), value(proxied, f), c, proxied}); d.straight != d.proxied {
			found = append(found, d)
		}
	}
	slices.SortFunc(found, func(a, b difference) int {
		return cmp.Or(a.exchange-b.exchange, strings.Compare(a.of, b.of), strings.Compare(a.what, b.what))
	})
	return found
}

// A tally counts the conversations that had each kind of difference.
type tally map[string]int

// add returns the differences that no rule allows.
func (t tally) add(found []difference) (unexplained []difference) {
	kinds := map[string]bool{"conversations": true}
	for _, d := range found {
		if kind := ruleFor(d); kind != "" {
			kinds[kind] = true
		} else {
			unexplained = append(unexplained, d)
		}
	}
	if unexplained != nil {
		kinds["other"], kinds["other: "+firstCause(unexplained)] = true, true
	}
	for kind := range kinds {
		t[kind]++
	}
	return unexplained
}

// firstCause names one of the differences, since the rest may only follow from it.
func firstCause(found []difference) string {
	d := found[0]
	switch status := d.status(d.exchange); {
	case !d.arrived(d.exchange):
		return "a request did not arrive, and got the status " + cmp.Or(status, "none")
	case strings.HasPrefix(d.of, "interim"):
		return "1xx responses"
	case strings.Contains(d.what, "trailer"):
		return d.of + ", trailers"
	}
	return fmt.Sprintf("%s, %.40s", d.of, d.what)
}

func TestOnlyWhatIsDocumentedTellsTheProxyFromAStraightConnection(t *testing.T) {
	direct := newUpstream(t, patience)
	straight := make([]map[fact]string, *count)
	for n := range straight {
		c := draw(*first + uint64(n))
		straight[n] = direct.play(c, direct.address)
		for f, value := range straight[n] {
			if f.of == "wait" || value == "never" {
				t.Fatalf("conversation %d is stuck with no proxy: %v", c.seed, f)
			}
		}
	}

	proxies := append([]proxy{seawall}, peers...)
	tallies := make([]tally, len(proxies))
	var playing sync.WaitGroup
	defer playing.Wait()
	for i, p := range proxies {
		wait, runs := patience, straight
		if i > 0 {
			wait, runs = peerPatience, straight[:min(*peerCount, *count)]
		}
		u := newUpstream(t, wait)
		address := p.start(t, u.address)
		tallies[i] = tally{}
		playing.Go(func() {
			for n := 0; n < len(runs) && (i > 0 || tallies[0]["other"] < 10); n++ {
				c := draw(*first + uint64(n))
				if unexplained := tallies[i].add(differences(c, runs[n], u.play(c, address))); i == 0 && unexplained != nil {
					t.Error(describe(c, unexplained))
				}
			}
		})
	}
	playing.Wait()
	t.Log(table(proxies, tallies))

	// The peers show that the comparison sees changes, and that the conversations are fit for a proxy.
	if nginx := tallies[1]; nginx["conversations"] >= len(plots) && nginx["other"] == 0 {
		t.Error("nginx drops trailers and 1xx responses, but no such difference was seen")
	}
	if haproxy := tallies[2]; haproxy["conversations"] >= len(plots) && haproxy["other"] == haproxy["conversations"] {
		t.Error("no conversation passed through haproxy as it should")
	}
}

func describe(c *conversation, found []difference) string {
	text := fmt.Sprintf("make transparent FIRST=%d CONVERSATIONS=1 (pipelined: %t)", c.seed, c.pipelined)
	for _, d := range found[:min(len(found), 6)] {
		text += fmt.Sprintf("\nexchange %d (%.60q; %s): %s, %s: %.80q straight, and %.80q through Seawall",
			d.exchange, d.x().request.line, d.x().plot, d.of, d.what, d.straight, d.proxied)
	}
	return text
}

func table(proxies []proxy, tallies []tally) string {
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	kinds := tally{}
	fmt.Fprint(out, "\nConversations with a difference")
	for i, p := range proxies {
		maps.Copy(kinds, tallies[i])
		fmt.Fprint(out, "\t", p.name)
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		fmt.Fprint(out, "\n", kind)
		for _, t := range tallies {
			fmt.Fprint(out, "\t", t[kind])
		}
	}
	out.Flush()
	return text.String()
}

func TestTheManualGivesTheReasonForEveryRule(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/transparency.md")))
	for _, r := range rules {
		if !strings.Contains(page, "\n| "+r.name+" |") {
			t.Errorf("docs/transparency.md has no row %q", r.name)
		}
	}
}
