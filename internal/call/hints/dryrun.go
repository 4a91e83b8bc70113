package hints

import "context"

// Spare notes err, a refusal or timeout that only a dry run has kept from the request of ctx.
func Spare(ctx context.Context, err error) {
	if x, ok := ctx.Value(exchangeKey{}).(*Exchange); ok {
		x.spared.CompareAndSwap(nil, new(err))
	}
}

// Spared returns the error of the first [Spare], which is the one that would have ended the request, or nil.
func (x *Exchange) Spared() error {
	if err := x.spared.Load(); err != nil {
		return *err
	}
	return nil
}
