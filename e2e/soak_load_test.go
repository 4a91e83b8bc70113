//go:build linux

package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"
)

// load sends requests until end whatever becomes of them, and waits for them. The
// upstreams can serve about 150 a second, which a surge in mid-round far exceeds.
func (s *soak) load(round int, end time.Time) {
	var running sync.WaitGroup
	defer running.Wait()
	for i, next := 0, time.Now(); next.Before(end); i++ {
		time.Sleep(time.Until(next))
		running.Go(func() { s.visit(fmt.Sprintf("%d-%d", round, i)) })
		rate := 70
		if left := end.Sub(next); left < roundLength*2/3 && left > roundLength/3 {
			rate = 500
		}
		next = next.Add(time.Second / time.Duration(rate))
	}
}

func (s *soak) visit(id string) {
	switch dice := rand.IntN(100); {
	case dice < 20:
		s.order("order-" + id)
	case dice < 22:
		s.ask(http.MethodGet, "/events", id, nil, rand.N(3*time.Second))
	case dice < 24:
		s.ask(http.MethodPut, "/upload", id, &trickle{left: 5}, rand.N(time.Second))
	case dice < 25:
		s.ask(http.MethodGet, "/hang", id, nil, time.Minute)
	case dice < 35:
		s.ask(http.MethodGet, "/products/"+id, id, nil, rand.N(100*time.Millisecond))
	case dice < 50:
		s.ask(http.MethodGet, "/products/popular", "greedy", nil, time.Minute)
	case dice < 70:
		s.ask(http.MethodGet, "/reports/"+id, id, nil, time.Minute)
	default:
		s.ask(http.MethodGet, "/products/"+id, id, nil, time.Minute)
	}
}

// ask sends one request as the named client, who leaves when out of patience.
func (s *soak) ask(method, path, client string, body io.Reader, patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	req := must(http.NewRequestWithContext(ctx, method, "http://"+s.nodes[rand.IntN(2)].front+path, body))
	req.Header.Set("X-Client", client)
	if s.note(send(s.client, req)).status == 0 && ctx.Err() != nil {
		s.seen.add(clientLeft, 1)
	}
}

func (s *soak) note(got answer) answer {
	s.seen.add(requests, 1)
	if got.status != 0 {
		s.seen.add(status(got.status), 1)
	}
	return got
}

// A trickle is a slow upload.
type trickle struct{ left int }

func (t *trickle) Read(p []byte) (int, error) {
	if t.left--; t.left < 0 {
		return 0, io.EOF
	}
	time.Sleep(100 * time.Millisecond)
	return copy(p, "a little more"), nil
}

// order has two clients pay for one order at once. It must be charged at most once, and
// both must get the same answer. That may be a failure, which is stored like any other.
func (s *soak) order(order string) {
	var answers [2]answer
	inParallel(2, 2, func(i int) { answers[i] = s.settle(order) })
	first, second, charges := answers[0], answers[1], s.bank.charged(order)
	switch {
	case first.status == 0 || second.status == 0: // settle has said why.
	case charges > 1, first.status != second.status, first.body != second.body,
		first.status == http.StatusCreated && (charges != 1 || first.body != receipt(order, 1)):
		s.t.Errorf("%s was charged %d times, and its clients got %+v", order, charges, answers)
	case first.status == http.StatusCreated:
		s.seen.add(paid, 1)
	case charges == 1:
		s.seen.add(failedAfterCharge, 1)
	}
}

// settle pays at either proxy until the answer is one that a repeat would not change.
// It gives up well within the keys' ttl, after which a repeat would rightly run again.
func (s *soak) settle(order string) answer {
	var got answer
	for start, pause := time.Now(), 100*time.Millisecond; time.Since(start) < time.Minute; pause = min(2*pause, 3*time.Second) {
		switch got = s.note(pay(s.client, s.nodes[rand.IntN(2)].front, order)); {
		case got.status == 0:
			s.seen.add(answerLost, 1)
		case got.status == http.StatusCreated && got.replayed:
			s.seen.add(paidByReplay, 1)
			return got
		case got.status == http.StatusCreated, got.replayed, strings.Contains(got.body, `"interrupted"`):
			return got
		}
		time.Sleep(pause/2 + rand.N(pause))
	}
	s.t.Errorf("%s has no final answer after a minute; the last was %+v", order, got)
	return answer{}
}
