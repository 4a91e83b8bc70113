package main

import (
	"context"
	"runtime"
	"time"

	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/ratelimit"
)

func patternContests() []contest {
	ctx := context.Background()
	bucket := must(ratelimit.New(ratelimit.Config{Rate: ratelimit.Per(perSecond, time.Second)}))
	circuit := must(breaker.New(breaker.Config{}))
	slots := must(bulkhead.New(bulkhead.Config{}))
	peerBucket := rate.NewLimiter(perSecond, perSecond)
	peerCircuit := gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{Interval: 10 * time.Second})
	peerSlots := semaphore.NewWeighted(1024)

	alone := []contest{
		{"token bucket", 1, func() {
			must(bucket.Acquire(ctx, ratelimit.Request{}))
		}, []peer{{"x/time/rate", 1, func() {
			if !peerBucket.Allow() {
				check(seawall.ErrRateLimited)
			}
		}}}},
		{"breaker", 1, func() {
			permit, err := circuit.Acquire()
			check(err)
			permit.Done(seawall.Success)
		}, []peer{{"gobreaker", 1, func() {
			must(peerCircuit.Execute(func() (struct{}, error) { return struct{}{}, nil }))
		}}}},
		{"bulkhead", 1, func() {
			permit, err := slots.Acquire(ctx, bulkhead.Request{})
			check(err)
			permit.Done(seawall.Success)
		}, []peer{{"semaphore", 1, func() {
			check(peerSlots.Acquire(ctx, 1))
			peerSlots.Release(1)
		}}}},
	}
	var contests []contest
	for _, c := range alone {
		contests = append(contests, c, contest{c.work + ", in parallel", runtime.GOMAXPROCS(0), c.seawall, c.peers})
	}
	return contests
}
