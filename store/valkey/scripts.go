package valkey

import (
	"context"
	_ "embed"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	client "github.com/valkey-io/valkey-go"

	"github.com/seawall-go/seawall/store"
)

var (
	//go:embed swap.lua
	swapSource string
	//go:embed meter.lua
	meterSource string
	//go:embed bucket.lua
	bucketSource string
	//go:embed counter.lua
	counterSource string
)

// A script is sent by its hash, and whole only when the server does not know that.
type scripts struct{ swap, bucket, counter *client.Lua }

func newScripts(meter string) scripts {
	return scripts{client.NewLuaScript(swapSource), client.NewLuaScript(meter + bucketSource), client.NewLuaScript(meter + counterSource)}
}

// Swap implements [store.Store].
func (s *Store) Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) ([]byte, error) {
	args := []string{string(old), string(next), strconv.FormatInt(ttl.Milliseconds()+1, 10)}
	reply, err := s.run(ctx, s.records, s.scripts.swap, key, args)
	if err != nil {
		return nil, err
	}
	found, err := reply.ToString()
	return []byte(found), err
}

// Book implements [store.Limiter]. If a reply is lost, the call may count twice.
func (s *Store) Book(ctx context.Context, key string, call store.Call) (store.Booking, error) {
	if call.Count < 1 || call.Period <= 0 || call.Cost < 1 {
		return store.Booking{}, fmt.Errorf("valkey: a call needs a count, a period and a cost above zero, and has %d, %v and %d", call.Count, call.Period, call.Cost)
	}
	script := s.scripts.bucket
	if call.Burst == 0 {
		script = s.scripts.counter
	}
	packed := make([]byte, 0, 40)
	period := float64(call.Period) / float64(time.Microsecond)
	for _, n := range [...]float64{float64(call.Count), period, float64(call.Burst), float64(call.Cost), float64(call.MaxWait.Microseconds())} {
		packed = binary.BigEndian.AppendUint64(packed, math.Float64bits(n))
	}
	reply, err := s.run(ctx, s.limits, script, key, []string{string(packed)})
	if err != nil {
		return store.Booking{}, err
	}
	numbers, err := reply.AsBytes()
	if err != nil || len(numbers) != 4*8 {
		return store.Booking{}, fmt.Errorf("valkey: %s gave an unexpected reply to a rate limit's script", s.address)
	}
	n := func(i int) int64 { return int64(math.Float64frombits(binary.BigEndian.Uint64(numbers[8*i:]))) }
	return store.Booking{Booked: n(0) == 1, Delay: time.Duration(n(1)) * time.Microsecond, Remaining: n(2), Reset: time.Duration(n(3)) * time.Microsecond}, nil
}
