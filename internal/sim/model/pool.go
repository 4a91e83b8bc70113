package model

import (
	"context"
	"math"
)

// newPool returns that many connections, or nil for no limit.
func newPool(size int) *slots {
	if size == 0 {
		return nil
	}
	return &slots{size: size, room: math.MaxInt} // Its waiters hold workers, which bounds them.
}

// takeConnection waits for a place in the link's own pool, and then in that of its process.
func (l *Link) takeConnection(ctx context.Context) (err error) {
	e := l.from.sys.Env
	if l.pool != nil {
		err = l.pool.await(ctx, e)
	}
	if err != nil || l.from.pool == nil {
		return err
	}
	if err = l.from.pool.await(ctx, e); err != nil && l.pool != nil {
		l.pool.release()
	}
	return err
}

func (l *Link) releaseConnection() {
	for _, pool := range [...]*slots{l.from.pool, l.pool} {
		if pool != nil {
			pool.release()
		}
	}
}
