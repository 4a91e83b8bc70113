package learn

import "math"

const (
	cells = 160
	// cellWidth is in the units of a scale, and the cells cover as much on both sides of its centre.
	cellWidth = 0.1
)

// A scale spreads times out so that one grid of cells suits any distribution: it is fine
// where the usual times lie, however narrow that is, and coarse far from there.
type scale struct{ floor, centre, spread float64 }

// newScale takes sorted times, in seconds.
func newScale(usual []float64) scale {
	s := scale{floor: 1e-6 + quantile(usual, 0.5)/100}
	at := func(share float64) float64 { return math.Log(quantile(usual, share) + s.floor) }
	s.centre, s.spread = at(0.5), max(at(0.75)-at(0.25), 0.01)
	return s
}

// A point is a time's place among the cells, and the cells that a second covers there.
// It has none if the time is below zero.
type point struct{ place, stretch float64 }

func (s scale) point(seconds float64) point {
	if seconds <= -s.floor/2 {
		return point{}
	}
	x := max(seconds, 0) + s.floor
	y := (math.Log(x) - s.centre) / s.spread
	root := math.Sqrt(1 + y*y)
	place := math.Copysign(math.Log(math.Abs(y)+root), y)/cellWidth + cells/2 // the inverse of sinh
	return point{min(max(place, 0), cells-1), 1 / (x * s.spread * root * cellWidth)}
}

// A density is a kernel estimate of how points are distributed.
type density struct {
	counts [cells + 1]float64
	n      float64
	own    float64 // what a point adds to the counts at its own place
}

func (d *density) add(p point) {
	if p.stretch > 0 {
		cell := int(p.place)
		part := p.place - float64(cell)
		d.counts[cell] += 1 - part
		d.counts[cell+1] += part
		d.n++
	}
}

// smooth spreads the counts over their neighbours, the further the fewer samples there are.
func (d *density) smooth(samples int) {
	width := 0.7 * math.Pow(float64(samples), -0.2) / cellWidth
	raw := d.counts
	d.counts, d.own = [cells + 1]float64{}, 1/(math.Hypot(width, 0.58)*math.Sqrt(2*math.Pi))
	for offset := -int(4 * width); offset <= int(4*width); offset++ {
		weight := math.Exp(-float64(offset*offset)/(2*width*width)) / (width * math.Sqrt(2*math.Pi))
		for i := max(-offset, 0); i <= min(cells, cells-offset); i++ {
			d.counts[i+offset] += weight * raw[i]
		}
	}
}

// at returns the density, for each second, at a point that was added. The point itself does
// not count, or any guess would be confirmed by the samples that it moved.
func (d *density) at(p point) float64 {
	const unseen = 0.02 // the count of an empty cell
	cell := int(p.place)
	part := p.place - float64(cell)
	count := d.counts[cell]*(1-part) + d.counts[cell+1]*part
	return (max(count-d.own, 0) + unseen) / max(d.n, 1) * p.stretch
}
