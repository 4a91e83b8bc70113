package table_test

import (
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/sim/result"
	"github.com/seawall-go/seawall/internal/sim/table"
)

func TestALongRunIsTimedInHours(t *testing.T) {
	text := table.Report(&result.Report{Seed: 1, Run: result.Run{Timeline: make([]result.Second, 5*3600)}})
	if !strings.HasPrefix(text, "5h in virtual time, seed 1\n") || !strings.Contains(text, " 2h30m ") || strings.Contains(text, "000s") {
		t.Error(text)
	}
}

func TestALiveRunThatTheMachinePausedIsNotTakenAtItsWord(t *testing.T) {
	for pause, warns := range map[time.Duration]bool{20 * time.Millisecond: false, 1200 * time.Millisecond: true} {
		r := &result.Report{Live: true, Variants: []result.Run{{Pause: pause}}}
		for _, text := range []string{table.Conditions(r), table.Comparison(r, "db")} {
			if strings.Contains(text, "waiting for 1.2s") != warns || strings.Contains(text, "busy") != warns {
				t.Errorf("after %v: %s", pause, text)
			}
		}
	}
}
