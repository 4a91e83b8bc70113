package valkey

import (
	"context"
	"crypto/fips140"
	"crypto/sha1"
	_ "embed"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"

	client "github.com/valkey-io/valkey-go"

	"github.com/seawall-go/seawall/internal/adapter/storeguard"
	"github.com/seawall-go/seawall/store"
)

var (
	//go:embed write.lua
	writeSource string
	//go:embed swap.lua
	swapSource string
	//go:embed meter.lua
	meterSource string
	//go:embed bucket.lua
	bucketSource string
	//go:embed counter.lua
	counterSource string
	//go:embed ping.lua
	pingSource string
)

// A script is sent by its hash, and whole only when the server does not know that.
type script struct{ source, hash string }

func newScript(source string) *script {
	var sum [sha1.Size]byte
	// The hash is the server's name for the script, and protects nothing.
	fips140.WithoutEnforcement(func() { sum = sha1.Sum([]byte(source)) })
	return &script{source, hex.EncodeToString(sum[:])}
}

type scripts struct{ swap, bucket, counter, ping *script }

func newScripts(write string) scripts {
	meter := write + meterSource
	return scripts{newScript(write + swapSource), newScript(meter + bucketSource), newScript(meter + counterSource), newScript(pingSource)}
}

// Swap implements [store.Store].
func (s *Store) Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) ([]byte, error) {
	// A copy of next would double the memory of each result that is on its way.
	args := []string{string(old), client.BinaryString(next), strconv.FormatInt(ttl.Milliseconds()+1, 10)}
	c := call{store: s, script: s.scripts.swap, key: key, args: args}
	c.claims = storeguard.Claims(old, next)
	if err := c.run(ctx); err != nil {
		return nil, err
	}
	parts, _ := c.reply.ToArray()
	if len(parts) != 2 || !parts[1].IsString() {
		return nil, fmt.Errorf("the store at %s: %w", c.address, errUnexpected)
	}
	return []byte(text(parts[1])), nil
}

// Book implements [store.Limiter]. A call whose reply is lost is not sent again, so it counts at most once.
func (s *Store) Book(ctx context.Context, key string, asked store.Call) (store.Booking, error) {
	if asked.Count < 1 || asked.Period <= 0 || asked.Cost < 1 {
		return store.Booking{}, fmt.Errorf("valkey: a call needs a count, a period and a cost above zero, and has %d, %v and %d", asked.Count, asked.Period, asked.Cost)
	}
	script := s.scripts.bucket
	if asked.Burst == 0 {
		script = s.scripts.counter
	}
	packed := make([]byte, 0, 40)
	period := float64(asked.Period) / float64(time.Microsecond)
	for _, n := range [...]float64{float64(asked.Count), period, float64(asked.Burst), float64(asked.Cost), float64(asked.MaxWait.Microseconds())} {
		packed = binary.BigEndian.AppendUint64(packed, math.Float64bits(n))
	}
	c := call{store: s, script: script, key: key, args: []string{string(packed)}, books: true}
	if err := c.run(ctx); err != nil {
		return store.Booking{}, err
	}
	numbers, err := c.reply.AsBytes()
	if err != nil || len(numbers) != 4*8 {
		return store.Booking{}, fmt.Errorf("the store at %s: %w", c.address, errUnexpected)
	}
	n := func(i int) int64 { return int64(math.Float64frombits(binary.BigEndian.Uint64(numbers[8*i:]))) }
	return store.Booking{Booked: n(0) == 1, Delay: time.Duration(n(1)) * time.Microsecond, Remaining: n(2), Reset: time.Duration(n(3)) * time.Microsecond}, nil
}
