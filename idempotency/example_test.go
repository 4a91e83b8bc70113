package idempotency_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/idempotency"
)

// A queue delivers a message again until it is acknowledged, and sometimes after.
func Example_queueConsumer() {
	keeper, err := idempotency.New(idempotency.Config{Required: true})
	if err != nil {
		log.Fatal(err)
	}
	type message struct{ ID, Body string }
	type receipt struct{ Number int }

	charges, bankIsDown := 0, true
	charge := func(m message) (receipt, error) {
		switch {
		case bankIsDown:
			bankIsDown = false
			return receipt{}, errors.New("the bank is down")
		case m.Body == "stolen card":
			return receipt{}, seawall.Permanent(errors.New("declined"))
		}
		charges++
		return receipt{charges}, nil
	}

	good, bad := message{"m1", "good card"}, message{"m2", "stolen card"}
	for _, m := range []message{good, good, bad, good, bad} {
		r, err := idempotency.Do(context.Background(), keeper, idempotency.Request{Key: m.ID, Fingerprint: m.Body},
			func(context.Context) (receipt, error) { return charge(m) })
		switch {
		case err == nil:
			fmt.Println(m.ID, "acknowledged with receipt", r.Number)
		case seawall.OutcomeOf(err) == seawall.Success:
			fmt.Println(m.ID, "dropped:", err)
		default:
			fmt.Println(m.ID, "left for redelivery:", err)
		}
	}
	fmt.Println("charges:", charges)
	// Output:
	// m1 left for redelivery: the bank is down
	// m1 acknowledged with receipt 1
	// m2 dropped: declined
	// m1 acknowledged with receipt 1
	// m2 dropped: declined
	// charges: 1
}
