package drill

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"
)

// describe returns the sentence of a finding. For a collapse it watches much
// longer, to say whether that ever ends.
func (d *drill) describe(ctx context.Context, w *weakness) (string, error) {
	h, l, t := w.symptom, w.candidate, w.trial
	switch h.kind {
	case Duplicate:
		return fmt.Sprintf("%v: %s runs %s again", t.fault, h.service, english.Plural(int(h.got), "write", "")), nil
	case Harm:
		whose := "requests"
		if h.client != "" {
			whose = "the requests of " + h.client
		}
		return fmt.Sprintf("%v: %s of %s succeed with the policies, and %s with none", t.fault, percent(h.got), whose, percent(h.bare)), nil
	case Spread:
		tie := "does not need"
		if slices.ContainsFunc(t.sys.links(h.client), func(l link) bool { return l.To == h.service }) {
			tie = "is meant to do without"
		}
		return fmt.Sprintf("%v: success of %s, which %s %s, falls to %s", t.fault, h.client, tie, h.service, percent(h.got)), nil
	case Amplification:
		text := fmt.Sprintf("%v: retries multiply the load on %s by %s", t.fault, h.service, number(h.got))
		if l.worst > 1.1*h.got {
			text += ", and under worse faults by " + number(l.worst)
		}
		return text, nil
	}
	if h.queue != nil {
		return fmt.Sprintf("%v: messages from %s to %s are still %ss late %ds later, and at that pace will not catch up in %d minutes", t.fault, h.queue.from, h.service, number(h.got), t.end-t.healed, longWatch/60), nil
	}
	what, after := "success", "after it heals"
	if h.degraded {
		what = "success without a fallback"
	}
	if len(t.run.Clients) > 1 {
		what += " of " + h.client
	}
	if t.fault.Kind == surge {
		after = "after it ends"
	}
	if d.divisor > 1 { // The long watch of so large a system would take much of the budget.
		return fmt.Sprintf("%v: %s is still under %s %ds %s", t.fault, what, ceiling(h.got), h.span.from-t.healed, after), nil
	}
	long, err := d.try(ctx, t.sys, t.fault, d.Seed, longWatch, (*trial).settled)
	if err != nil {
		return "", err
	}
	timeline := long.run.Clients[h.client].Timeline
	measure := func(s span) float64 { return h.measure(s.count(timeline)) }
	if got := measure(span{h.span.from, long.end}); long.end == t.healed+longWatch && measure(long.last(judgedSpan)) < h.limit {
		return fmt.Sprintf("%v: %s stays under %s %s, and is not back in %d minutes", t.fault, what, ceiling(got), after, longWatch/60), nil
	}
	back := long.end
	for back > h.span.from && !(measure(span{back - spreadSpan, back}) < h.limit) {
		back--
	}
	return fmt.Sprintf("%v: %s stays under %s for %ds %s", t.fault, what, ceiling(measure(span{t.healed, back})), back-t.healed, after), nil
}

// list returns "a, b and c".
func list(items []string) string { return english.WordSeries(items, "and") }

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// rounded keeps the digits of v that mean something.
func rounded(v float64) float64 {
	if v >= 10 {
		return math.Round(v)
	}
	return math.Round(10*v) / 10
}

func number(v float64) string { return strconv.FormatFloat(rounded(v), 'f', -1, 64) }

func perSecond(requests float64) string {
	if number(requests) == "1" {
		return "1 request a second"
	}
	return number(requests) + " requests a second"
}

// percent never rounds a part up to the whole.
func percent(share float64) string {
	if share > 0.99 && share < 1 {
		return fmt.Sprintf("%.1f%%", math.Floor(1000*share)/10)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// ceiling returns the next round percentage above a share.
func ceiling(share float64) string { return percent((math.Floor(20*share) + 1) / 20) }
