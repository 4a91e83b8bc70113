package virtualnet_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/env/virtual"
	"github.com/seawall-go/seawall/retry"
)

// The figures are those of the simulator that Marc Brooker published with
// "Exponential Backoff and Jitter", over 400 trials.
func TestBackoffUnderContentionMatchesThePublishedFigures(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		retry           retry.Config
		trials          int // more where the time varies more
		writes, seconds float64
	}{
		"none":         {retry.Config{Jitter: retry.NoJitter, Base: 1, Cap: 1}, 10, 2421, 2.03},
		"exponential":  {retry.Config{Jitter: retry.NoJitter, Base: 10 * ms, Cap: 2000 * ms}, 15, 1857, 63.5},
		"equal":        {retry.Config{Jitter: retry.EqualJitter, Base: 10 * ms, Cap: 2000 * ms}, 30, 812, 6.56},
		"full":         {retry.Config{Jitter: retry.FullJitter, Base: 10 * ms, Cap: 2000 * ms}, 30, 796, 4.87},
		"decorrelated": {retry.Config{Jitter: retry.DecorrelatedJitter, Base: 5 * ms, Cap: 2000 * ms}, 30, 1004, 4.59},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var writes, seconds float64
			for seed := range c.trials {
				n, took := contend(t, c.retry, uint64(seed))
				writes, seconds = writes+float64(n)/float64(c.trials), seconds+took.Seconds()/float64(c.trials)
			}
			t.Logf("%.0f writes in %.2fs", writes, seconds)
			if math.Abs(writes/c.writes-1) > 0.02 || math.Abs(seconds/c.seconds-1) > 0.05 {
				t.Errorf("want %v writes within 2%%, in %vs within 5%%", c.writes, c.seconds)
			}
		})
	}
}

// contend has 100 clients each read a row, and write it if it is unchanged, until they succeed.
func contend(t *testing.T, config retry.Config, seed uint64) (writes int, took time.Duration) {
	world := virtual.New(seed)
	defer world.Close()
	config.Attempts, config.Budget.Off = 1000, true
	env.Attach(&config, world.Env())
	retrier, err := retry.New(config)
	if err != nil {
		t.Fatal(err)
	}
	chance, version, errConflict := rand.New(world), 0, errors.New("the row has changed")
	hops := func(ctx context.Context, n int) {
		var ms float64
		for range n {
			ms += math.Abs(10 + 2*chance.NormFloat64())
		}
		_ = world.Env().Sleep(ctx, env.Scale(time.Millisecond, ms))
	}
	update := func(ctx context.Context) error {
		hops(ctx, 1)
		read := version
		hops(ctx, 2)
		defer hops(ctx, 1)
		if writes++; read != version {
			return errConflict
		}
		version++
		return nil
	}
	for range 100 {
		world.Go(func() {
			if err := retrier.Do(context.Background(), update); err != nil {
				t.Error(err)
			}
		})
	}
	world.Run(env.Never)
	return writes, time.Duration(world.Now())
}
