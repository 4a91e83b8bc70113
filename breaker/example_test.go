package breaker_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/breaker"
)

func Example() {
	b, err := breaker.New(breaker.Config{Consecutive: 2})
	if err != nil {
		log.Fatal(err)
	}
	charge := func() error {
		permit, err := b.Acquire()
		if err != nil {
			return err
		}
		defer permit.Done(seawall.Failure) // only counts after a panic
		err = errors.New("connection refused")
		permit.Done(seawall.OutcomeOf(err))
		return err
	}
	for range 3 {
		fmt.Println("refused:", errors.Is(charge(), seawall.ErrOpen))
	}
	// Output:
	// refused: false
	// refused: false
	// refused: true
}
