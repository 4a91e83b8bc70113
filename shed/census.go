package shed

import (
	"time"

	"github.com/seawall-go/seawall/internal/env"
)

// A census counts the active requests: those in flight that later ones have not
// left far behind. A request that has been overtaken is in no queue. It waits for
// something of its own, as a long poll does, and says nothing about the load.
//
// Requests are counted in cohorts by when they began, so memory is fixed.
type census struct {
	active         int         // the sum of the cohorts from oldest to newest
	front          env.Instant // the latest start of a request that has ended
	oldest, newest int64
	cohorts        [16]cohort
}

type cohort struct {
	first, last env.Instant // of its starts
	size        int
}

func (c *census) at(n int64) *cohort { return &c.cohorts[uint64(n)%uint64(len(c.cohorts))] }

// enter counts a request, and returns its cohort. The lead is as in overtake.
func (c *census) enter(now env.Instant, lead time.Duration) int64 {
	if now.Sub(c.at(c.newest).first) > lead/4 && c.newest-c.oldest < int64(len(c.cohorts)-1) {
		c.newest++
		*c.at(c.newest) = cohort{first: now}
	}
	k := c.at(c.newest)
	k.last = max(k.last, now)
	k.size++
	c.active++
	return c.newest
}

func (c *census) leave(cohort int64) {
	if cohort >= c.oldest {
		c.at(cohort).size--
		c.active--
	}
}

// overtake notes that a request which began at the given time has ended, and
// stops counting those that began more than lead before the front.
func (c *census) overtake(began env.Instant, lead time.Duration) {
	c.front = max(c.front, began)
	for ; c.oldest < c.newest; c.oldest++ {
		k := c.at(c.oldest)
		if k.size > 0 && c.front.Sub(k.last) <= lead {
			return
		}
		c.active -= k.size
	}
}
