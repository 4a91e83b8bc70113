package policy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/policy"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	policies, err := policy.Load("../examples/seawall.yaml")
	if err != nil {
		log.Fatal(err)
	}
	policies.Observe(seawall.Log(nil))
	go func() { _ = policies.Run(ctx) }()

	payments, err := policies.Guard("payments")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(payments.Config().Timeout.Attempt)

	_, err = policies.Guard("paymnets")
	fmt.Println(err)
	// Output:
	// 400ms
	// ../examples/seawall.yaml: outbound has no "paymnets"; did you mean payments?
}

func ExampleCheck() {
	_, err := policy.Check("seawall.yaml", []byte(`
outbound:
  payments:
    timeout: {attempt: 400}
    retry: {atempts: 2}
`))
	fmt.Println(err)
	// Output:
	// seawall.yaml:4:24: outbound.payments.timeout.attempt: "400" has no unit; write 400ms or 400s
	// seawall.yaml:5:13: outbound.payments.retry.atempts: the key is not known; did you mean attempts?
}
