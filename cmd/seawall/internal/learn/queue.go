package learn

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// A passage is one request's way through something that may have a limit.
type passage struct {
	visit *visit
	// place tells apart the replicas, which each have the limit for themselves.
	place         int
	arrive, leave time.Duration
	// gap is the time after its arrival in which a wait would show.
	gap time.Duration
}

// A queue is a guess at a limit: requests take one of size slots in the order in which they
// came. They spend the time outside, of that from arrive to leave, without needing the slot.
type queue struct {
	size    int
	outside time.Duration

	// evidence is the logarithm of how much likelier the gaps are with the limit than with none.
	evidence float64
	// waiters would have waited, in that many spells. The gaps of the early ones are too short for that.
	waiters, spells, early int
	// unexplained means that waiters take much more or less time than others, besides their waits.
	unexplained bool
}

const (
	// A route needs this many passages to have a say, and a search looks at no more than mostPassages.
	fewestPassages = 20
	mostPassages   = 8000
	// leastEvidence is about a thousand to one.
	leastEvidence = 7.0
	// One pause of a machine makes one spell, so a limit must show in several.
	fewestSpells = 3
)

// A line is passages in the order of their arrivals, place by place.
//
// Given the size of a limit, their arrivals and departures say exactly how long each
// one waited. With the right size, what is left of each gap is the request's own work,
// and is alike for all. With too large a size some waits stay in, and with too small a
// one requests end before their turn. So the size is that which makes the rest likeliest.
type line struct {
	passages []passage
	kinds    []*kind // of each passage; nil if its route has too few
	all      []*kind
	ahead    []int     // of each passage: those in flight when it came
	points   []point   // of each gap
	plain    []float64 // the density at each gap, if there is no limit
	waits    []time.Duration
}

// A kind is the passages of one route, which have the same distribution of work.
type kind struct {
	scale
	density
	samples  int
	unwaited moments
}

func sortPassages(passages []passage) {
	// Exports list spans as they end. Among those that came at one instant, that order would look like a queue.
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(passages), func(i, j int) { passages[i], passages[j] = passages[j], passages[i] })
	slices.SortFunc(passages, func(a, b passage) int {
		if a.place != b.place {
			return a.place - b.place
		}
		return cmp.Compare(a.arrive, b.arrive)
	})
}

// inFlight returns for each of the sorted passages how many it found at its place.
func inFlight(passages []passage) []int {
	ahead := make([]int, len(passages))
	var leaves []time.Duration
	for i, p := range passages {
		if i > 0 && p.place != passages[i-1].place {
			leaves = leaves[:0]
		}
		for len(leaves) > 0 && leaves[0] <= p.arrive {
			leaves = leaves[1:]
		}
		at, _ := slices.BinarySearch(leaves, p.leave)
		ahead[i], leaves = len(leaves), slices.Insert(leaves, at, p.leave)
	}
	return ahead
}

// newLine takes the passages, or the most crowded stretch of them if there are many.
func newLine(passages []passage) *line {
	sortPassages(passages)
	ahead := inFlight(passages)
	first, crowd, most := 0, 0, 0
	for i, n := range ahead {
		if crowd += n; i >= mostPassages {
			crowd -= ahead[i-mostPassages]
		}
		if crowd > most {
			first, most = max(i+1-mostPassages, 0), crowd
		}
	}
	n := min(len(passages), mostPassages)
	l := &line{
		passages: passages[first : first+n], ahead: ahead[first : first+n],
		kinds: make([]*kind, n), points: make([]point, n), plain: make([]float64, n), waits: make([]time.Duration, n),
	}
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	for _, own := range groups(indices, func(i int) *route { return l.passages[i].visit.route }) {
		if len(own) < fewestPassages {
			continue
		}
		sortBy(own, func(i int) int { return l.ahead[i] })
		k := &kind{samples: len(own), scale: newScale(sortedSeconds(own[:max(len(own)/4, fewestPassages/2)], func(i int) time.Duration { return l.passages[i].gap }))}
		for _, i := range own {
			l.kinds[i], l.points[i] = k, k.point(l.passages[i].gap.Seconds())
			k.add(l.points[i])
		}
		k.smooth(k.samples)
		for _, i := range own {
			l.plain[i] = k.at(l.points[i])
		}
		l.all = append(l.all, k)
	}
	return l
}

// waitsOf fills in how long each of the sorted passages would have waited.
func (q queue) waitsOf(passages []passage, waits []time.Duration) {
	var latest []time.Duration // the last departures so far, one for each slot, in order
	for i, p := range passages {
		if i > 0 && p.place != passages[i-1].place {
			latest = nil
		}
		if waits[i] = 0; len(latest) == q.size {
			waits[i] = max(latest[0]-q.outside-p.arrive, 0)
		}
		at, _ := slices.BinarySearch(latest, p.leave)
		if latest = slices.Insert(latest, at, p.leave); len(latest) > q.size {
			latest = latest[1:]
		}
	}
}

// try weighs the evidence for a queue.
func (l *line) try(size int, outside time.Duration) queue {
	q := queue{size: size, outside: outside}
	q.waitsOf(l.passages, l.waits)
	points := slices.Clone(l.points)
	for _, k := range l.all {
		k.density, k.unwaited = density{}, moments{}
	}
	for i, k := range l.kinds {
		if k == nil {
			continue
		}
		if gap := l.passages[i].gap; l.waits[i] == 0 {
			k.unwaited.add(gap.Seconds())
		} else {
			points[i] = k.point((gap - l.waits[i]).Seconds())
		}
		k.add(points[i])
	}
	for _, k := range l.all {
		k.smooth(k.samples)
	}
	// Real queues are not quite fair, so some share of the waiters may keep the gaps that they have.
	var fair, unfair, waited, surplus, variance float64
	for i, k := range l.kinds {
		if k == nil {
			continue
		}
		ratio := k.at(points[i]) / l.plain[i]
		if l.waits[i] == 0 {
			q.evidence += math.Log(ratio)
			continue
		}
		fair, unfair = fair+math.Log(0.995*ratio+0.005), unfair+math.Log(0.8*ratio+0.2)
		q.waiters++
		q.spells += int(truth(i == 0 || l.waits[i-1] == 0))
		q.early += int(truth(ratio == 0))
		if k.unwaited.n >= fewestPassages/2 {
			waited, surplus = waited+l.waits[i].Seconds(), surplus+(l.passages[i].gap-l.waits[i]).Seconds()-k.unwaited.mean
			variance += k.unwaited.variance()
		}
	}
	q.evidence += max(fair, unfair-2)
	q.unexplained = math.Abs(surplus) > waited/2+3*math.Sqrt(variance)
	return q
}

// score is the evidence, less the cost of what was fitted.
func (q queue) score() float64 {
	if q.outside > 0 {
		return discounted(q.evidence)
	}
	return q.evidence
}

// discounted returns what the evidence for an explanation counts beside that for a simpler one.
func discounted(evidence float64) float64 { return 0.85*evidence - leastEvidence }

// holds reports whether the queue is more than chance, and explains what it should.
func (q queue) holds() bool {
	const longSpell = 30 // waiters that count as one more spell
	return q.score() >= leastEvidence && q.spells+q.waiters/longSpell >= fewestSpells && q.early*3 <= q.waiters && !q.unexplained
}

// growth returns by how many standard deviations gaps are longer in a crowd than chance would make them.
func (l *line) growth() float64 {
	var sum, squares float64
	crowds, places := map[*kind]*moments{}, map[*kind]*moments{}
	for _, k := range l.all {
		crowds[k], places[k] = new(moments), new(moments)
	}
	for i, k := range l.kinds {
		if k != nil {
			crowds[k].add(float64(l.ahead[i]))
			places[k].add(l.points[i].place)
		}
	}
	for i, k := range l.kinds {
		if k != nil {
			product := (float64(l.ahead[i]) - crowds[k].mean) * (l.points[i].place - places[k].mean)
			sum, squares = sum+product, squares+product*product
		}
	}
	return sum / math.Sqrt(max(squares, 1e-9))
}

// search returns the likeliest queue, which may be too weak to hold.
func (l *line) search() (best queue) {
	if len(l.all) == 0 {
		return best
	}
	tried := map[queue]queue{}
	try := func(size int, outside time.Duration) queue {
		guess := queue{size: size, outside: outside}
		if _, known := tried[guess]; !known && size > 0 && outside >= 0 {
			if tried[guess] = l.try(size, outside); tried[guess].score() > best.score() {
				best = tried[guess]
			}
		}
		return tried[guess]
	}
	most := slices.Max(l.ahead)
	for size := most; size > 0; size -= 1 + size/12 {
		if q := try(size, 0); q.early > 100 && q.early*2 > q.waiters {
			break
		}
	}
	for step := best.size / 24; step > 0; step /= 2 {
		try(best.size-step, 0)
		try(best.size+step, 0)
	}
	try(best.size-1, 0)
	try(best.size+1, 0)
	if l.growth() < 4 {
		return best
	}

	// The time outside is a part of the gap, or of the whole passage.
	var alone []passage
	for i, least := 0, slices.Min(l.ahead); len(alone) < fewestPassages/2; least++ {
		for i = range l.passages {
			if l.ahead[i] == least {
				alone = append(alone, l.passages[i])
			}
		}
	}
	gap := duration(quantile(sortedSeconds(alone, func(p passage) time.Duration { return p.gap }), 0.5))
	whole := duration(quantile(sortedSeconds(alone, func(p passage) time.Duration { return p.leave - p.arrive }), 0.5))
	for _, size := range []int{best.size, best.size - 1, 1, 2, 3, 4, 6, 8} {
		for _, outside := range []time.Duration{min(gap, whole/8), whole / 4, whole / 2, whole * 3 / 4, whole * 7 / 8} {
			if size <= most {
				try(size, outside)
			}
		}
	}
	for step := whole / 8; step > min(whole/200, max(gap/4, whole/2000)) && best.size > 0; step /= 2 {
		from := best
		for size := from.size - 1; size <= from.size+1; size++ {
			try(size, from.outside-step)
			try(size, min(from.outside+step, whole))
		}
	}
	return best
}
