package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall/internal/adapter/storeguard"
	"github.com/seawall-go/seawall/store"
)

const (
	defaultConnections, mostConnections = 10, storeguard.Slots

	defaultTimeout  = storeguard.KeyTimeouts * storeguard.DefaultTimeout
	shortestTimeout = 10 * time.Millisecond
	longestTimeout  = storeguard.LongestTimeout
	// leastConnectTime leaves room for TLS and a login. Connecting goes on after the call that began it has given up.
	leastConnectTime = 5 * time.Second
)

var errMalformed = errors.New("it is malformed, or a parameter has a wrong value; write one such as " +
	"postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=verify-full, and percent-encode any / ? # @ & or % in a password")

// parseURL returns errors that quote nothing of the URL but the path of a file,
// since any part of a malformed one may be its password.
func parseURL(text string) (config *pgxpool.Config, timeout time.Duration, err error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	if scheme = strings.ToLower(scheme); scheme != "postgres" && scheme != "postgresql" {
		return nil, 0, fmt.Errorf("%w; it must begin with postgres:// or postgresql://", store.ErrScheme)
	}
	// Otherwise pgx would take a part of the password for a host or a database, which its errors name.
	if end := strings.IndexAny(rest, "@/"); end >= 0 && strings.Contains(rest[end+1:], "@") {
		return nil, 0, errMalformed
	}
	text = scheme + "://" + rest
	written, err := pgx.ParseConfig(text)
	if err == nil {
		config, err = pgxpool.ParseConfig(text)
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, 0, file
	} else if err != nil {
		return nil, 0, errMalformed
	}
	if _, given := written.RuntimeParams["pool_max_conns"]; !given {
		config.MaxConns = defaultConnections
	} else if config.MaxConns > mostConnections {
		return nil, 0, fmt.Errorf("its pool_max_conns must be from 1 to %d", mostConnections)
	}
	conn := config.ConnConfig
	timeout, err = time.ParseDuration(cmp.Or(conn.RuntimeParams["timeout"], defaultTimeout.String()))
	if err != nil || timeout < shortestTimeout || timeout > longestTimeout {
		return nil, 0, fmt.Errorf("its timeout must be from %v to %v, with a unit, as in timeout=2s", shortestTimeout, longestTimeout)
	}
	delete(conn.RuntimeParams, "timeout")
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, max(leastConnectTime, timeout))
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "seawall")
	return config, timeout, nil
}
