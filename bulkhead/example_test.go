package bulkhead_test

import (
	"context"
	"fmt"
	"log"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
)

// Weights let a bulkhead guard memory: here, 64 MiB of images at a time.
func Example() {
	memory, err := bulkhead.New(bulkhead.Config{Limit: 64 << 20})
	if err != nil {
		log.Fatal(err)
	}
	for _, size := range []int{40 << 20, 40 << 20, 10 << 20} {
		permit, err := memory.Acquire(context.Background(), bulkhead.Request{Weight: size})
		defer permit.Done(seawall.Success)
		fmt.Println(size>>20, "MiB:", err)
	}
	// Output:
	// 40 MiB: <nil>
	// 40 MiB: seawall: every slot is taken
	// 10 MiB: <nil>
}
