package shed

import "github.com/seawall-go/seawall/internal/env"

// A census counts the active requests: those in flight that later ones have not
// left far behind. A request that has been overtaken is in no queue. It waits for
// something of its own, as a long poll does, and says nothing about the load.
//
// Requests are counted in two cohorts by when they began, so memory is fixed.
type census struct {
	active, recent int         // in both cohorts, and in the newer
	cohort         int         // the number of the newer
	opened         env.Instant // when the newer began
	// front is the latest start of a request that was answered. Solid is the same
	// of those that did real work, which unlike cache hits cannot pass a queue.
	front, solid env.Instant
}

// enter counts a request, and returns its cohort.
func (c *census) enter() int {
	c.active++
	c.recent++
	return c.cohort
}

func (c *census) leave(cohort int) {
	c.active -= count(cohort >= c.cohort-1)
	c.recent -= count(cohort == c.cohort)
}

// overtake is told of an answer that did real work. If its request began more than
// lead after the last of the older cohort, that cohort stops counting.
func (c *census) overtake(began, now env.Instant, lead float64) {
	if c.solid = max(c.solid, began); float64(began-c.opened) > lead {
		c.active, c.recent, c.cohort, c.opened = c.recent, 0, c.cohort+1, now
	}
}
