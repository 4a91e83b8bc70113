//go:build !race

package learn

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
)

var (
	recordings = flag.Int("recordings", 1, "how many recordings are made of each kind of limit")
	requests   = flag.Int("requests", 1500, "the requests in each")
)

// limited lists programs with a limit, each with the rate and the service at which it is full.
var limited = []struct {
	name     string
	capacity float64
	service  string
	program  program
}{
	{"workers within the span", 195, "web", func(a *app) func(scope) {
		workers := a.semaphore(4)
		return web(func(s scope) {
			workers.with(func() { s.sleep(s.exponential(10 * ms)); s.call("db", 9500*time.Microsecond) })
		})
	}},
	{"workers that do little but one call", 88, "web", func(a *app) func(scope) {
		workers := a.semaphore(2)
		return web(func(s scope) { workers.with(func() { s.sleep(ms); s.call("db", 20*ms) }) })
	}},
	{"a pool of a caller that does little else", 93, "db", func(a *app) func(scope) {
		pool := a.semaphore(2)
		return web(func(s scope) { s.sleep(ms); pool.with(func() { s.call("db", 20*ms) }) })
	}},
	{"workers between the spans", 392, "api", func(a *app) func(scope) {
		workers := a.semaphore(8)
		return web(func(s scope) {
			s.client("api", func(c scope) {
				workers.with(func() { c.serve("api", "GET /", func(s scope) { s.sleep(s.exponential(20 * ms)) }) })
			})
		})
	}},
	{"workers before any span", 188, "web", func(a *app) func(scope) {
		workers := a.semaphore(4)
		return func(user scope) { workers.with(func() { web(func(s scope) { s.sleep(s.about(20*ms, 0.3)) })(user) }) }
	}},
	{"a pool before the client span", 186, "db", func(a *app) func(scope) {
		pool := a.semaphore(4)
		return web(func(s scope) {
			s.sleep(s.exponential(8 * ms))
			pool.with(func() { s.call("db", 20*ms) })
			s.call("log", 5*ms)
		})
	}},
	{"a pool for calls side by side", 28, "db", func(a *app) func(scope) {
		pool := a.semaphore(3)
		return web(func(s scope) {
			one := func() { pool.with(func() { s.call("db", 20*ms) }) }
			s.call("auth", 5*ms)
			s.together(one, one, one, one, one)
		})
	}},
	{"a pool in each replica, within the client span", 279, "api", func(a *app) func(scope) {
		pools := []*semaphore{a.semaphore(3), a.semaphore(3)}
		return web(func(s scope) {
			s.span.Replica = 1 + s.IntN(2)
			s.client("api", func(c scope) {
				pools[s.span.Replica-1].with(func() { c.serve("api", "GET /", func(s scope) { s.sleep(s.about(20*ms, 0.35)) }) })
			})
		})
	}},
	{"an unfair pool of a database", 221, "db", func(a *app) func(scope) {
		pool := a.semaphore(5)
		pool.unfair = true
		return web(func(s scope) { s.client("db", func(scope) { pool.hold(s.about(20*ms, 0.5)) }) })
	}},
	{"a database far away", 196, "db", func(a *app) func(scope) {
		workers := a.semaphore(2)
		return web(func(s scope) {
			s.client("db", func(scope) { s.sleep(4 * ms); workers.hold(s.about(10*ms, 0.15)); s.sleep(4 * ms) })
		})
	}},
	{"a lock in steady work", 99, "web", func(a *app) func(scope) {
		lock := a.semaphore(1)
		return web(func(s scope) { s.sleep(15 * ms); lock.hold(10 * ms); s.sleep(5 * ms) })
	}},
	{"a lock in varying work", 95, "web", func(a *app) func(scope) {
		lock := a.semaphore(1)
		return web(func(s scope) {
			s.sleep(s.exponential(10 * ms))
			lock.hold(s.about(10*ms, 0.3))
			s.sleep(s.exponential(5 * ms))
		})
	}},
	{"a short lock in long work", 190, "web", func(a *app) func(scope) {
		lock := a.semaphore(1)
		return web(func(s scope) { s.sleep(s.about(30*ms, 0.1)); lock.hold(s.about(5*ms, 0.3)) })
	}},
	{"a lock between two calls", 95, "web", func(a *app) func(scope) {
		lock := a.semaphore(1)
		return web(func(s scope) { s.call("auth", 10*ms); lock.hold(s.about(10*ms, 0.3)); s.call("db", 30*ms) })
	}},
	{"a lock around a call and some work", 66, "web", func(a *app) func(scope) {
		lock := a.semaphore(1)
		return web(func(s scope) {
			s.call("auth", 10*ms)
			lock.with(func() { s.sleep(3 * ms); s.call("db", 9*ms); s.sleep(2 * ms) })
			s.call("log", 10*ms)
		})
	}},
	{"a connection for a whole transaction", 143, "web", func(a *app) func(scope) {
		pool := a.semaphore(4)
		return web(func(s scope) {
			s.call("auth", 10*ms)
			pool.with(func() { s.call("db", 6*ms); s.sleep(8 * ms); s.call("db", 12*ms) })
			s.call("log", 10*ms)
		})
	}},
	{"workers that a burst overloads", 286, "db", func(a *app) func(scope) {
		workers := a.semaphore(3)
		a.pace = func(mean time.Duration) time.Duration {
			if a.now()/time.Second == 2 {
				mean = time.Second / 400
			}
			return a.exponential(mean)
		}
		return web(func(s scope) { s.client("db", func(scope) { workers.hold(s.about(10*ms, 0.3)) }) })
	}},
	{"calls side by side that take a lock in any order", 30, "db", func(a *app) func(scope) {
		lock := a.semaphore(1)
		a.tick = 200 * time.Microsecond
		return web(func(s scope) {
			one := func() { s.client("db", func(scope) { lock.hold(s.exponential(11 * ms)) }) }
			s.together(one, one, one)
		})
	}},
	{"an unfair lock of a database, with lost traces", 95, "db", func(a *app) func(scope) {
		lock := a.semaphore(1)
		lock.unfair = true
		return func(user scope) {
			web(func(s scope) { s.client("db", func(scope) { lock.hold(s.about(10*ms, 0.3)) }) })(user)
			if a.IntN(30) == 0 {
				user.span.Children[0].Children = nil
			}
		}
	}},
	{"a lock of one route", 158, "web", func(a *app) func(scope) {
		lock := a.semaphore(1)
		return func(user scope) {
			if a.Float64() < 0.3 {
				user.serve("web", "POST /buy", func(s scope) { lock.hold(s.about(20*ms, 0.3)) })
			} else {
				user.serve("web", "GET /look", func(s scope) { s.sleep(s.exponential(20 * ms)) })
			}
		}
	}},
	{"a pool before a lock", 95, "db", func(a *app) func(scope) {
		pool, lock := a.semaphore(4), a.semaphore(1)
		return web(func(s scope) {
			pool.with(func() {
				s.client("db", func(c scope) {
					c.serve("db", "GET /", func(s scope) { s.sleep(5 * ms); lock.hold(s.about(10*ms, 0.3)) })
				})
			})
		})
	}},
	{"a clock that ticks in milliseconds", 189, "db", func(a *app) func(scope) {
		workers := a.semaphore(2)
		a.tick = ms
		return web(func(s scope) { s.client("db", func(scope) { workers.hold(s.about(10*ms, 0.3)) }) })
	}},
	{"a machine that pauses", 184, "db", func(a *app) func(scope) {
		workers := a.semaphore(2)
		pause(a)
		return web(func(s scope) { s.client("db", func(scope) { workers.hold(s.about(10*ms, 0.3)) }) })
	}},
	{"two cores", 191, "web", func(a *app) func(scope) {
		cores := a.semaphore(2)
		return web(func(s scope) {
			for left := s.about(9500*time.Microsecond, 0.3); left > 0; left -= 2 * ms {
				cores.hold(min(left, 2*ms))
			}
		})
	}},
}

// pause stops the machine for some tens of milliseconds, about once a second.
func pause(a *app) {
	a.env.Go(func() {
		for a.env.Sleep(context.Background(), a.exponential(time.Second)) == nil {
			a.pausedUntil = a.now() + a.about(30*ms, 0.7)
		}
	})
}

func TestALimitIsFoundWhereverItsQueueLies(t *testing.T) {
	for _, c := range limited {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(*recordings) {
				seed += uint64(*first)
				report := record(c.program, c.capacity/2, *requests, seed).learn(t, Options{})
				if report.Capacity == nil {
					t.Errorf("no capacity\n%s", report.Warnings)
					continue
				}
				if !within(report.Capacity.Rate, c.capacity, 0.2) || report.Capacity.Service != c.service {
					t.Errorf("the capacity is %v, want %v at %s", *report.Capacity, c.capacity, c.service)
				}
				if !testing.Verbose() {
					continue
				}
				busier := record(c.program, 0.85*c.capacity, 2**requests, seed).latencies
				real := 1000 * quantile(sortedSeconds(busier, time.Duration.Abs), 0.5)
				predicted := simulate(t, atRate(t, report.Scenario, 0.85*c.capacity, 6000), seed).Latency.P50
				t.Logf("capacity %+.0f%%, median at 85%% %+.0f%%: %v", 100*(report.Capacity.Rate/c.capacity-1), 100*(predicted/real-1), report.Limits)
			}
		})
	}
}

func TestAFullSystemHasItsCapacityAndAWarning(t *testing.T) {
	r := record(locked, 110, 1000, 1).learn(t, Options{})
	if wantText(t, r, "web was at its capacity"); r.Capacity == nil || !within(r.Capacity.Rate, 97, 0.05) {
		t.Errorf("want a capacity of 97:\n%s", r)
	}
}

func TestALongRequestIsNotTakenForABacklog(t *testing.T) {
	r := record(func(a *app) func(scope) {
		workers, lock := a.semaphore(3), a.semaphore(1)
		return web(func(s scope) {
			s.client("api", func(c scope) {
				c.serve("api", "GET /", func(s scope) {
					workers.with(func() { s.sleep(s.exponential(4 * ms)); s.client("db", func(scope) { lock.hold(s.exponential(ms)) }) })
				})
			})
			s.sleep(4 * time.Second)
		})
	}, 320, 3000, 1).learn(t, Options{})
	if r.Capacity == nil || len(r.Limits) != 2 || !within(r.Capacity.Rate, 505, 0.1) {
		t.Errorf("want two limits, and a capacity of 505:\n%s", r)
	}
}

// The file has the start and the end, in milliseconds, of each call from a Node.js program
// that was short of CPU to a server that takes any number of calls at once.
func TestABusyEventLoopIsNoLimitOfWhatItCalls(t *testing.T) {
	text, err := os.ReadFile("testdata/event-loop.txt")
	if err != nil {
		t.Fatal(err)
	}
	var a app
	for line := range strings.Lines(string(text)) {
		var from, to float64
		if _, err := fmt.Sscan(line, &from, &to); err != nil {
			t.Fatal(err)
		}
		call := spans.Span{Service: "web", Kind: spans.Client, Name: "GET /", Peer: "vendor", Start: duration(from / 1000), End: duration(to / 1000)}
		a.traces = append(a.traces, &spans.Trace{Root: &call})
	}
	if r := a.learn(t, Options{}); len(r.Limits) > 0 || r.Traces < 200 {
		t.Error(r)
	}
}

func TestNoLimitIsInvented(t *testing.T) {
	plain := web(func(s scope) {
		s.sleep(s.about(2*ms, 0.2))
		s.call("api", 10*ms)
		s.client("db", func(s scope) { s.sleep(20 * ms) })
	})
	for name, program := range map[string]program{
		"random arrivals": func(*app) func(scope) { return plain },
		"even arrivals": func(a *app) func(scope) {
			a.pace = func(mean time.Duration) time.Duration { return mean }
			return plain
		},
		"bursts": func(a *app) func(scope) {
			a.pace = func(mean time.Duration) time.Duration {
				return a.exponential(10*mean) * time.Duration(truth(a.IntN(10) == 0))
			}
			return plain
		},
		"one user":                           func(a *app) func(scope) { a.users = 1; return plain },
		"eight users":                        func(a *app) func(scope) { a.users = 8; return plain },
		"a machine that pauses":              func(a *app) func(scope) { pause(a); return plain },
		"a clock that ticks in milliseconds": func(a *app) func(scope) { a.tick = ms; return plain },
		"a slow spell": func(a *app) func(scope) {
			return web(func(s scope) { s.sleep(s.about(10*ms, 0.1) * time.Duration(1+4*truth(a.now()/time.Second%8 == 3))) })
		},
		"a speed that drifts": func(a *app) func(scope) {
			return web(func(s scope) { s.sleep(s.about(duration(0.02+0.01*math.Sin(a.now().Seconds())), 0.1)) })
		},
		"hits and misses": func(*app) func(scope) {
			return web(func(s scope) { s.sleep(s.about(ms, 0.1) * time.Duration(1+50*truth(s.IntN(5) == 0))) })
		},
		"calls in turn": func(*app) func(scope) {
			return web(func(s scope) {
				for range 6 {
					s.call("db", 3*ms)
				}
			})
		},
		"three calls at a time for each request": func(a *app) func(scope) {
			return web(func(s scope) {
				own := a.semaphore(3)
				one := func() { own.with(func() { s.call("db", 2*ms) }) }
				s.together(one, one, one, one, one, one)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(*recordings) {
				report := record(program, 100, *requests, seed+uint64(*first)).learn(t, Options{})
				if report.Capacity != nil || len(report.Limits) > 0 || strings.Contains(string(report.Text), "workers:") {
					t.Errorf("seed %d:\n%s", seed+uint64(*first), report)
				}
			}
		})
	}
}
