// Package result holds what a run measured, in the shape of its JSON, and the
// recorder that measures it.
package result

import "time"

// A Report is the base run of a scenario, with its variants.
type Report struct {
	Title string `json:"title,omitempty"`
	Seed  uint64 `json:"seed"`
	// Live means that the runs were on real servers.
	Live bool `json:"live"`
	// Scale is the factor by which the loads were multiplied, or zero.
	Scale float64 `json:"-"`
	// Passed means that every expectation of every run held.
	Passed bool `json:"passed"`
	Run
	Variants []Run `json:"variants"`
}

// Runs returns the base run and then the variants.
func (r *Report) Runs() []Run { return append([]Run{r.Run}, r.Variants...) }

// harmlessPause is about the longest that leaves a live run's figures as they would have been.
// Systems with timeouts of 700ms agreed with their simulations up to 500ms, and did not from 750ms.
const harmlessPause = 400 * time.Millisecond

// Disturbed returns the longest Pause of any run, and whether that may have changed its figures.
func (r *Report) Disturbed() (pause time.Duration, disturbed bool) {
	for _, run := range r.Runs() {
		pause = max(pause, run.Pause)
	}
	return pause, pause > harmlessPause
}

// A Run is what happened under one seed.
type Run struct {
	Name string `json:"name"`
	Tally
	// Amplification is the highest of any service.
	Amplification float64 `json:"amplification"`
	// Pause is how long the machine kept a live run waiting, in all of its worst second.
	Pause time.Duration `json:"-"`
	// Troubled means that there was a fault or a passing load to recover from.
	Troubled bool `json:"troubled"`
	// Recovered means that success was back near its level from before the trouble,
	// and stayed there to the end, and that every queue caught up. RecoverySeconds is how long after the trouble.
	Recovered       bool     `json:"recovered"`
	RecoverySeconds *float64 `json:"recovery_seconds"`

	// Causes says why requests did not succeed, the commonest first.
	Causes     []Cause            `json:"causes"`
	Clients    map[string]Client  `json:"clients"`
	Priorities map[string]Tally   `json:"priorities"`
	Services   map[string]Service `json:"services"`
	// Breakers are keyed by caller and policy, as in "web/db".
	Breakers map[string]Breaker `json:"breakers"`
	// Queues are those of async calls, keyed by caller and service, as in "web/mailer".
	Queues       map[string]Queue    `json:"queues,omitempty"`
	Timeline     []Second            `json:"timeline"`
	Expectations []ExpectationResult `json:"expectations"`
}

// Counts are of requests, each counted at the time of its arrival.
type Counts struct {
	Offered   int `json:"offered"`
	Succeeded int `json:"succeeded"`
	// Degraded counts those of the successes in which a fallback had a part.
	Degraded int `json:"degraded"`
	Refused  int `json:"refused"`
	TimedOut int `json:"timed_out"`
	Failed   int `json:"failed"`
	// Unfinished counts those still unanswered when the run had waited long enough.
	Unfinished int `json:"unfinished"`
}

// Success returns the share of requests that succeeded, which is NaN of none.
func (c Counts) Success() float64 { return float64(c.Succeeded) / float64(c.Offered) }

// A Tally is the fate of a group of requests.
type Tally struct {
	Counts
	// Latency is the time of the successes, and Wait that of all that ended.
	Latency Latency `json:"latency_ms"`
	Wait    Latency `json:"wait_ms"`
}

// Latency is in milliseconds, and is zero without samples.
type Latency struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
}

// A Second is one entry of a run's timeline.
type Second struct {
	Second int `json:"second"`
	Counts
	// P99 is that of the successes that ended in this second.
	P99 float64 `json:"p99_ms"`
	// Fault means that some fault held during it.
	Fault bool `json:"fault"`
}

// An Outcome is a way for a request not to succeed.
type Outcome string

// The outcomes.
const (
	Refused  Outcome = "refused"
	TimedOut Outcome = "timed_out"
	Failed   Outcome = "failed"
)

// A Reason is the first cause of a request's failure, however far down it lay.
type Reason struct {
	Outcome Outcome `json:"outcome"`
	// Cause is a word such as "overloaded", "attempt" or "down".
	Cause string `json:"cause"`
	// Service is the one that was being called.
	Service string `json:"service"`
}

// A Cause counts the requests that failed for one reason.
type Cause struct {
	Reason
	Count int `json:"count"`
}

// A Client is the fate of one load's requests.
type Client struct {
	Tally
	Timeline []Counts `json:"timeline"`
}

// A Service is what all of a service's replicas saw.
type Service struct {
	// Received counts attempts, also those that were refused. Background counts
	// those of them that were health checks, fetches of settings or lookups.
	Received   int `json:"received"`
	Background int `json:"background"`
	// Amplification is the attempts, background aside, for each call that the
	// offered requests needed. It is zero if they needed none.
	Amplification float64 `json:"amplification"`
	// Worked counts the attempts that it worked on, and Wasted those of them whose
	// callers had left by the time that it was done. The seconds are those of its own work.
	Worked        int     `json:"worked"`
	Wasted        int     `json:"wasted"`
	WorkSeconds   float64 `json:"work_seconds"`
	WastedSeconds float64 `json:"wasted_seconds"`
	// BackgroundSeconds is its work on background requests, which WorkSeconds leaves out.
	BackgroundSeconds float64 `json:"-"`
	// Duplicated counts the runs of a request's call beyond its first, where the method is not a safe one.
	Duplicated int `json:"duplicated"`
	// Crashes counts the times that a replica held more requests than it could.
	Crashes  int             `json:"crashes,omitempty"`
	Timeline []ServiceSecond `json:"timeline"`
}

// A ServiceSecond is one entry of a service's timeline.
type ServiceSecond struct {
	Received int `json:"received"`
	// Duplicated is counted at the time of the request's arrival.
	Duplicated int `json:"duplicated,omitempty"`
	// These are as of the end of the second. Queued includes the gate's queue, and
	// Limit is the gate's limit, or zero while it has none.
	Busy   int `json:"busy"`
	Queued int `json:"queued"`
	Limit  int `json:"limit"`
	// Replicas is how many are up, if the service restarts or autoscales.
	Replicas int `json:"replicas,omitempty"`
}

// A Queue is the messages of one service's async calls to another.
type Queue struct {
	// Sent counts them all. Those that were neither Delivered nor Dropped were left at the end.
	Sent      int `json:"sent"`
	Delivered int `json:"delivered"`
	Dropped   int `json:"dropped"`
	// Backlog and OldestSeconds are the highest of the timeline.
	Backlog       int     `json:"backlog"`
	OldestSeconds float64 `json:"oldest_seconds"`
	// CaughtUpSeconds is how long after the trouble the backlog was worked off, or nil if it never was.
	CaughtUpSeconds *float64      `json:"caught_up_seconds"`
	Timeline        []QueueSecond `json:"timeline"`
}

// A QueueSecond is the state of a queue at the end of a second.
type QueueSecond struct {
	// Backlog counts the messages that are not done, and Taken those of them that are being worked on.
	Backlog int `json:"backlog"`
	Taken   int `json:"taken"`
	// OldestSeconds is the age of the oldest in the backlog.
	OldestSeconds float64 `json:"oldest_seconds"`
}

// A Breaker is the breakers of one caller's processes, for one policy.
type Breaker struct {
	Opened int `json:"opened"`
	// Timeline says "half_open" for a second in which one began to probe, "open"
	// for another in which one was not closed, and otherwise "closed".
	Timeline []string `json:"timeline"`
}

// An ExpectationResult says whether one figure met its expectation.
type ExpectationResult struct {
	// Figure says what was measured, as in "success from 60s".
	Figure string `json:"figure"`
	Wanted string `json:"wanted"`
	Got    string `json:"got"`
	Met    bool   `json:"met"`
	// Seed is the first under which it was not met, or else the report's.
	Seed uint64 `json:"seed"`
}
