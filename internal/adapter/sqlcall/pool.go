package sqlcall

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/job"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// A Pool is a driver's pool, with what tells a busy one from a database that hangs.
type Pool[C Conn] struct {
	// Acquire takes a connection. With an error, queued says that the pool was full.
	Acquire func(context.Context) (conn C, queued bool, err error)

	taken  atomic.Int64
	silent atomic.Bool // the last attempt that could reach the database got no answer
}

// take marks a wait as blameless, unless the database has fallen silent and no call has a connection.
// The pool is then full of connections that are being closed or made, which may take for ever.
func (p *Pool[C]) take(attempt deadline.Opening) (C, error) {
	if j := job.Of(attempt); j != nil && !attempt.Limits().Settings().DryRun { // In a dry run, nothing else would end the wait.
		j.StopClock()
		defer j.StartClock()
	}
	conn, queued, err := p.Acquire(attempt)
	switch {
	case err == nil:
		p.taken.Add(1)
	case !queued:
		p.note(attempt, verdict.Failure(err))
	case p.silent.Load() && p.taken.Load() == 0:
		err = fmt.Errorf("the database has stopped answering, and the pool has no connection: %w", err)
	default:
		err = seawall.Blameless(fmt.Errorf("all connections of the pool were in use: %w", err))
	}
	return conn, err
}

// note takes the verdict on an attempt that was not kept waiting, which is nil for a success.
func (p *Pool[C]) note(attempt context.Context, v *verdict.Verdict) {
	if !errors.Is(attempt.Err(), context.Canceled) {
		p.silent.Store(v != nil && v.Outcome() == seawall.Failure && stateOf(v.Err) == "")
	}
}

func (p *Pool[C]) release(conn C) {
	p.taken.Add(-1)
	conn.Release()
}
