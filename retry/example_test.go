package retry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/seawall-go/seawall/retry"
)

func Example() {
	r, err := retry.New(retry.Config{})
	if err != nil {
		log.Fatal(err)
	}
	err = r.Do(context.Background(), func(ctx context.Context) error {
		fmt.Println("attempt", retry.Attempt(ctx))
		if retry.Attempt(ctx) == 1 {
			return errors.New("connection reset")
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// attempt 1
	// attempt 2
	// <nil>
}

func ExampleHedge() {
	r, err := retry.New(retry.Config{Attempts: 2, Hedge: retry.HedgeConfig{After: 10 * time.Millisecond}})
	if err != nil {
		log.Fatal(err)
	}
	answer, release, err := retry.Hedge(context.Background(), r, func(ctx context.Context) (string, error) {
		if retry.Attempt(ctx) == 1 {
			<-ctx.Done() // a replica that hangs
			return "", ctx.Err()
		}
		return "from the second replica", nil
	}, nil)
	defer release()
	fmt.Println(answer, err)
	// Output: from the second replica <nil>
}
