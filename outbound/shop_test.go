package outbound_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
)

// openShop returns a database of three products. Its first query deadlocks, and
// its rows can be read only while their query's context lives.
func openShop() *sql.DB { return sql.OpenDB(&shop{}) }

type shop struct {
	driver.Conn // for the methods that a query does not need
	queries     int
}

func (s *shop) Connect(context.Context) (driver.Conn, error) { return s, nil }
func (s *shop) Driver() driver.Driver                        { return nil }
func (s *shop) Close() error                                 { return nil }

func (s *shop) QueryContext(ctx context.Context, _ string, _ []driver.NamedValue) (driver.Rows, error) {
	if s.queries++; s.queries == 1 {
		return nil, errors.New("deadlock detected")
	}
	return &products{ctx, []string{"anchor", "buoy", "rope"}}, nil
}

type products struct {
	ctx  context.Context
	left []string
}

func (p *products) Columns() []string { return []string{"name"} }
func (p *products) Close() error      { return nil }

func (p *products) Next(row []driver.Value) error {
	if len(p.left) == 0 {
		return io.EOF
	}
	row[0], p.left = p.left[0], p.left[1:]
	return p.ctx.Err()
}
