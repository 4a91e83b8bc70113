// Package scenario describes a system, its load and its faults as plain data,
// and reads and checks the files that hold such descriptions.
package scenario

import (
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/ratelimit"
)

// A Scenario is one run's worth of description. Running it changes nothing in it,
// so many runs may share one.
type Scenario struct {
	// Version is the version of the format. Zero means 1, the only one.
	Version int
	// Title says what the scenario shows.
	Title string
	// Name tells this run from its variants. Empty means "base".
	Name string
	// Duration is how long load arrives.
	Duration time.Duration
	// Seeds is how many seeds the expectations must hold for. Zero means 1.
	Seeds int

	// Policy is the path of a policy file, whose gates and guards those below amend.
	Policy   string
	Inbound  map[string]inbound.Config
	Outbound map[string]outbound.Config
	// Proxy lists listeners, in place of the policy file's. A gate or guard that one
	// names runs in that proxy, with the replicas as its upstreams.
	Proxy []Listener
	// Store is where all gates and guards share their rate limits and keys. Nil
	// means the policy file's, if that is a server, and otherwise none.
	Store *Store

	// Network is the way to every service that has none of its own.
	Network  Network
	Services map[string]Service
	Load     []Load
	Faults   []Fault
	Expect   []Expectation
}

// A Network is the way to a service and back.
type Network struct {
	// Delay is the time of each direction.
	Delay Time
	// Loss is the share of requests, and of replies, that never arrive.
	Loss float64
}

// A Service is a set of like processes. Each has its own gate, guards, workers,
// queue and pool.
type Service struct {
	// Replicas is how many processes there are. Zero means 1.
	Replicas int
	// Workers is how many requests a replica handles at once. Zero means 1,000.
	Workers int
	// Queue is how many requests may wait for a worker. Nil means 10,000.
	Queue *int
	// Pool is how many connections all of a replica's calls share. Zero means no limit.
	Pool int
	// Assumed lists the sizes that nobody has measured: workers, replicas, cores or pool.
	// It changes no run. The drill says which of its findings rest on them.
	Assumed []Size
	// Inbound names the gate that stands before the queue.
	Inbound string
	// SharedKeys gives the replicas' gates one store of idempotency keys, even if
	// the scenario has no Store. Their rate limits then stay their own.
	SharedKeys bool
	// StopWhenLeft ends a request's waits, work and calls when its caller leaves.
	StopWhenLeft bool
	Network      *Network

	// Cores is how many a replica has, which its requests share. Zero means 1.
	Cores float64
	// CPU is the time on a core that a request takes, besides its work.
	CPU Time
	// Errors is the share of requests that fail with no fault, once their work is done.
	Errors float64

	// Restart is how long a replica stays away after it was down. It returns with
	// fresh state and cold caches. Zero means that it returns at once, as it was.
	Restart time.Duration
	// CrashAbove is the most requests that a replica can hold, working or queued.
	// One more crashes it, as when memory runs out. Zero means no limit.
	CrashAbove int
	// Autoscale changes the number of replicas with the load.
	Autoscale *Autoscale

	// These are as in a Route, for the requests that match none.
	Work     Time
	Calls    []Step
	Parallel bool
	Patience time.Duration

	Routes []Route

	// Health checks the replicas of a service, and calls avoid those that are down.
	Health *Background
	// Config fetches settings from a service.
	Config *Background
	// DNS is the service that gives the address for every call.
	DNS *Background
}

// A Size is a key that says how much a service has of something.
type Size string

// The sizes. PoolSize stands for the service's pool and for those of its calls.
const (
	WorkersSize  Size = "workers"
	ReplicasSize Size = "replicas"
	CoresSize    Size = "cores"
	PoolSize     Size = "pool"
)

// Autoscale keeps the replicas near a utilisation: that of their cores if requests
// take CPU time, and otherwise that of their workers.
type Autoscale struct {
	// Min is the fewest replicas. Zero means the service's Replicas.
	Min int
	// Max is the most replicas.
	Max int
	// Target is the utilisation to keep. Zero means 60%.
	Target float64
	// Delay is how long a new replica takes to start.
	Delay time.Duration
}

// A Route is what a service does for some of its requests: its work, then its calls.
type Route struct {
	// Match is a pattern of [net/http.ServeMux].
	Match string
	Work  Time
	// CPU and Errors replace those of the service.
	CPU    *Time
	Errors *float64
	Calls  []Step
	// Parallel makes the calls side by side.
	Parallel bool
	// Patience is how long calls side by side wait for the optional ones. Zero means 100ms.
	Patience time.Duration
}

// A Verb says what a call tolerates.
type Verb string

// The verbs, which are those of package outbound.
const (
	Do    Verb = "do"
	Once  Verb = "once"
	Hedge Verb = "hedge"
)

// A Step is one entry of a list of calls: one call, or several together.
type Step struct {
	Call
	// Together makes these calls side by side, and their repeats too.
	Together []Call
}

// A Balance is how a caller chooses among a service's replicas.
type Balance string

// The ways to choose.
const (
	RoundRobin  Balance = "round_robin"
	LeastLoaded Balance = "least_loaded"
)

// A Call is one service's request to another.
type Call struct {
	To string
	// Route is a path, with a method or not. Empty means "GET /".
	Route    string
	Outbound string
	// Verb is empty for Do.
	Verb Verb
	// Keyed gives the call an idempotency key, the same on every attempt.
	Keyed bool
	// Balance is empty for RoundRobin.
	Balance Balance
	// Partition names a part of the guard's bulkhead.
	Partition string
	// Optional makes the answer degraded where the call's failure would fail it.
	Optional bool
	// Fallback is asked if the call fails.
	Fallback *Fallback

	// Chance is the share of requests that make the call. Nil means all.
	Chance *float64
	// Times is how often a request makes the call.
	Times Times
	// Pool is how many connections a replica has for all its calls to that service.
	// For an Async call it is how many messages a replica of that service takes at once.
	Pool int
	// Cache makes the call only on a miss.
	Cache *Cache
	// Async puts the call in a queue, and the caller does not wait.
	Async *Async
}

// Times is a number of repeats. The zero value is once.
type Times struct {
	// Constant is always the same. A file may give it bare, as in "times: 12".
	Constant int `file:",short"`
	// Mean is that of a Poisson distribution.
	Mean float64
}

// A Cache keeps the answers to one call in each replica.
type Cache struct {
	// Keys is how many different things are asked for.
	Keys int
	// TTL is how long an answer is kept. Zero means for good.
	TTL time.Duration
	// Skew is the exponent of a Zipf distribution. Zero means that keys are equally likely.
	Skew float64
	// Coalesce lets the misses for one key share a call.
	Coalesce bool
}

// Async is a queue of messages, from which the replicas of a service take the oldest.
type Async struct {
	// MaxAge drops a message that has waited this long. Zero means never.
	MaxAge time.Duration
}

// A Fallback is a second source, whose answer is a degraded one.
type Fallback struct {
	To              string `file:",short"`
	Route, Outbound string
}

// Background is work that each replica does apart from requests, with package constantwork.
type Background struct {
	Service string
	// Period and Timeout have the defaults of package constantwork.
	Period, Timeout time.Duration
	// Reactive does the work again after every failed call as well.
	Reactive bool
}

// A Load is one kind of client. It has one of Rate, Burst, Users and Trace.
type Load struct {
	// Name labels its results. Empty means the route, or else the service.
	Name string

	// These are as in a Call.
	To, Route, Outbound string
	Verb                Verb
	Keyed               bool
	Balance             Balance

	Priority seawall.Priority
	// Instances is how many processes share the load, each with its own guard. Zero means 1.
	Instances int
	// Keys is how many clients a gate sees. Zero means one for each instance.
	Keys int
	// Key makes all its requests those of one client with this key, such as one that a plan lists.
	Key string
	// Patience is when a user gives up, whatever the guard allows. Zero means never.
	Patience time.Duration

	// At is when the load starts, and For how long it lasts. Zero means to the end.
	At  time.Duration
	For time.Duration

	// Rate is that of arrivals that do not wait for answers. RampTo is the rate at
	// the load's end, and Even spaces the arrivals evenly and not at random.
	Rate, RampTo ratelimit.Rate
	Even         bool

	// Burst is how many requests arrive at one instant, and again after each Every.
	Burst int
	Every time.Duration

	// Users each wait for an answer, and then for Think, before they ask again.
	Users int
	Think Time

	// Trace is the path of a CSV file of arrival times, which are replayed Speed
	// times as fast. Zero means 1.
	Trace string
	Speed float64

	recorded []time.Duration // from Trace, in order
}

// A Fault is something wrong with a service or the store for a time. Those that overlap add up.
type Fault struct {
	// At is when it starts, and For how long it lasts. Zero means for good.
	At  time.Duration
	For time.Duration
	// Flap makes it hold for this long and lift for as long, by turns.
	Flap time.Duration

	Service string
	// Store gives the fault to the store, in place of a service.
	Store bool
	// Replica counts from 1. Zero means all.
	Replica int

	// Slow is how many times longer work takes.
	Slow float64
	// Errors is the share of requests that fail once their work is done.
	Errors float64
	// Down refuses connections, and breaks those that are open.
	Down bool
	// Hung takes requests and does no work on them.
	Hung bool
	// LostCapacity is the share of workers that are gone.
	LostCapacity float64
	// LostReplies is the share of replies that never arrive.
	LostReplies float64
	// Cold empties the caches: once, or for as long as For or Flap says.
	Cold bool
}

// An Expectation is what must hold for the requests that arrive in a span of time.
type Expectation struct {
	// To is zero for the end of the run.
	From, To time.Duration
	// Client is the name of a load. Empty means all.
	Client string
	// Priority is nil for all.
	Priority *seawall.Priority
	// Service is the one that Amplification, Wasted, Duplicated, Peak, Backlog and Age speak of. Empty means the worst.
	Service string

	Success, Succeeded, Degraded Bound
	P99                          Bound
	Amplification, Wasted, Peak  Bound
	// Duplicated bounds how many times a write was done again.
	Duplicated Bound
	// Backlog and Age bound the most messages that a queue held, and the age of the oldest.
	Backlog, Age Bound
	// Recover is about the whole run, whatever the span.
	Recover Bound
}
