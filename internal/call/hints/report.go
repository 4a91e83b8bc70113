package hints

import "context"

// Report notes the error for which the handler of ctx fails its request, where that handler spells the answer itself.
func Report(ctx context.Context, err error) {
	if x, ok := ctx.Value(exchangeKey{}).(*Exchange); ok {
		x.reported.Store(&err)
	}
}

// Reported returns the error of the latest [Report], or nil.
func (x *Exchange) Reported() error {
	if err := x.reported.Load(); err != nil {
		return *err
	}
	return nil
}
