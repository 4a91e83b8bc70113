package sqlcall

import (
	"cmp"
	"context"
	"fmt"

	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// A Tx is a transaction that has begun.
type Tx interface {
	Session
	// Unusable returns the caller's mistake that would keep it from committing, if one is known.
	Unusable() error
	Commit(context.Context) error
	Rollback(context.Context) error
}

// A Begin begins a transaction.
type Begin[C Conn, X Tx] func(context.Context, C) (X, error)

// Transact runs fn in a transaction, and again in a new one for as long as it is known that none has committed.
func Transact[C Conn, X Tx](ctx context.Context, db DB[C], begin Begin[C, X], fn func(context.Context, X) error) error {
	return doubt(ctx, transact(ctx, db, begin, fn))
}

func transact[C Conn, X Tx](ctx context.Context, db DB[C], begin Begin[C, X], fn func(context.Context, X) error) error {
	db.Repeatable = false // The bulkhead must not cut a commit short.
	c := call[C]{DB: db, injected: func(err error, ran bool) *verdict.Verdict {
		if ran {
			return atMostOnce(judgeInjected(err))
		}
		return judgeInjected(err).Unstarted()
	}}
	c.work = func(attempt context.Context, conn C) *verdict.Verdict {
		alive := func() bool { return conn.Alive(attempt) }
		tx, err := begin(attempt, conn)
		if err != nil {
			return judge(err, alive).Unstarted()
		}
		watched := hints.WatchDoubt(attempt)
		defer func() {
			if watched.Raised() {
				hints.RaiseDoubt(ctx)
			}
		}()
		v := finish(watched, tx, alive, fn)
		if v != nil && watched.Raised() { // Fn has made another call that must not run twice, and may have.
			return v.Started().Restrict(verdict.Never)
		}
		return v
	}
	return c.run(ctx)
}

// finish runs fn, and commits or rolls back.
func finish[X Tx](ctx context.Context, tx X, alive func() bool, fn func(context.Context, X) error) *verdict.Verdict {
	returned := false
	defer func() {
		if !returned {
			_ = tx.Rollback(ctx) // The panic is the answer.
		}
	}()
	err := fn(ctx, tx)
	if returned = true; err == nil {
		err = cmp.Or(ctx.Err(), tx.Unusable()) // A commit that is never sent leaves nothing in doubt.
	}
	if err == nil {
		return commit(ctx, tx, alive)
	}
	rolledBack := tx.Rollback(ctx) == nil && ctx.Err() == nil
	if !rolledBack && ctx.Err() == nil && alive() { // Fn has ended the transaction itself, and may have committed.
		return verdict.CallersOwn(err)
	}
	return judge(err, func() bool { return rolledBack }).Unstarted()
}

func commit(ctx context.Context, tx Tx, alive func() bool) *verdict.Verdict {
	err := tx.Commit(ctx)
	if err == nil {
		return nil
	}
	v := atMostOnce(judge(err, alive))
	if v.MayHaveRun() {
		v.Err = fmt.Errorf("the outcome of the commit is unknown: %w", err)
	}
	return v
}
