package timeout_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/seawall-go/seawall/timeout"
)

func Example() {
	limits, err := timeout.New(timeout.Config{Attempt: 10 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	err = limits.Do(context.Background(), func(ctx context.Context) error {
		<-ctx.Done() // a dependency that hangs
		return ctx.Err()
	})
	fmt.Println(err)
	// Output: seawall: the attempt timeout of 10ms ran out
}
