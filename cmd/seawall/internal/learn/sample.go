package learn

import "slices"

const (
	// A block is a run of traces that follow one another. A queue shows only where none is left out.
	blockVisits = 25_000
	mostBlocks  = 12
	// A trace outside the blocks is kept if one of its routes has been seen no more than this often.
	fewVisits  = 10
	mostExtras = 50_000 // visits of such traces
)

// A sample holds a bounded part of the traces: blocks at even distances from the
// first to the last, and some traces of every route.
type sample struct {
	blocks [][]keptTrace
	extras []keptTrace
	// Of the blocks that go by, each one whose index is a multiple of 1<<thinned is kept.
	index, thinned      int
	filled, extraVisits int
}

type keptTrace struct {
	root    *visit
	weight  float64
	partial bool
}

func (s *sample) add(t keptTrace, visits int, novel bool) {
	if s.filled >= blockVisits {
		s.index, s.filled = s.index+1, 0
	}
	if s.index>>s.thinned == mostBlocks {
		for i := range mostBlocks / 2 {
			s.blocks[i] = s.blocks[2*i]
		}
		s.blocks, s.thinned = slices.Delete(s.blocks, mostBlocks/2, len(s.blocks)), s.thinned+1
	}
	s.filled += visits
	wanted := s.index%(1<<s.thinned) == 0
	if wanted && s.index>>s.thinned == len(s.blocks) {
		s.blocks = append(s.blocks, nil)
	}
	switch {
	case novel && s.index > 0 && s.extraVisits < mostExtras: // Any block but the first may be dropped later.
		s.extras, s.extraVisits = append(s.extras, t), s.extraVisits+visits
	case wanted:
		s.blocks[len(s.blocks)-1] = append(s.blocks[len(s.blocks)-1], t)
	}
}

// traces returns those that were kept. If the sampler favoured some traces of a route,
// as one that keeps every error does, they are thinned to their share of the requests.
func (s *sample) traces() []keptTrace {
	all := slices.Concat(append(s.blocks, s.extras)...)
	weights := map[*route][]float64{}
	for _, t := range all {
		weights[t.root.route] = append(weights[t.root.route], t.weight)
	}
	usual, owed := map[*route]float64{}, map[*route]float64{}
	for r, list := range weights {
		slices.Sort(list)
		usual[r], owed[r] = list[len(list)*9/10], 0.5
	}
	return slices.DeleteFunc(all, func(t keptTrace) bool {
		r := t.root.route
		if owed[r] += min(t.weight/usual[r], 1); owed[r] < 1 {
			return true
		}
		owed[r]--
		return false
	})
}
