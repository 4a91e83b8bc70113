package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/consumer"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
)

// stream is the queue of docs/consumer.md.
func stream(client *redis.Client, name, group, me string) consumer.Queue[redis.XMessage] {
	last, behind := "0", true // After a restart or an error, first read what Redis has sent and we never got.
	ack := func(ctx context.Context, m redis.XMessage) error { return client.XAck(ctx, name, group, m.ID).Err() }
	return consumer.Queue[redis.XMessage]{
		Receive: func(ctx context.Context, limit int) ([]redis.XMessage, error) {
			from := ">"
			if behind {
				from = last
			}
			args := redis.XReadGroupArgs{Group: group, Consumer: me, Streams: []string{name, from}, Count: int64(limit), Block: time.Second}
			read, err := client.XReadGroup(ctx, &args).Result()
			if errors.Is(err, redis.Nil) {
				return nil, nil
			} else if err != nil {
				behind = true
				return nil, err
			}
			messages := read[0].Messages
			if len(messages) == 0 {
				behind = false
			} else {
				last = messages[len(messages)-1].ID
			}
			return messages, nil
		},
		Ack: ack,
		DeadLetter: func(ctx context.Context, m redis.XMessage, cause error) error {
			values := []string{"id", m.ID, "error", cause.Error()}
			if err := client.XAdd(ctx, &redis.XAddArgs{Stream: name + ":dead", Values: values}).Err(); err != nil {
				return err
			}
			return ack(ctx, m)
		},
	}
}

// A mailer is a dependency that goes down after its 300th mail, and fails on poison.
type mailer struct {
	outage time.Duration

	mu       sync.Mutex
	sent     map[string]int
	back     time.Time
	healthy  time.Time // since when a mail could have been sent
	stall    time.Duration
	inOutage int
}

func (m *mailer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	switch {
	case now.Before(m.back):
		m.inOutage++
		w.WriteHeader(http.StatusServiceUnavailable)
	case strings.Contains(r.URL.Path, "poison"):
		w.WriteHeader(http.StatusInternalServerError)
	default:
		m.stall, m.healthy = max(m.stall, now.Sub(m.healthy)), now
		if m.sent[r.URL.Path]++; len(m.sent) == 300 {
			m.back = now.Add(m.outage)
			m.healthy = m.back
		}
	}
}

// shop has 1,000 good messages in a stream, with five poison ones in a row before the good one at poisonAt.
func shop(t *testing.T, config outbound.Config, poisonAt int, outage time.Duration) (_ *redis.Client, _ *mailer, _ *outbound.Guard, start func() (*consumer.Consumer[redis.XMessage], func())) {
	_, client := newRedis(t)
	must(client.XGroupCreateMkStream(t.Context(), "orders", "mail", "0").Result())
	must(client.Pipelined(t.Context(), func(p redis.Pipeliner) error {
		for i := range 1005 {
			order := fmt.Sprint("order", i)
			if i >= poisonAt && i < poisonAt+5 {
				order += "poison"
			}
			p.XAdd(t.Context(), &redis.XAddArgs{Stream: "orders", Values: []string{"order", order}})
		}
		return nil
	}))
	m := &mailer{outage: outage, sent: map[string]int{}, healthy: time.Now()}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	guard := must(outbound.New(config))
	mail := &http.Client{Transport: seawallhttp.Transport(guard, nil)}
	return client, m, guard, func() (*consumer.Consumer[redis.XMessage], func()) {
		c := must(consumer.New(consumer.Config{}, stream(client, "orders", "mail", "me"), func(ctx context.Context, m redis.XMessage) error {
			resp, err := mail.Do(must(http.NewRequestWithContext(ctx, http.MethodPut, fmt.Sprint(server.URL, "/", m.Values["order"]), nil)))
			if err != nil {
				return err
			}
			if resp.Body.Close(); resp.StatusCode != http.StatusOK {
				return errors.New(resp.Status)
			}
			return nil
		}))
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- c.Run(ctx) }()
		return c, func() {
			if cancel(); <-ended != nil {
				t.Error("the drain ran out")
			}
		}
	}
}

func checkAllDone(t *testing.T, client *redis.Client, m *mailer) {
	t.Helper()
	await(t, "the stream is empty", func() bool {
		group := must(client.XInfoGroups(t.Context(), "orders").Result())[0]
		return group.Pending == 0 && group.Lag == 0
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	for order, n := range m.sent {
		if n != 1 {
			t.Errorf("%s was done %d times", order, n)
		}
	}
	if dead := must(client.XLen(t.Context(), "orders:dead").Result()); len(m.sent) != 1000 || dead != 5 {
		t.Errorf("%d messages were done, and %d are dead", len(m.sent), dead)
	}
}

func TestAStreamGetsThroughAnOutageAndPoison(t *testing.T) {
	t.Parallel()
	set := outbound.Config{Breaker: breaker.Config{Consecutive: 5, Cooldown: 30 * time.Second}, Bulkhead: bulkhead.Config{Limit: 4}}
	for name, config := range map[string]outbound.Config{"default": {}, "set": set} {
		for _, poisonAt := range []int{0, 302, 700} {
			t.Run(fmt.Sprint(name, poisonAt), func(t *testing.T) {
				client, m, guard, start := shop(t, config, poisonAt, length(time.Second, 30*time.Second))
				if !*full && poisonAt != 302 {
					m.outage = 0
				}
				_, stop := start()
				t.Parallel()
				checkAllDone(t, client, m)
				stop()
				t.Logf("the longest stall was %v, and the outage saw %d calls", m.stall, m.inOutage)
				if opened := guard.Stats().Breaker.Opened; opened > 0 || *full && m.stall > time.Second {
					t.Errorf("the breaker opened %d times, and the queue stalled for %v", opened, m.stall)
				}
			})
		}
	}
}

func TestARestartDuringAnOutageLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	client, m, _, start := shop(t, outbound.Config{}, 700, time.Hour)
	c, stop := start()
	await(t, "the consumer pauses", func() bool { return c.Stats().Paused })
	stop()
	m.mu.Lock()
	m.back = time.Now()
	m.mu.Unlock()
	_, stop = start()
	defer stop()
	checkAllDone(t, client, m)
}

// lostReplies fails every twentieth read of a stream, after Redis has answered it.
type lostReplies struct{ reads int }

func (*lostReplies) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*lostReplies) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (l *lostReplies) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		if cmd.Name() == "xreadgroup" {
			if l.reads++; l.reads%20 == 0 {
				return io.ErrUnexpectedEOF
			}
		}
		return err
	}
}

func TestMessagesWhoseDeliveryIsLostAreReadAgain(t *testing.T) {
	t.Parallel()
	client, m, _, start := shop(t, outbound.Config{}, 0, 0)
	client.AddHook(new(lostReplies))
	_, stop := start()
	defer stop()
	checkAllDone(t, client, m)
}
