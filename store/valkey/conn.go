package valkey

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	client "github.com/valkey-io/valkey-go"

	"github.com/seawall-go/seawall/internal/adapter/storeguard"
)

// leastConnectTime is how long connecting may take, however short the calls' timeout is.
const leastConnectTime = 5 * time.Second

// errBroken is the error of a command that was not sent, because its connection had ended.
var errBroken = errors.New("the connection has ended")

// A conn is one connection, on which the calls of all goroutines travel together.
//
// Left to itself, valkey-go follows redirects without limit and reconnects within
// one caller's deadline while the others wait. So it is given one socket and no way
// to another, and writes each command at most once.
type conn struct {
	client.Client
	socket *socket
	clock  storeguard.Clock
}

// A socket notes that valkey-go has closed it, which it does as soon as the server has.
type socket struct {
	net.Conn
	closed atomic.Bool
}

func (s *socket) Close() error {
	s.closed.Store(true)
	return s.Conn.Close()
}

// An endpoint is where a server listens, with the name that it announces, if any.
type endpoint struct{ address, name string }

// connect logs in to a server that holds data, or to a Sentinel.
func (c *config) connect(ctx context.Context, to endpoint, sentinel bool) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.connectTime())
	defer cancel()
	if sentinel {
		return c.open(ctx, to, c.sentinelLogin, 0)
	}
	logins := c.logins(ctx, to)
	made, err := c.open(ctx, to, logins[0], c.database)
	if len(logins) > 1 && codeOf(err) == "WRONGPASS" {
		made, err = c.open(ctx, to, logins[1], c.database)
	}
	if err != nil {
		return nil, err
	}
	// A server that keeps its time to itself can still hold keys, and Ping names that.
	asked := time.Now()
	if now, _ := made.Do(ctx, made.B().Time().Build()).AsIntSlice(); len(now) == 2 {
		made.clock.Learn(now[0]*1e6+now[1], asked)
	}
	return made, nil
}

func (c *config) connectTime() time.Duration { return max(leastConnectTime, 8*c.timeout) }

// logins returns what to log in as, in order. A lone word is tried as a password first, since
// a server logs the users that it refuses. But a server that needs no password takes any.
func (c *config) logins(ctx context.Context, to endpoint) []login {
	if !c.login.lone {
		return []login{c.login}
	}
	asUser := login{user: c.login.password}
	anonymous, err := c.open(ctx, to, login{}, 0)
	if err != nil {
		return []login{c.login, asUser}
	}
	anonymous.Close()
	return []login{asUser, c.login}
}

func (c *config) open(ctx context.Context, to endpoint, as login, database int) (*conn, error) {
	raw, err := c.dial(ctx, to)
	if err != nil {
		return nil, err
	}
	made := &conn{socket: &socket{Conn: raw}}
	defer context.AfterFunc(ctx, func() { made.socket.Close() })() // NewClient takes no context.
	var used atomic.Bool
	made.Client, err = client.NewClient(client.ClientOption{
		InitAddress: []string{to.address}, Username: as.user, Password: as.password, SelectDB: database,
		DialCtxFn: func(context.Context, string, *net.Dialer, *tls.Config) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errBroken
			}
			return made.socket, nil
		},
		Dialer:            net.Dialer{Timeout: c.connectTime()},
		ConnWriteTimeout:  8 * c.timeout,
		ForceSingleClient: true, DisableRetry: true, DisableCache: true,
		AlwaysPipelining: true, PipelineMultiplex: -1,
		// A full ring ignores deadlines, so it has room for the slots and for calls that have timed out.
		RingScaleEachConn: 13,
	})
	if err != nil {
		made.socket.Close()
		if ctx.Err() != nil {
			err = errors.New("it accepts connections, and does not answer")
		}
		return nil, err
	}
	return made, nil
}

// dial accepts a certificate for any name of the server.
func (c *config) dial(ctx context.Context, to endpoint) (raw net.Conn, err error) {
	dialer := &net.Dialer{KeepAlive: time.Second}
	if c.tls == nil {
		return dialer.DialContext(ctx, "tcp", to.address)
	}
	for _, name := range c.namesOf(to) {
		secure := tls.Dialer{NetDialer: dialer, Config: c.tls.Clone()}
		secure.Config.ServerName = name
		raw, err = secure.DialContext(ctx, "tcp", to.address)
		if _, otherName := errors.AsType[x509.HostnameError](err); !otherName {
			break
		}
	}
	return raw, err
}

// namesOf puts a server's own name first, since a router may choose the server by it.
// The URL's host serves for nodes that share one certificate.
func (c *config) namesOf(e endpoint) []string {
	host, _, _ := net.SplitHostPort(e.address)
	names := []string{e.name, host, c.tls.ServerName}
	if strings.Contains(host, ":") || net.ParseIP(host) != nil {
		names = []string{e.name, c.tls.ServerName, host}
	}
	return slices.Compact(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
}
