// Package backends has the parts of the proxy that need third-party code: its stores
// and its metrics. They stand apart so that the simulator, which runs the proxy, does not link them.
package backends

import (
	"context"
	"log/slog"

	"github.com/seawall-go/seawall/policy"
	"github.com/seawall-go/seawall/store/bolt"
	"github.com/seawall-go/seawall/store/postgres"
	"github.com/seawall-go/seawall/store/valkey"
)

// Stores returns the options that let a policy name any store. A server is tried
// once, so that a wrong address shows at once and the first requests find a
// connection. One that is down must not keep the proxy from starting.
func Stores(logger *slog.Logger) []policy.Option {
	const absent = "starting without the store: where it fails, rate limits are local and keyed requests get 503"
	openValkey := func(url string) (*valkey.Store, error) {
		s, err := valkey.Open(url)
		if err != nil {
			return nil, err
		}
		if err := s.Ping(context.Background()); err != nil {
			logger.Warn(absent, "error", err)
		} else if err := s.CheckEviction(context.Background()); err != nil {
			logger.Warn("the store may evict keys", "error", err)
		}
		return s, nil
	}
	openPostgres := func(url string) (*postgres.Store, error) {
		s, err := postgres.Open(url)
		if err != nil {
			return nil, err
		}
		if err := s.Ping(context.Background()); err != nil {
			logger.Warn(absent, "error", err)
		}
		return s, nil
	}
	return []policy.Option{policy.FileStore(bolt.Open), policy.ServerStore(openValkey), policy.ServerStore(openPostgres)}
}
