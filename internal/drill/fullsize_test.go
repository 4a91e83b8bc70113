//go:build !race

// The race detector would make these take minutes.

package drill_test

import (
	"math"
	"testing"

	"github.com/seawall-go/seawall/internal/drill"
)

func TestFullSizeMetastableFailureIsFoundWithItsThreshold(t *testing.T) {
	t.Parallel()
	r := run(t, read(t, "metastable", "base"), drill.Options{})
	f := only(t, r, drill.Collapse, "db")
	says(t, f.Text, "success stays under 5%", "is not back")
	says(t, f.Cause, "Retries keep it going")
	if math.Abs(r.Recovery.Load-150) > 15 || r.Recovery.AtLeast {
		t.Errorf("%s Want 150 within 10%%.", r.Recovery.Text)
	}
	if m := r.Margins[0]; math.Abs(m.Capacity-300) > 9 {
		t.Errorf("the capacity is %v, want 300", m.Capacity)
	}
	reproduces(t, r)
}

func TestFullSizeSearchesFindThePoolAndTheChain(t *testing.T) {
	t.Parallel()
	pool, chain := run(t, read(t, "pool", "base"), drill.Options{}), run(t, read(t, "chain", "base"), drill.Options{})
	find(t, pool, drill.Spread, "reviews")
	only(t, chain, drill.Amplification, "db")
	reproduces(t, pool)
	reproduces(t, chain)
}

func TestFullSizeSearchesPassProtectedSystems(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"metastable", "pool", "chain"} {
		if r := run(t, read(t, file, "protected"), drill.Options{}); !r.Passed || r.Tried.Faults != r.Tried.Planned {
			t.Errorf("%s: %v", file, r)
		}
	}
}
