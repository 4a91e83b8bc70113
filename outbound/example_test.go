package outbound_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/outbound"
)

func Example() {
	payments, err := outbound.New(outbound.Config{Name: "payments"})
	if err != nil {
		log.Fatal(err)
	}
	// A charge must not run twice, so it is repeated only if it never began.
	replies := []error{seawall.NotStarted(errors.New("connection refused")), errors.New("connection reset"), nil}
	err = payments.Once(context.Background(), func(context.Context) (err error) {
		err, replies = replies[0], replies[1:]
		fmt.Println("charging:", err)
		return err
	})
	fmt.Println("certainly not charged:", seawall.NeverRan(err))
	// Output:
	// charging: connection refused
	// charging: connection reset
	// certainly not charged: false
}
