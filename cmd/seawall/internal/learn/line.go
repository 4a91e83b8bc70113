package learn

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// A route needs this many passages to have a say, and a line has no more than mostPassages.
	fewestPassages = 20
	mostPassages   = 8000
	// leastEvidence is about a thousand to one.
	leastEvidence = 7.0
	// One pause of a machine makes one spell of waiting, so a limit must show in several, or in a long one.
	fewestSpells = 3
	longSpell    = 30
	// clearGrowth is the standard deviations at which a crowd clearly slows requests.
	clearGrowth = 4
)

// A line is sorted passages, which weighs guesses at their queue.
//
// Given the size of a limit, arrivals and departures say exactly how long each request
// waited. With the right size, what is left of each gap is the request's own work, and is
// alike for all. With too large a size some waits stay in, and with too small a one
// requests end before their turn. So the size is that which makes the rest likeliest.
type line struct {
	passages []passage
	ahead    []int     // of each passage: those in flight when it came
	kindOf   []*kind   // nil if it has no say
	points   []point   // of its gap
	plain    []float64 // the density there, if there is no limit
	kinds    []*kind

	delays []delay // under the latest guess
	rests  []point
}

// A kind is the passages of one route, which have the same distribution of work.
type kind struct {
	scale
	density
	samples int
	// These are of the passages that did not wait under the latest guess.
	gaps, lengths moments
}

// A verdict is how well a queue explains a line.
type verdict struct {
	queue
	// evidence is the logarithm of how much likelier the gaps are with the queue than with none.
	evidence float64
	// waiters would have waited, in that many spells. The gaps of the early ones are too short for that.
	waiters, spells, early int
	// unlike means that, apart from their waits, the waiters are not like the others.
	unlike bool
}

// mostCrowded returns the stretch of the sorted passages that a line looks at.
func mostCrowded(passages []passage) []passage {
	if len(passages) <= mostPassages {
		return passages
	}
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
	return passages[first : first+mostPassages]
}

// newLine sorts the passages.
func newLine(passages []passage) *line {
	sortPassages(passages)
	passages = mostCrowded(passages)
	n := len(passages)
	l := &line{
		passages: passages, ahead: inFlight(passages), kindOf: make([]*kind, n), points: make([]point, n),
		plain: make([]float64, n), delays: make([]delay, n), rests: make([]point, n),
	}
	var indices []int
	for i, p := range passages {
		if !p.blind {
			indices = append(indices, i)
		}
	}
	for _, own := range groups(indices, func(i int) *route { return passages[i].visit.route }) {
		if len(own) < fewestPassages {
			continue
		}
		k := &kind{samples: len(own), scale: newScale(sortedSeconds(l.quietest(own), func(i int) time.Duration { return passages[i].gap }))}
		for _, i := range own {
			l.kindOf[i], l.points[i] = k, k.point(passages[i].gap.Seconds())
			k.add(l.points[i])
		}
		k.smooth(k.samples)
		for _, i := range own {
			l.plain[i] = k.at(l.points[i])
		}
		l.kinds = append(l.kinds, k)
	}
	return l
}

// quietest returns those of the passages, a quarter or more, that found the fewest in flight.
func (l *line) quietest(indices []int) []int {
	counts := make([]int, slices.Max(l.ahead)+1)
	for _, i := range indices {
		counts[l.ahead[i]]++
	}
	most := 0
	for taken := counts[0]; taken < len(indices)/4; taken += counts[most] {
		most++
	}
	return where(indices, func(i int) bool { return l.ahead[i] <= most })
}

// weigh returns the verdict on a guess.
func (l *line) weigh(q queue) verdict {
	q.delays(l.passages, l.delays)
	for _, k := range l.kinds {
		k.density, k.gaps, k.lengths = density{}, moments{}, moments{}
	}
	for i, k := range l.kindOf {
		switch p := &l.passages[i]; {
		case k == nil:
			continue
		case l.delays[i].wait == 0:
			l.rests[i] = l.points[i]
			k.gaps.add(p.gap.Seconds())
			k.lengths.add(p.length().Seconds())
		default:
			l.rests[i] = k.point((p.gap - l.delays[i].wait).Seconds())
		}
		k.add(l.rests[i])
	}
	for _, k := range l.kinds {
		k.smooth(k.samples)
	}
	v := verdict{queue: q}
	// Real queues are not quite fair, so some share of the waiters may keep the gaps that they have.
	var fair, unfair float64
	for i, k := range l.kindOf {
		if k == nil {
			continue
		}
		ratio := k.at(l.rests[i]) * l.delays[i].pace / l.plain[i]
		if l.delays[i].wait == 0 {
			v.evidence += math.Log(ratio)
			continue
		}
		fair, unfair = fair+math.Log(0.995*ratio+0.005), unfair+math.Log(0.8*ratio+0.2)
		if rank := l.passages[i].rank; rank > 0 { // Its turn was chosen with hindsight, and was one of so many.
			v.evidence -= math.Log(float64(rank + 1))
		}
		v.waiters++
		v.spells += int(truth(i == 0 || l.delays[i-1].wait == 0))
		v.early += int(truth(ratio == 0))
	}
	v.evidence += max(fair, unfair-2)
	v.unlike = l.unlike(q)
	return v
}

// unlike reports whether the waits leave much of the waiters' gaps unexplained, or
// whether those that waited longest hardly needed a slot, as after a pause of the machine.
func (l *line) unlike(q queue) bool {
	var waited, surplus, variance, held, usual float64
	for i, k := range l.kindOf {
		wait := l.delays[i].wait
		if k == nil || wait == 0 || k.gaps.n < fewestPassages/2 {
			continue
		}
		p := &l.passages[i]
		waited, surplus, variance = waited+wait.Seconds(), surplus+(p.gap-wait).Seconds()-k.gaps.mean, variance+k.gaps.variance()
		held += wait.Seconds() * max(p.length()-wait-q.outside, 0).Seconds()
		usual += wait.Seconds() * (k.lengths.mean - q.outside.Seconds())
	}
	// Where all share, a long request is likelier to meet a crowd, so those that did are longer.
	return !q.shared && math.Abs(surplus) > waited/2+3*math.Sqrt(variance) || held < usual/3
}

// discounted returns what the evidence for an explanation counts beside that for a simpler one.
func discounted(evidence float64) float64 { return 0.85*evidence - leastEvidence }

// score is the evidence, less the cost of what was fitted.
func (v verdict) score() float64 {
	if v.outside > 0 || v.shared {
		return discounted(v.evidence)
	}
	return v.evidence
}

// holds reports whether the queue is more than chance, and explains what it should.
func (l *line) holds(v verdict) bool {
	if v.score() < leastEvidence || v.spells+v.waiters/longSpell < fewestSpells || v.early*3 > v.waiters || v.unlike {
		return false
	}
	placebo, lead := l.placebo().weigh(v.queue).evidence, leastEvidence+float64(v.waiters)/3
	if placebo < leastEvidence { // Otherwise the placebo would pass for a queue itself, as it does in a busy event loop.
		lead = min(lead, v.evidence/2)
	}
	return v.evidence-placebo > lead
}

// placebo returns the same passages with the spaces between them shuffled. A service that is slow for
// a while has a crowd because it is slow, and not the other way round. A queue then
// explains its passages just as well if it is wrong about who came on whose heels.
func (l *line) placebo() *line {
	places, random := groups(l.passages, func(p passage) int { return p.place }), rand.New(rand.NewPCG(1, 2))
	for _, part := range places {
		spaces := make([]time.Duration, len(part)-1)
		for i := range spaces {
			spaces[i] = part[i+1].arrive - part[i].arrive
		}
		random.Shuffle(len(spaces), func(i, j int) { spaces[i], spaces[j] = spaces[j], spaces[i] })
		for i, space := range spaces {
			p := &part[i+1]
			p.arrive, p.leave = part[i].arrive+space, part[i].arrive+space+p.length()
		}
	}
	return newLine(slices.Concat(places...))
}

// growth returns by how many standard deviations gaps are longer in a crowd than chance would make them.
func (l *line) growth() float64 {
	type means struct{ crowd, place moments }
	of := map[*kind]*means{}
	for _, k := range l.kinds {
		of[k] = new(means)
	}
	for i, k := range l.kindOf {
		if m := of[k]; m != nil {
			m.crowd.add(float64(l.ahead[i]))
			m.place.add(l.points[i].place)
		}
	}
	var sum, squares float64
	for i, k := range l.kindOf {
		if m := of[k]; m != nil {
			product := (float64(l.ahead[i]) - m.crowd.mean) * (l.points[i].place - m.place.mean)
			sum, squares = sum+product, squares+product*product
		}
	}
	return sum / math.Sqrt(max(squares, 1e-9))
}
