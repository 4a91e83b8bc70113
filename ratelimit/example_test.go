package ratelimit_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/ratelimit"
)

func Example() {
	logins, err := ratelimit.New(ratelimit.Config{Rate: ratelimit.Per(2, time.Hour)})
	if err != nil {
		log.Fatal(err)
	}
	for _, user := range []string{"ann", "ann", "ann", "bob"} {
		quota, err := logins.Acquire(context.Background(), ratelimit.Request{Key: user})
		if refusal, ok := errors.AsType[*seawall.Rejection](err); ok {
			fmt.Println(user, "may try again in", refusal.RetryAfter.Round(time.Minute))
			continue
		}
		fmt.Println(user, "has", quota.Remaining, "left")
	}
	// Output:
	// ann has 1 left
	// ann has 0 left
	// ann may try again in 30m0s
	// bob has 1 left
}
