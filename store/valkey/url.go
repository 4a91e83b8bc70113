package valkey

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/storeguard"
	"github.com/seawall-go/seawall/store"
)

const example = "valkey://:PASSWORD@HOST:6379/0"

var parameters = []string{"addr", "ca", "cert", "key", "master_set", "sentinel_username", "sentinel_password", "timeout"}

// A config is what a URL says.
type config struct {
	seeds    []string // the URL's host, and then each addr
	login    login
	database int
	tls      *tls.Config // its ServerName is the URL's host
	timeout  time.Duration
	// With a masterSet, the seeds are Sentinels.
	masterSet     string
	sentinelLogin login
}

type login struct {
	user, password string
	// lone means that the URL had one word before its @, which is in password, and may be a user.
	lone bool
}

// parseURL returns errors that quote nothing of the URL but the path of a file,
// since any part of a malformed one may be its password.
func parseURL(text string) (c config, err error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return c, errors.New("it is malformed; write one such as " + example + ", and percent-encode any / ? # @ & or % in a password")
	}
	switch u.Scheme {
	case "valkey", "redis":
	case "valkeys", "rediss":
		c.tls = &tls.Config{ServerName: u.Hostname()}
	default:
		return c, fmt.Errorf("%w; it must begin with valkey://, redis://, or for TLS valkeys:// or rediss://", store.ErrScheme)
	}
	query, err := url.ParseQuery(u.RawQuery)
	for name := range query {
		if !slices.Contains(parameters, name) {
			err = errors.ErrUnsupported
		}
	}
	if err != nil {
		return c, errors.New("it has an unknown parameter; the known ones are " + strings.Join(parameters, ", "))
	}
	database, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(u.Path, "/"), "0"), 10, 16)
	if err != nil {
		return c, errors.New("its path must be the number of a database, as in " + example)
	}
	c.database = int(database)
	c.timeout, err = time.ParseDuration(cmp.Or(query.Get("timeout"), storeguard.DefaultTimeout.String()))
	if err != nil || c.timeout < storeguard.ShortestTimeout || c.timeout > storeguard.LongestTimeout {
		return c, errors.New("its timeout must be from 1ms to 1m, as in timeout=250ms")
	}
	err = cmp.Or(c.readLogins(u.User, query), c.readSeeds(u, query["addr"]))
	if err == nil {
		err = c.readTLS(query.Get("ca"), query.Get("cert"), query.Get("key"))
	}
	return c, err
}

func (c *config) readLogins(user *url.Userinfo, query url.Values) error {
	if password, ok := user.Password(); ok {
		c.login = login{user: user.Username(), password: password}
	} else if word := user.Username(); word != "" {
		c.login = login{password: word, lone: true}
	}
	c.masterSet = query.Get("master_set")
	c.sentinelLogin = login{user: query.Get("sentinel_username"), password: query.Get("sentinel_password")}
	if c.masterSet == "" && (query.Has("master_set") || c.sentinelLogin != login{}) {
		return errors.New("for Sentinel it needs the name that the Sentinels know the primary by, as in master_set=mymaster")
	}
	return nil
}

func (c *config) readSeeds(u *url.URL, others []string) error {
	port := cmp.Or(u.Port(), "6379")
	if u.Port() == "" && c.masterSet != "" {
		port = "26379"
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || u.Hostname() == "" {
		return errors.New("it needs a host, and a port from 1 to 65535, as in " + example)
	}
	c.seeds = []string{net.JoinHostPort(u.Hostname(), port)}
	if len(others) >= mostNodes/2 {
		return fmt.Errorf("it has more than %d addresses; a few are enough", mostNodes/2)
	}
	for _, address := range others {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return errors.New("its addr must be a host and a port, as in addr=10.0.0.2:6379")
		}
		if !slices.Contains(c.seeds, address) {
			c.seeds = append(c.seeds, address)
		}
	}
	return nil
}

func (c *config) readTLS(ca, cert, key string) error {
	switch {
	case c.tls == nil && ca+cert+key != "":
		return errors.New("it has a ca, cert or key, but no TLS; begin it with valkeys:// or rediss://")
	case cert == "" && key != "":
		return errors.New("it has a key, but no cert")
	}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return fmt.Errorf("its ca cannot be read: %w", err)
		}
		if c.tls.RootCAs = x509.NewCertPool(); !c.tls.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("its ca, %s, holds no certificate in PEM format", ca)
		}
	}
	if cert == "" {
		return nil
	}
	// Each connection reads the files anew, since certificates are replaced while a program runs.
	c.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(cert, cmp.Or(key, cert))
		if err != nil {
			return nil, fmt.Errorf("its cert and key cannot be used: %w", err)
		}
		return &pair, nil
	}
	_, err := c.tls.GetClientCertificate(nil)
	return err
}
