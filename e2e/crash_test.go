package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func TestEveryAnswerThatAClientGotReplaysAfterAKill(t *testing.T) {
	const kills, callers = 15, 16
	bank, client := newBank(t), newClient(t)
	file := policy(t, "file:"+filepath.Join(t.TempDir(), "seawall.db"), "idempotency: {}", bank.url)

	var mu sync.Mutex
	var answered, unanswered []string
	for round := range kills {
		p := startProxy(t, file)
		countdown := sync.OnceFunc(func() { time.AfterFunc(rand.N(100*time.Millisecond), p.kill) })
		inParallel(callers, callers, func(caller int) {
			for i, alive := 0, true; alive; i++ {
				order := fmt.Sprintf("order-%d-%d-%d", round, caller, i)
				got := pay(client, p.address, order)
				countdown()
				mu.Lock()
				if alive = got.status != 0; got.status == http.StatusCreated {
					answered = append(answered, order)
				} else {
					unanswered = append(unanswered, order)
				}
				mu.Unlock()
			}
		})
		p.kill()
	}

	p := startProxy(t, file)
	inParallel(callers, len(answered), func(i int) {
		order := answered[i]
		if got := pay(client, p.address, order); got != (answer{http.StatusCreated, receipt(order, 1), true}) {
			t.Errorf("%s got %+v", order, got)
		}
	})
	midway := 0
	for _, order := range unanswered {
		midway += bank.charged(order)
	}
	t.Logf("%d answers replayed, and %d payments were cut off after their charge", len(answered), midway)
	if len(answered) < kills || midway == 0 {
		t.Error("the kills came at no telling moment")
	}
}
