package model

import (
	"cmp"
	"container/list"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/container/minheap"
	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A consumer that fails pauses before it gives the message back, and for twice as
// long after each further failure in a row.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 5 * time.Second
)

// A queue holds the messages of one async call, like a broker that never fails.
// Each replica of the service that is called takes the oldest when it has room.
type queue struct {
	scenario.Call
	sys      *System
	recorder *result.QueueRecorder
	room     int // for messages, at one replica

	mu        sync.Mutex
	consumers []consumer // one for each replica
	turn      int
	waiting   minheap.Queue[time.Duration, Origin]
	waiters   int
	taken     list.List // of *message
}

// A message is ranked by when it was sent.
type message = minheap.Item[time.Duration, Origin]

type consumer struct {
	replica *Replica
	link    *Link
	taken   int
	pause   time.Duration // after its last failure, or zero after a success
}

func (s *service) newQueue(call scenario.Call, place int) (*queue, error) {
	sys, to := s.sys, s.sys.byName[call.To]
	_, workers, _ := to.Size()
	q := &queue{Call: call, sys: sys, recorder: sys.recorder.Queue(s.name, call.To), room: cmp.Or(call.Pool, workers)}
	for _, r := range to.replicas {
		link, err := (&process{sys: sys, name: s.name}).newLink(call)
		if err != nil {
			return nil, err
		}
		link.place = place
		q.consumers = append(q.consumers, consumer{replica: r, link: link})
	}
	s.queues, to.inbox = append(s.queues, q), append(to.inbox, q)
	return q, nil
}

// send queues a message. Its error is a [*Failure].
func (q *queue) send(from Origin) error {
	if q.sys.queued.Add(1) > scenario.MostQueued {
		q.sys.queued.Add(-1)
		return failure(result.Failed, "backlog", q.To)
	}
	q.recorder.Send()
	if l := q.consumers[0].link; from.span != nil {
		from.span = q.sys.beginSpan(from.span, ProducerSpan, l)
		l.EndSpan(from.span, nil)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	from.parent = nil // Its work is not wasted when the sender's caller leaves.
	from.idempotencyKey = q.consumers[0].link.newKey()
	q.wait(&message{Value: from}, q.sys.Now())
	q.dispatch()
	return nil
}

func (q *queue) wait(m *message, sent time.Duration) {
	q.waiting.Put(m, sent)
	q.waiters++
}

func (q *queue) takeOldest() *message {
	m := q.waiting.First()
	q.waiting.Remove(m)
	q.waiters--
	return m
}

// takeMessages lets replicas that have come up take what waits for them.
func (s *service) takeMessages() {
	for _, q := range s.inbox {
		q.mu.Lock()
		q.dispatch()
		q.mu.Unlock()
	}
}

// dispatch drops the messages that are too old, and hands out the others in turn.
func (q *queue) dispatch() {
	now := q.sys.Now()
	for most := q.Async.MaxAge; most > 0 && q.waiters > 0 && now-q.waiting.First().Rank() >= most; {
		q.takeOldest()
		q.end(q.recorder.Drop)
	}
	for passed := 0; passed < len(q.consumers) && q.waiters > 0; passed++ {
		q.turn = (q.turn + 1) % len(q.consumers)
		if c := &q.consumers[q.turn]; c.taken < q.room && !c.replica.unreachable(now) {
			c.taken++
			place := q.taken.PushBack(q.takeOldest())
			q.sys.Env.Go(func() { q.deliver(c, place) })
			passed = -1
		}
	}
}

func (q *queue) end(count func()) {
	count()
	q.sys.queued.Add(-1)
}

// deliver makes the call of the message that c has taken.
func (q *queue) deliver(c *consumer, place *list.Element) {
	m := place.Value.(*message)
	m.Value.only = c.replica
	_, err := c.link.call(q.sys.Life, m.Value)
	if q.sys.Env.Sleep(q.sys.Life, q.pauseAfter(c, err)) != nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	c.taken--
	q.taken.Remove(place)
	switch {
	case err == nil:
		q.end(q.recorder.Deliver)
	case q.Verb == scenario.Once:
		q.end(q.recorder.Drop)
	default:
		if Explain(err, q.To).Cause == "error" { // The old key would only replay that answer.
			m.Value.idempotencyKey = c.link.newKey()
		}
		q.wait(m, m.Rank())
	}
	q.dispatch()
}

func (q *queue) pauseAfter(c *consumer, err error) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.pause = min(max(2*c.pause, shortestPause), longestPause); err == nil {
		c.pause = 0
	}
	return c.pause
}

// sample records the queue at the end of a second.
func (q *queue) sample(second int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dispatch()
	now := q.sys.Now()
	oldest := now
	if q.waiters > 0 {
		oldest = q.waiting.First().Rank()
	}
	for place := q.taken.Front(); place != nil; place = place.Next() {
		oldest = min(oldest, place.Value.(*message).Rank())
	}
	q.recorder.Sample(second, q.waiters, q.taken.Len(), now-oldest)
}
