package main

import (
	"context"
	"errors"
	"testing"
)

func TestAnInterruptDoesNotWaitForWorkThatIgnoresIt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := untilInterrupted(ctx, func() (int, error) {
		interrupt()
		<-t.Context().Done()
		return 0, nil
	})
	if !errors.Is(err, errInterrupted) {
		t.Errorf("got %v", err)
	}
}
