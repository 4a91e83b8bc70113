package outbound

import (
	"cmp"
	"context"
)

// A Request says what a call needs of its guard. The zero value is an ordinary call.
type Request struct {
	// Cost is what each attempt takes from the rate limit, and Weight from the
	// bulkhead. Less than one counts as one.
	Cost, Weight int
	// Partition names one of the bulkhead's partitions.
	Partition string
	// Stream marks a call that may last, such as an upload or a long poll. It is
	// timed only by its silences, gives no latency samples, and counts against
	// Config.MaxStreams in place of the bulkhead.
	Stream bool

	estimate *estimate
}

type requestKey struct{}

// With returns a context whose calls are made as r describes. What r leaves unset
// stays as an earlier With has set it. It reaches one guard deep: calls made from
// inside those calls are ordinary again.
func With(ctx context.Context, r Request) context.Context {
	earlier := requestOf(ctx)
	r.Cost, r.Weight = cmp.Or(r.Cost, earlier.Cost), cmp.Or(r.Weight, earlier.Weight)
	r.Partition, r.Stream = cmp.Or(r.Partition, earlier.Partition), r.Stream || earlier.Stream
	r.estimate = earlier.estimate
	return context.WithValue(ctx, requestKey{}, &r)
}

var ordinary Request

func requestOf(ctx context.Context) *Request {
	if r, ok := ctx.Value(requestKey{}).(*Request); ok {
		return r
	}
	return &ordinary
}
