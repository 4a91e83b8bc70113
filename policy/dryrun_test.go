package policy_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/seawall-go/seawall"
)

func TestOneKeyPutsTheWholeFileInDryRunAndTakesItOut(t *testing.T) {
	const policies = "inbound:\n  api: {rate_limit: {rate: 1/h}}\noutbound:\n  db: {dry_run: false, rate_limit: {rate: 1/h}}\n  trial: {dry_run: true}\n"
	synctest.Test(t, func(t *testing.T) {
		l := follow(t, write(t, "", "dry_run: true\n"+policies))
		api, err := l.Gate("api")
		must(t, err)
		trial, err := l.Guard("trial")
		must(t, err)
		for range 3 {
			must(t, errors.Join(l.db.Do(t.Context(), succeed), api.Do(t.Context(), "", succeed)))
		}
		if db, api := l.db.Stats().Refused.RateLimited, api.Stats().Refused.RateLimited; db != 2 || api != 2 {
			t.Errorf("the guard would have refused %d, and the gate %d", db, api)
		}
		l.change(policies)
		if db, api := l.db.Do(t.Context(), succeed), api.Do(t.Context(), "", succeed); !errors.Is(db, seawall.ErrRateLimited) || !errors.Is(api, seawall.ErrRateLimited) || !trial.Config().DryRun {
			t.Errorf("without the key: %v and %v; the trial's dry run is %v", db, api, trial.Config().DryRun)
		}
	})
}
