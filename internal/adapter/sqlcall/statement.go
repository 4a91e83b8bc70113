package sqlcall

import (
	"context"
	"errors"
	"sync"

	"github.com/seawall-go/seawall/internal/call/verdict"
)

// Statement calls send, which makes one statement and reads all of its result.
func (db DB[C]) Statement(ctx context.Context, send func(context.Context, C) error) error {
	return db.ended(ctx, db.statement(send).run(ctx))
}

func (db DB[C]) statement(send func(context.Context, C) error) *call[C] {
	byVerb := func(v *verdict.Verdict) *verdict.Verdict {
		if db.Repeatable {
			return v
		}
		return atMostOnce(v)
	}
	return &call[C]{
		DB:       db,
		injected: func(err error, _ bool) *verdict.Verdict { return byVerb(judgeInjected(err)) },
		work: func(ctx context.Context, conn C) *verdict.Verdict {
			err := send(ctx, conn)
			if err == nil {
				return nil
			}
			if unsent, ok := errors.AsType[unsentError](err); ok && unsent.SafeToRetry() {
				return verdict.Failure(err).Unstarted()
			}
			return byVerb(judge(err, func() bool { return conn.Alive(ctx) }))
		},
	}
}

func (db DB[C]) ended(ctx context.Context, err error) error {
	if db.Repeatable {
		return err
	}
	return doubt(ctx, err)
}

// Query calls send, which makes one statement and leaves rows to be read. Discard closes them.
func (db DB[C]) Query(ctx context.Context, send func(context.Context, C) error, discard func()) (*Reading, error) {
	c := db.statement(send)
	c.discard = discard
	if err := c.open(ctx); err != nil {
		return nil, db.ended(ctx, err)
	}
	r := &Reading{Context: c.attempt, progress: func() {}, end: func(err error) error {
		if err == nil {
			return c.end(nil)
		}
		v := judge(err, func() bool { return c.conn.Alive(c.attempt) })
		undone := !v.MayHaveRun()
		return db.ended(ctx, verdict.Report(c.end(v), undone))
	}}
	if c.attempt.IsStream() {
		r.progress = c.attempt.Limits().Listen
	}
	return r, nil
}

// A Reading is an attempt whose rows are being read. It holds the connection and the guard's permits until End.
type Reading struct {
	// Context is the attempt's.
	Context context.Context

	progress func()
	end      func(error) error
	once     sync.Once
	err      error
}

// Progress notes that a row has come, which keeps a stream alive.
func (r *Reading) Progress() { r.progress() }

// End takes the error of the closed rows, and returns the caller's. Later calls return the same.
func (r *Reading) End(err error) error {
	r.once.Do(func() { r.err = r.end(err) })
	return r.err
}
