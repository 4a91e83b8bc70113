package drill

import (
	"fmt"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

const (
	// staleAge is the seconds of delay at which a queue of messages is behind.
	staleAge = 15
	// curedAge is when a cure drops a message.
	curedAge = 10 * time.Second
)

// queues returns the links of async calls.
func (sys *system) queues() []link {
	return keep(sys.links(""), func(l link) bool { return l.Async != nil })
}

func (l link) queue(run *result.Run) []result.QueueSecond {
	return run.Queues[l.from+"/"+l.To].Timeline
}

// behind reports whether a queue's oldest message is stale at the end of the trial, and older than usual.
func (t *trial) behind(l link) bool {
	return l.queue(&t.run)[t.end-1].OldestSeconds > t.sys.staleAge(l)
}

func (sys *system) staleAge(l link) float64 {
	return max(staleAge, 2*sys.baseline.Queues[l.from+"/"+l.To].OldestSeconds)
}

// backlog returns the symptom of a queue that is behind, and at its pace will be for longer
// than the long watch. One that catches up sooner does what a queue is for.
func (t *trial) backlog() *symptom {
	for _, l := range keep(t.sys.queues(), t.behind) {
		timeline := l.queue(&t.run)
		before, now := timeline[t.end-1-judgedSpan], timeline[t.end-1]
		pace := float64(before.Backlog-now.Backlog) / judgedSpan
		if pace*float64(t.healed+longWatch-t.end) < float64(now.Backlog) {
			return &symptom{trial: t, kind: Collapse, service: l.To, span: t.last(judgedSpan), queue: &l, got: now.OldestSeconds, limit: t.sys.staleAge(l)}
		}
	}
	return nil
}

// growingQueue returns the problem of a queue that falls ever further behind with no fault, or nil.
func (sys *system) growingQueue() *healthProblem {
	for _, l := range sys.queues() {
		timeline := l.queue(&sys.baseline)
		middle, end := timeline[len(timeline)/2], timeline[len(timeline)-1]
		if end.OldestSeconds > 1.5*middle.OldestSeconds+1 && end.Backlog > middle.Backlog+2*minSample {
			return &healthProblem{
				service: l.To, text: fmt.Sprintf("With no fault, the queue from %s to %s grows without end", l.from, l.To),
				cause:       fmt.Sprintf("%s takes fewer messages than it is sent.", l.To),
				expectation: scenario.Expectation{Service: l.To, Age: scenario.Bound(scenario.Span.Format(middle.OldestSeconds + 1))},
			}
		}
	}
	return nil
}

func (h *symptom) backlogCause() string {
	l := h.queue
	if h.trial.fault.losesReplies() && !h.trial.sys.guarded(*l) {
		return fmt.Sprintf("Deliveries from the queue of %s to %s have no timeout, so each lost reply holds a place of %[2]s for good.", l.from, l.To)
	}
	return fmt.Sprintf("%s works through a backlog of %d messages from %s, oldest first. It has little room beyond its normal load, so it catches up slowly or never.",
		l.To, l.queue(&h.trial.run)[h.trial.end-1].Backlog, l.from)
}

// maxAges drops the messages to the service that have waited for long.
func maxAges(p *patch) {
	var queues []string
	for _, l := range p.sys.queues() {
		if l.To == p.service && (l.Async.MaxAge == 0 || l.Async.MaxAge > curedAge) {
			queues = append(queues, fmt.Sprintf("from %s to %s", l.from, l.To))
			p.editCalls(l, func(c *scenario.Call) {
				if c.To == l.To && c.Async != nil {
					c.Async = &scenario.Async{MaxAge: curedAge}
				}
			})
		}
	}
	p.name(aCodeChange, "a max_age of "+curedAge.String()+", which drops older messages, to the queue %s", distinct(queues))
}

// redelivered reports whether a queue leads to a service. It delivers a message until that succeeds, as it is meant to.
func (sys *system) redelivered(service string) bool {
	return slices.ContainsFunc(sys.toward(service), func(l link) bool { return l.Async != nil })
}
