package bulkhead

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/env"
)

type slot = env.Slot

// Config holds the settings of a bulkhead. The zero value is the recommended one.
type Config struct {
	slot

	// Off admits everything.
	Off bool
	// Limit is the number of slots, or of whatever the weights count, such as
	// bytes. Zero means the sum of the partitions, or 1,024 if there are none.
	Limit int
	// MaxWait is how long a call may wait for a slot. Zero refuses it at once.
	MaxWait time.Duration
	// Queue is how many calls may wait in each partition. Zero means 1,024.
	Queue int
	// Partitions cuts the limit into named parts that never lend to each other.
	// Calls that name none of them share what is left.
	Partitions map[string]int
}

// mostSlots leaves a compartment's word room for its flag.
const mostSlots = math.MaxInt >> 2

// Resolve returns a copy of c with its defaults filled in, and an error that
// lists every wrong field.
func (c Config) Resolve() (Config, error) {
	var p check.Problems
	c.Partitions = maps.Clone(c.Partitions)
	cut := 0
	for _, name := range slices.Sorted(maps.Keys(c.Partitions)) {
		size := c.Partitions[name]
		switch {
		case name == "":
			p.Add("Partitions", "a partition has no name")
		case size < 1 || size > mostSlots-cut:
			p.Add("Partitions["+name+"]", "%d is out of range; give from 1 to %d slots", size, mostSlots-cut)
		default:
			cut += size
		}
	}
	limit := 1024
	if cut > 0 {
		limit = cut
	}
	if c.Limit = p.Count("Limit", c.Limit, limit, mostSlots); cut > c.Limit {
		p.Add("Partitions", "they add up to %d, which is more than the limit of %d; shrink them or raise it", cut, c.Limit)
	}
	c.MaxWait = p.Duration("MaxWait", c.MaxWait, 0)
	c.Queue = p.Count("Queue", c.Queue, 1024, 1_000_000)
	return c, p.Err()
}
