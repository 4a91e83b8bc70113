package ratelimit

import (
	"math"
	"math/bits"
)

// A wide is an unsigned number of 128 bits. It holds any count times any time,
// so the algorithms neither overflow nor drift. No operand may be negative.
type wide struct{ hi, lo uint64 }

func product[A, B ~int64](a A, b B) wide {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return wide{hi, lo}
}

func (w wide) plus(v wide) wide {
	lo, carry := bits.Add64(w.lo, v.lo, 0)
	return wide{w.hi + v.hi + carry, lo}
}

// minus stops at zero.
func (w wide) minus(v wide) wide {
	lo, borrow := bits.Sub64(w.lo, v.lo, 0)
	hi, borrow := bits.Sub64(w.hi, v.hi, borrow)
	if borrow != 0 {
		return wide{}
	}
	return wide{hi, lo}
}

// over divides, rounds down, and stops at the largest int64.
func (w wide) over(d int64) int64 {
	if w.hi >= uint64(d) {
		return math.MaxInt64
	}
	q, _ := bits.Div64(w.hi, w.lo, uint64(d))
	return int64(min(q, math.MaxInt64))
}

// overUp is over, but rounds up.
func (w wide) overUp(d int64) int64 { return w.plus(wide{lo: uint64(d - 1)}).over(d) }
