package shed

import "strings"

const (
	// Further kinds count as the one with no name, and names are cut to this length.
	mostKinds, longestName = 64, 128
	// Work that takes longer than this beside far quicker work is taken for a long poll.
	longestWork = 8 * second
)

// A kind is one kind of work, with a gauge of its own.
type kind struct {
	gauge
	name     string
	inFlight int
	taught   int  // how many of its earliest requests have ended
	uses     int  // what keeps its place in a full table
	exempt   bool // from the limit
}

// passes reports whether k, by its latest request s, is in no queue with work that is held up for so long.
func (k *kind) passes(s *sample, heldUp float64) bool {
	return k.known() && s.answered() && !s.late() && k.slowdown() < lateBy && lateBy*k.latency < heldUp
}

// caught reports whether k has met a queue after all: that of the work which is held up, or a long one of its own.
func (k *kind) caught(heldUp float64) bool {
	return k.slowed() && k.slowdown() > crowded && (lateBy*k.latency >= heldUp || k.inFlight > chance)
}

// kinds holds a bounded number of kinds, after the one with no name.
type kinds struct {
	list []*kind
	hand int // the last place that was offered to a newcomer
}

// other returns the kind with no name. It also stands in for those that are not yet known.
func (ks *kinds) other() *kind {
	if ks.list == nil {
		ks.list = []*kind{{}}
	}
	return ks.list[0]
}

// find returns the kind of a name. In a full table, each name that has no place wears one of the
// kinds down, in turn. So names that come once, such as titles, give way to those that keep coming.
func (ks *kinds) find(name string) *kind {
	ks.other()
	name = name[:min(len(name), longestName)]
	for _, k := range ks.list {
		if k.name == name {
			k.uses = min(k.uses+1, mostKinds)
			return k
		}
	}
	if len(ks.list) <= mostKinds {
		ks.list = append(ks.list, &kind{name: strings.Clone(name)})
		return ks.list[len(ks.list)-1]
	}
	ks.hand = ks.hand%mostKinds + 1
	if k := ks.list[ks.hand]; k.uses > 0 || k.inFlight > 0 {
		k.uses = max(k.uses-1, 0)
		return ks.find("")
	}
	ks.list[ks.hand] = &kind{name: strings.Clone(name)}
	return ks.list[ks.hand]
}

// limited yields the kinds that are not exempt.
func (ks *kinds) limited(yield func(*kind) bool) {
	for _, k := range ks.list {
		if !k.exempt && !yield(k) {
			return
		}
	}
}

// latest returns the greatest share of late requests in any limited kind.
func (ks *kinds) latest() (late float64) {
	for k := range ks.limited {
		late = max(late, k.late)
	}
	return late
}

// queueing returns the most by which a limited kind is now held up, and whether that kind is slowed.
func (ks *kinds) queueing() (queueing float64, slowed bool) {
	for k := range ks.limited {
		if excess := k.latency - k.usual; k.inFlight > 0 && k.known() && excess > queueing {
			queueing, slowed = excess, k.slowed()
		}
	}
	return queueing, slowed
}

// cheap reports whether k takes less than half as long as the work that holds the
// slots. The wait that they all share is left out, and so are long polls.
func (ks *kinds) cheap(k *kind) bool {
	shared := max(k.latency-k.usual, 0)
	for other := range ks.limited {
		if other.inFlight > 0 && other.known() {
			shared = min(shared, max(other.latency-other.usual, 0))
		}
	}
	var margin float64
	for other := range ks.limited {
		if other.usual < longestWork {
			margin += float64(float64(other.inFlight) * (other.latency - shared - float64(lateBy*(k.latency-shared))))
		}
	}
	return k.latency > 0 && margin > 0
}

// settle follows a dip. Rebase moves all kinds alike, and a round may hold too few of the slow ones to judge them.
// But no short queue can explain the latency of a kind that is far slower than the rest, so that is its own.
func (ks *kinds) settle(rest float64) {
	for k := range ks.limited {
		if k.known() && k.latency > lateBy*rest {
			blend(&k.usual, min(k.latency/roomy, crowded*k.usual), 2)
		}
	}
}
