package outbound

import (
	"context"

	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/hidden"
)

// withinJob is the request of a call inside a job's call. Like the job's own calls it is
// not the ordinary one, which is how all other calls are spared the search for a job.
var withinJob Request

// enter returns the context for an attempt whose request is not the ordinary one.
func (a *attempt) enter(ctx context.Context) context.Context {
	inner := &ordinary
	if a.inJob = job.Of(ctx) != nil; a.inJob {
		// A job's failure may be its own fault. Whoever runs it finds out, and backs off if it is not.
		hidden.Of(a.guard.breaker).Excuse(&a.probe)
		inner = &withinJob
	}
	return context.WithValue(ctx, requestKey{}, inner)
}

// awaitForJob is awaitPermits with a wait that uses up neither the job's timeout nor the attempt's share of the total.
func (a *attempt) awaitForJob(ctx context.Context) error {
	j, asked := job.Of(ctx), a.start
	j.StopClock()
	defer j.StartClock()
	err := a.awaitPermits(ctx)
	a.began = a.began.Add(a.start.Sub(asked))
	return err
}
