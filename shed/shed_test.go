package shed_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/shed"
)

func TestANewcomerIsRefusedWithinASecondWhenEverySlotHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := shed.New(shed.Config{Limit: 1})
		if err != nil {
			t.Fatal(err)
		}
		if _, err = s.Acquire(t.Context(), shed.Request{}); err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		_, err = s.Acquire(t.Context(), shed.Request{})
		if !errors.Is(err, seawall.ErrOverloaded) || time.Since(began) > time.Second {
			t.Fatalf("got %v after %v", err, time.Since(began))
		}
	})
}
