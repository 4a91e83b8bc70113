package live

import (
	"context"
	"time"
)

// watchPauses returns the function that ends the watch, and says for how long the machine kept
// the process waiting in its worst second. That is a fault which no scenario names. Many short
// pauses do as much harm as a long one, since a request can meet one at each step.
func watchPauses(ctx context.Context) (end func() time.Duration) {
	const beat, usualSlack = 10 * time.Millisecond, 2 * time.Millisecond
	ctx, stop := context.WithCancel(ctx)
	var worst time.Duration
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			var paused time.Duration
			for second := time.Now(); time.Since(second) < time.Second && ctx.Err() == nil; {
				before := time.Now()
				time.Sleep(beat)
				paused += max(time.Since(before)-beat-usualSlack, 0)
			}
			worst = max(worst, paused)
		}
	}()
	return func() time.Duration {
		stop()
		<-ended
		return worst
	}
}
