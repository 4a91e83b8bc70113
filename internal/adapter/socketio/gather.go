package socketio

import (
	"runtime"
	"sync/atomic"
)

// lonelyWrites is how many writes go straight out after one has waited in vain.
const lonelyWrites = 32

var (
	gathered atomic.Int64 // goroutines that are waiting in Gather
	straight atomic.Int64 // calls of it that are yet to return at once
)

// Gather comes before a write. It lets the goroutines that are ready run first, so that their writes
// follow each other. A peer on the same machine is then woken once for many messages, and each kind
// of work finds its code in the CPU's caches. It is for a process whose goroutines all run briefly.
//
// With nobody else ready it would only wake an idle thread, so after such a wait it stands aside for a while.
func Gather() {
	if straight.Add(-1) >= 0 {
		return
	}
	first := gathered.Add(1) == 1
	runtime.Gosched()
	if last := gathered.Add(-1) == 0; first && last {
		straight.Store(lonelyWrites)
	}
}
