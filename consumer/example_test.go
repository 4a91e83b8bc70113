package consumer_test

import (
	"context"
	"fmt"
	"log"
	"strconv"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/consumer"
)

func Example() {
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()
	c, err := consumer.New(consumer.Config{Workers: 1}, consumer.Queue[string]{
		Receive: func(context.Context, int) ([]string, error) {
			shutDown() // What is in hand still finishes.
			return []string{"1", "two", "3"}, nil
		},
		Ack: func(_ context.Context, message string) error {
			fmt.Println("done:", message)
			return nil
		},
		DeadLetter: func(_ context.Context, message string, _ error) error {
			fmt.Println("dead:", message)
			return nil
		},
	}, func(_ context.Context, message string) error {
		_, err := strconv.Atoi(message)
		return seawall.Permanent(err)
	})
	if err == nil {
		err = c.Run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// done: 1
	// dead: two
	// done: 3
}
