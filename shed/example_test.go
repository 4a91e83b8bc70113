package shed_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/shed"
)

func Example() {
	// Leave Limit out, and the shedder finds it.
	shedder, err := shed.New(shed.Config{Limit: 1, MaxWait: time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()

	permit, err := shedder.Acquire(ctx, shed.Request{Client: "alice"})
	if err != nil {
		log.Fatal(err)
	}
	defer permit.Done(seawall.Success)

	_, err = shedder.Acquire(ctx, shed.Request{Client: "bob"})
	fmt.Println(err)
	fmt.Println(shedder.Stats().Reason)
	// Output:
	// seawall: the service is overloaded; retry after 1s
	// more requests arrive than the fixed limit of 1 lets through
}
