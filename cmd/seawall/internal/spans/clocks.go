package spans

import (
	"cmp"
	"slices"
	"time"
)

// lateEnd is how long after its client a server may end with no clock at fault. It ends its
// span after it has sent the reply, and some tracers count whole milliseconds.
const lateEnd = time.Millisecond

// clocks finds one offset for each process. Moving each span by itself would do for one
// trace, but would change which requests overlap at a replica, and capacity is read from that.
type clocks struct {
	pairs   map[processPair]*skew
	offsets []time.Duration // by process
}

type processPair struct{ caller, server uint32 }

// A skew is what the calls from one process to another show. As in NTP, the
// call that spent the least time on its way gives the best estimate.
type skew struct {
	calls, outside int
	slack, offset  time.Duration
}

// misfit reports whether a server's span lies outside that of its call, and what would put it in
// the middle. Known is false if the two say nothing of clocks, as when the caller gave up.
func misfit(call, server *record) (offset time.Duration, outside, known bool) {
	slack := call.duration() - server.duration()
	if call.kind != Client || server.kind != Server || call.process == server.process || call.status != OK || slack < 0 {
		return 0, false, false
	}
	return call.start + slack/2 - server.start, server.start < call.start || server.end > call.end+lateEnd, true
}

func (c *clocks) compare(parent, child *record) {
	offset, outside, known := misfit(parent, child)
	if !known {
		return
	}
	pair, slack := processPair{parent.process, child.process}, parent.duration()-child.duration()
	s := c.pairs[pair]
	if s == nil {
		if len(c.pairs) == mostPairs {
			return
		}
		s = &skew{slack: slack, offset: offset}
		c.pairs[pair] = s
	}
	if s.calls++; outside {
		s.outside++
	}
	if slack < s.slack {
		s.slack, s.offset = slack, offset
	}
}

// solve sets the offsets of the processes, and returns how many are not zero. Of the processes
// that are connected by calls, the clock that most of them have is taken to be right.
func (c *clocks) solve(processes []uint32) (skewed int) {
	type edge struct {
		to     uint32
		offset time.Duration
	}
	rank, edges := make([]int, len(processes)), make([][]edge, len(processes))
	for i, p := range processes {
		rank[p] = i
	}
	for pair, s := range c.pairs {
		offset := s.offset
		if 4*s.outside < s.calls { // A few are requests that went on after their replies.
			offset = 0
		}
		edges[pair.caller] = append(edges[pair.caller], edge{pair.server, offset})
		edges[pair.server] = append(edges[pair.server], edge{pair.caller, -offset})
	}
	c.offsets = make([]time.Duration, len(processes))
	reached := make([]bool, len(processes))
	for _, first := range processes {
		if reached[first] {
			continue
		}
		reached[first] = true
		group, votes, usual := []uint32{first}, map[time.Duration]int{}, time.Duration(0)
		for i := 0; i < len(group); i++ {
			p := group[i]
			if votes[c.offsets[p]]++; votes[c.offsets[p]] > votes[usual] {
				usual = c.offsets[p]
			}
			slices.SortFunc(edges[p], func(a, b edge) int {
				return cmp.Or(cmp.Compare(rank[a.to], rank[b.to]), cmp.Compare(a.offset, b.offset))
			})
			for _, e := range edges[p] {
				if !reached[e.to] {
					reached[e.to], c.offsets[e.to], group = true, c.offsets[p]+e.offset, append(group, e.to)
				}
			}
		}
		for _, p := range group {
			c.offsets[p] -= usual
		}
		skewed += len(group) - votes[usual]
	}
	return skewed
}

func (c *clocks) correct(r *record) {
	r.start, r.end = r.start+c.offsets[r.process], r.end+c.offsets[r.process]
}

// align moves n with all below it, and then each child that still lies outside its parent:
// clocks drift, and replicas that do not name themselves have several.
func (t *tidier) align(n *node, by time.Duration) {
	before := n.record
	n.start, n.end = n.start+by, n.end+by
	for _, child := range n.children {
		more := max(before.start-child.start, 0)
		if offset, outside, _ := misfit(&before, &child.record); outside {
			more = offset
		}
		if more != 0 {
			t.notes.add(moved)
		}
		t.align(child, by+more)
	}
}
