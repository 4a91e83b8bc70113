//go:build !race

// The race detector would make these take minutes.

package drill

import (
	"reflect"
	"testing"

	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

func TestRemediesTurnStagesOnAndLeaveThemToTuneThemselves(t *testing.T) {
	// A guard that is shared with calls to another service is copied, and one that is not is amended.
	for calls, guard := range map[string]string{
		"{to: db, outbound: naive}":                               "naive",
		"{to: db, outbound: naive}, {to: cache, outbound: naive}": "web-to-db",
	} {
		scenarios, err := scenario.Parse("test", []byte(`
duration: 1s
outbound: {naive: {retry: {budget: off}, breaker: off, bulkhead: off}}
services: {web: {calls: [`+calls+`]}, db: {}, cache: {}}
load: [{to: web, rate: 1/s}]`), nil)
		if err != nil {
			t.Fatal(err)
		}
		cured := *scenarios[0]
		p := newPatch(&system{Scenario: scenarios[0]}, site{service: "db"})
		for _, remedy := range []remedy{budgets, breakers, guardsTo} {
			remedy(p)
		}
		text, err := p.settings(nil)
		if err != nil {
			t.Fatal(err)
		}
		settings, err := document.Parse("cure", text)
		if err == nil {
			err = settings.Decode(&cured).Err()
		}
		got, _ := cured.Outbound[guard].Resolve()
		want, _ := outbound.Config{}.Resolve()
		if err != nil || cured.Services["web"].Calls[0].Outbound != guard || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v, %v; want the defaults from:\n%s", guard, got, err, text)
		}
	}
}
