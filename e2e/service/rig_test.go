package service

import (
	"flag"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/internal/testing/redistest"
)

var full = flag.Bool("full", false, "run at full length, and check the figures that need a quiet machine")

// length returns how long a phase lasts.
func length(short, long time.Duration) time.Duration {
	if *full {
		return long
	}
	return short
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newRedis returns a server, and a client with go-redis's defaults.
func newRedis(t *testing.T) (*redistest.Server, *redis.Client) {
	server := redistest.New(t)
	client := redis.NewClient(&redis.Options{Addr: server.Address, MaxRetries: -1})
	t.Cleanup(func() { client.Close() })
	return server, client
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
