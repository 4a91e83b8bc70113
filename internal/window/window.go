// Package window counts what happened in the recent past.
package window

import (
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

const buckets = 10

// Counts holds three counters, whose meaning is the owner's.
type Counts [3]int

// A Window forgets a tenth of its span at a time. It is not safe for concurrent
// use, and needs a span before it counts.
type Window struct {
	width   time.Duration // of a bucket
	ends    env.Instant   // when the current bucket does
	current int
	buckets [buckets]Counts
	total   Counts
}

// SetSpan sets how far back the window reaches. What it has counted stays.
func (w *Window) SetSpan(now env.Instant, span time.Duration) {
	if w.width > 0 {
		w.advance(now)
	}
	if width := max(span/buckets, 1); width != w.width {
		w.width, w.ends = width, now.Add(width)
	}
}

// Add counts one for the given counter.
func (w *Window) Add(now env.Instant, counter int) {
	if now >= w.ends {
		w.advance(now)
	}
	w.buckets[w.current][counter]++
	w.total[counter]++
}

// Total returns the counts of the span that ends now.
func (w *Window) Total(now env.Instant) Counts {
	w.advance(now)
	return w.total
}

// Clear forgets everything.
func (w *Window) Clear() { w.buckets, w.total = [buckets]Counts{}, Counts{} }

func (w *Window) advance(now env.Instant) {
	for range buckets {
		if now < w.ends {
			return
		}
		w.current = (w.current + 1) % buckets
		for counter, n := range w.buckets[w.current] {
			w.total[counter] -= n
		}
		w.buckets[w.current] = Counts{}
		w.ends = w.ends.Add(w.width)
	}
	w.ends = now.Add(w.width)
}
