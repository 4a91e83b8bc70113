package proxy

import "testing"

func TestNoListenerStarvesAnotherAndClientsTakeUnderHalfOfTheDescriptors(t *testing.T) {
	for _, limit := range []int{20, 256, 1024, 65536} {
		for _, listeners := range []int{1, 2, 10} {
			d := shareDescriptors(limit, (listeners+1)/2) // The others come with reloads.
			shares := []share{d.admin}
			for range listeners {
				shares = append(shares, d.take())
			}
			taken := 0
			for i, s := range shares {
				n := 0
				for ; s.tryTake() != nil; n++ {
				}
				if n == 0 {
					t.Errorf("with %d descriptors, listener %d of %d has no place", limit, i, listeners)
				}
				taken += n
			}
			if limit >= 256 && (taken > limit/2+limit/100 || taken < limit/3) {
				t.Errorf("%d listeners have %d clients on %d descriptors", listeners, taken, limit)
			}
		}
	}
}
