package main

import (
	"context"
	"errors"
)

var errInterrupted = errors.New("interrupted")

// untilInterrupted returns at once when ctx ends, and leaves work to end with the
// process. Reading a long trace or winding up a large run would take seconds.
func untilInterrupted[R any](ctx context.Context, work func() (R, error)) (none R, _ error) {
	var result R
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, errInterrupted
	}
}
