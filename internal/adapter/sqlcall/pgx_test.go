package sqlcall_test

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/testing/postgrestest"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallpgx"
)

func TestAFunctionThatLeavesItsTransactionUnusableBlamesNobodyAndLeavesNoDoubt(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, guard: must(outbound.New(touchy())), direct: postgrestest.NewDatabase(t)}
	r.direct.Exec(t, "CREATE TABLE orders (id int)")
	pool := must(pgxpool.New(t.Context(), r.direct.URL()))
	defer pool.Close()
	db := seawallpgx.New(r.guard, pool)
	leaveRows := func(ctx context.Context, tx pgx.Tx) { must(tx.Query(ctx, "SELECT generate_series(1, 10)")) }
	for name, c := range map[string]struct {
		slip    func(context.Context, pgx.Tx)
		returns error
	}{
		"open rows":              {leaveRows, nil},
		"open rows and an error": {leaveRows, errOwn},
		"a dropped error":        {func(ctx context.Context, tx pgx.Tx) { _, _ = tx.Exec(ctx, "SELECT 1 / 0") }, nil},
	} {
		runs := 0
		err := db.Tx(t.Context(), pgx.TxOptions{}, func(ctx context.Context, tx pgx.Tx) error {
			runs++
			must(tx.Exec(ctx, insert))
			c.slip(ctx, tx)
			return c.returns
		})
		if runs != 1 || !seawall.NeverRan(err) || errors.Is(err, errOwn) != (c.returns != nil) {
			t.Errorf("%s: got %v after %d runs; never ran: %v", name, err, runs, seawall.NeverRan(err))
		}
	}
	r.orders(0)
	r.blamesNobody()
}
