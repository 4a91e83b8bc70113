package storeguard

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockIgnoresASlowReplyAndFollowsAStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Clock
		for _, step := range []struct {
			what        string
			told, want  int64
			replyMicros time.Duration
		}{
			{"the first reply", 5000, 5000, 10},
			{"a slow reply", 5010, 6000, 1000},
			{"a step ahead", 9000, 9000, 10},
			{"a step back", 2000, 2000, 10},
		} {
			asked := time.Now()
			time.Sleep(step.replyMicros * time.Microsecond)
			if c.Learn(step.told, asked); c.Read(time.Now()) != step.want {
				t.Errorf("after %s it reads %d, want %d", step.what, c.Read(time.Now()), step.want)
			}
		}
	})
}
