package env

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// A RunQueue watches the goroutines that wait for a CPU. The zero value is ready.
type RunQueue struct {
	next    atomic.Int64 // the Instant of the next reading
	crowded atomic.Int64 // the Instant until which the last long queue is remembered

	reading sync.Mutex
	samples [2]metrics.Sample
}

const (
	readEvery = time.Millisecond
	// Arrivals reach a busy scheduler in batches, with an empty queue in between.
	remember = 250 * time.Millisecond
	// longQueue is the number of waiting goroutines for each CPU.
	longQueue = 4
)

// Yield sends the caller to the back of the scheduler's queue if that has lately
// been long. In a World, where work takes no CPU, it does nothing.
func (q *RunQueue) Yield(e *Env, now Instant) {
	if e.world != nil {
		return
	}
	if int64(now) >= q.next.Load() && q.reading.TryLock() {
		q.next.Store(int64(now.Add(readEvery)))
		q.samples[0].Name = "/sched/goroutines/runnable:goroutines"
		q.samples[1].Name = "/sched/gomaxprocs:threads"
		metrics.Read(q.samples[:])
		if q.samples[0].Value.Uint64() > longQueue*q.samples[1].Value.Uint64() {
			q.crowded.Store(int64(now.Add(remember)))
		}
		q.reading.Unlock()
	}
	if q.Long(now) {
		runtime.Gosched()
	}
}

// Long reports whether Yield has lately found the queue long.
func (q *RunQueue) Long(now Instant) bool { return int64(now) < q.crowded.Load() }
