package policyfile

import (
	"time"

	"github.com/seawall-go/seawall/store"
)

// Options are those of policy.Load. Only the proxy sets a Hook.
type Options struct {
	Period     time.Duration
	OpenFile   func(string) (store.Store, error)
	OpenServer []func(string) (store.Store, error)
	Hook       Hook
}

// A Hook takes part in the first load and in each reload. It is given the next
// file, resolved, and may refuse it with an error. It must change nothing itself,
// since the file may still be refused; commit is called once the file is in force.
// Both run under no lock, and never at once.
type Hook func(next File) (commit func(), err error)
