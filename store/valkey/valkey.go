// Package valkey keeps Seawall's state on Valkey or Redis, single or cluster, so
// that a fleet shares its idempotency keys and rate limits.
//
// A store that every request waits for can take the whole fleet down with it. So
// each call to it passes a guard, with short timeouts and a breaker, and whoever
// uses the store learns quickly that it has failed.
package valkey

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	client "github.com/valkey-io/valkey-go"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// A Store is a [github.com/seawall-go/seawall/store.Limiter]. It is safe for
// concurrent use, and must be closed.
type Store struct {
	address string
	link    link
	scripts scripts
	// Rate limits can do without the store, so they give up on it sooner than records do.
	limits, records *outbound.Guard
}

// slots is how many calls each guard lets through at once.
const slots = 1024

// Open returns the store at a URL such as valkey://USER:PASSWORD@HOST:6379/0. The
// scheme may also be redis, or for TLS valkeys or rediss. The parameters are:
//
//   - addr: another node of a cluster, for when the first is down. It may be repeated.
//   - ca: a PEM file of the authorities to trust, in place of the system's.
//   - timeout: how long a rate limit waits for the store, 250ms by default. An
//     idempotency key waits up to eight times as long.
//
// Open does not connect, so a program can start while its store is down; see
// [Store.Ping]. No error holds the password.
func Open(url string) (*Store, error) {
	options, limit, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("the store's URL is wrong: %w", err)
	}
	options.Dialer.Timeout = limit
	options.ConnWriteTimeout = 8 * limit
	options.DisableRetry, options.DisableCache = true, true
	// One connection to each node, on which the calls of all goroutines travel together.
	options.AlwaysPipelining, options.PipelineMultiplex = true, -1
	// A full ring ignores deadlines, so it has room for the slots and for calls that have timed out.
	options.RingScaleEachConn = 13
	// No redirection tells of a node that was replaced while it was silent.
	options.ClusterOption.ShardsRefreshInterval = 5 * time.Second

	s := &Store{address: options.InitAddress[0], link: link{options: options}, scripts: newScripts(meterSource)}
	var errs [2]error
	s.limits, errs[0] = newGuard("store/limits", limit, limit)
	s.records, errs[1] = newGuard("store/keys", 4*limit, 8*limit)
	return s, errors.Join(errs[:]...)
}

func newGuard(name string, attempt, total time.Duration) (*outbound.Guard, error) {
	return outbound.New(outbound.Config{
		Name:    name,
		Timeout: timeout.Config{Attempt: attempt, Total: total},
		// One broken connection fails every call on it, and each needs its second try.
		Retry:    retry.Config{Attempts: 2, Base: time.Millisecond, Budget: retry.BudgetConfig{Off: true}},
		Bulkhead: bulkhead.Config{Limit: slots, MaxWait: attempt, Queue: 16 * slots},
		Breaker:  breaker.Config{Cooldown: time.Second},
	})
}

// Ping connects, and reports whether the store can run a script.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.Swap(ctx, "seawall:ping", nil, nil, 0)
	return err
}

// Observe adds an observer of the guards around the store, which are named
// store/limits and store/keys. Their breakers tell when it fails and when it is back.
func (s *Store) Observe(o seawall.Observer) {
	s.limits.Observe(o)
	s.records.Observe(o)
}

// Close ends the connections.
func (s *Store) Close() error {
	s.link.close()
	return nil
}

func (s *Store) run(ctx context.Context, guard *outbound.Guard, script *client.Lua, key string, args []string) (reply client.ValkeyResult, err error) {
	err = guard.Do(ctx, func(ctx context.Context) error {
		c, err := s.link.get(ctx)
		if err != nil {
			return err
		}
		reply = script.Exec(ctx, c, []string{key}, args)
		if refusal, ok := client.IsValkeyErr(reply.Error()); ok {
			switch text := refusal.Error(); {
			case strings.HasPrefix(text, "DAMAGED"), strings.Contains(text, "WRONGTYPE"):
				return seawall.Permanent(refusal) // It is about one key, and not the server's health.
			case strings.Contains(text, "READONLY"):
				s.link.drop(c) // After a failover, the address leads to the new primary.
			}
		}
		return reply.Error()
	})
	if err != nil {
		err = fmt.Errorf("the store at %s: %w", s.address, err)
	}
	return reply, err
}
