package shed

// many is the least number of samples that a pace remembers.
const many = 1024

// A pace is the long memory of how long work takes. It sets the scale of every wait.
type pace struct{ mean, square, samples float64 }

// add remembers enough samples to span several turnovers of the slow work.
func (p *pace) add(took float64, active int) {
	p.samples = min(p.samples+1, max(many, several*float64(active)*p.unevenness()))
	blend(&p.mean, took, p.samples)
	blend(&p.square, float64(took*took), p.samples)
}

// slow returns the latency of the request that holds a slot at a random moment.
// Where quick and slow work share the slots, it is that of the slow work.
func (p *pace) slow() float64 { return p.square / max(p.mean, 1) }

// unevenness returns 1 for work that always takes the same time, and more the more it varies.
func (p *pace) unevenness() float64 { return max(p.slow()/max(p.mean, 1), 1) }
