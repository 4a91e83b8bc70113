package result

import (
	"github.com/seawall-go/seawall/breaker"
)

// breakers are those that share a name.
type breakers struct {
	Breaker
	notClosed int
	seen      breaker.State // what the present second is to be called
}

// Breaker returns the function that one more breaker of that name reports its
// changes to. All must be known before the first Sample.
func (r *Recorder) Breaker(name string) func(breaker.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.breakers[name]
	if b == nil {
		b = &breakers{seen: breaker.Closed}
		r.breakers[name] = b
	}
	was := breaker.Closed
	return func(state breaker.State) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if was == breaker.Closed {
			b.notClosed++
		}
		if was = state; state == breaker.Closed {
			b.notClosed--
		} else if b.seen != breaker.HalfOpen {
			b.seen = state
		}
		if state == breaker.Open {
			b.Opened++
		}
	}
}
