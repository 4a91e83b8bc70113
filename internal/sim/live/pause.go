package live

import (
	"context"
	"time"
)

// watchPauses returns the function that ends the watch, and says how late a timer has been
// at worst. A busy machine keeps the process waiting, which is a fault that no scenario names.
func watchPauses(ctx context.Context) (end func() time.Duration) {
	const beat = 10 * time.Millisecond
	ctx, stop := context.WithCancel(ctx)
	var longest time.Duration
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			before := time.Now()
			time.Sleep(beat)
			longest = max(longest, time.Since(before)-beat)
		}
	}()
	return func() time.Duration {
		stop()
		<-ended
		return longest
	}
}
