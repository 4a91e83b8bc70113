// Package sqlcall runs statements and transactions through a guard, for packages
// seawallsql and seawallpgx. It imports no driver.
package sqlcall

import (
	"context"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/deadline"
	"github.com/seawall-go/seawall/internal/call/verdict"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
)

// A Conn is a connection that has been taken from a pool.
type Conn interface {
	Session
	// Alive reports whether it can still be used, after an error.
	Alive(context.Context) bool
	Release()
}

// A Session runs the statements of this package.
type Session interface {
	// Change returns how many rows the statement changed.
	Change(ctx context.Context, statement string, args ...any) (int64, error)
	// Read returns the one value that the query gives, or a match for [database/sql.ErrNoRows].
	Read(ctx context.Context, query string, args ...any) ([]byte, error)
}

// A DB is a pool behind a guard. Its copies share both.
type DB[C Conn] struct {
	Guard *outbound.Guard
	Pool  *Pool[C]
	// Repeatable lets a statement that may have run be sent again.
	Repeatable bool
	Keys       *Keys
}

// A call is one statement or transaction, with all its attempts.
type call[C Conn] struct {
	DB[C]
	// work is one attempt. It returns nil for a success.
	work func(context.Context, C) *verdict.Verdict
	// injected judges the error of a fault, which came after the work if that ran.
	injected func(err error, ran bool) *verdict.Verdict
	// discard, if set, frees what a success has left open.
	discard func()

	// Those of the attempt that succeeded.
	attempt deadline.Opening
	conn    C
	done    func(error)
}

// open makes attempts until one succeeds. That one lasts until end.
func (c *call[C]) open(ctx context.Context) (err error) {
	c.done, err = hidden.Of(c.Guard).Open(ctx, c.Repeatable, func(attempt deadline.Opening) (bool, error) {
		if v := c.try(attempt); v != nil {
			v.Conflict = true // A database asks for no waits. Any is that of a key in flight, or of another dependency.
			return false, v
		}
		return true, nil
	})
	return err
}

// try is one attempt, under the guard's next fault if there is one.
func (c *call[C]) try(attempt deadline.Opening) (v *verdict.Verdict) {
	f := hidden.Of(c.Guard).NextFault()
	if f == nil {
		return c.send(attempt)
	}
	ran := false
	err := f.Run(attempt, func() { v, ran = c.send(attempt), true })
	if err == nil {
		return v
	}
	if ran && v == nil {
		if c.discard != nil {
			c.discard()
		}
		c.Pool.release(c.conn)
	}
	return c.injected(err, ran)
}

// send keeps the connection if the work succeeds.
func (c *call[C]) send(attempt deadline.Opening) *verdict.Verdict {
	conn, err := c.Pool.take(attempt)
	if err != nil {
		return verdict.Failure(err).Unstarted()
	}
	kept := false
	defer func() {
		if !kept {
			c.Pool.release(conn)
		}
	}()
	attempt.Restart()
	v := c.work(attempt, conn)
	c.Pool.note(attempt, v)
	c.attempt, c.conn, kept = attempt, conn, v == nil
	return v
}

// end ends the attempt that succeeded, with the verdict on what followed.
func (c *call[C]) end(v *verdict.Verdict) error {
	c.Pool.release(c.conn)
	if v == nil {
		c.done(nil)
		return nil
	}
	c.done(v)
	return v.Err
}

// run is open and end, for work that leaves nothing to read.
func (c *call[C]) run(ctx context.Context) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	return c.end(nil)
}

// doubt keeps the idempotency key that ctx runs under, if the call may have had an effect that err does not tell of.
func doubt(ctx context.Context, err error) error {
	if !seawall.NeverRan(err) && seawall.OutcomeOf(err) != seawall.Success {
		verdict.Doubt(ctx, err)
	}
	return err
}
