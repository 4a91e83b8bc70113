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
	"strconv"
	"strings"
	"time"

	client "github.com/valkey-io/valkey-go"
)

const example = "valkey://:PASSWORD@HOST:6379/0"

// parseURL returns errors that quote nothing of the URL, since any part of a
// malformed one may be its password.
func parseURL(text string) (o client.ClientOption, timeout time.Duration, err error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return o, 0, errors.New("it is malformed; write one such as " + example + ", and percent-encode any / ? # @ or % in the password")
	}
	switch u.Scheme {
	case "valkey", "redis":
	case "valkeys", "rediss":
		o.TLSConfig = &tls.Config{ServerName: u.Hostname()}
	default:
		return o, 0, errors.New("it must begin with valkey://, redis://, or for TLS valkeys:// or rediss://")
	}
	port := cmp.Or(u.Port(), "6379")
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || u.Hostname() == "" {
		return o, 0, errors.New("it needs a host, and a port from 1 to 65535, as in " + example)
	}
	o.InitAddress = []string{net.JoinHostPort(u.Hostname(), port)}
	o.Username = u.User.Username()
	o.Password, _ = u.User.Password()
	database, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(u.Path, "/"), "0"), 10, 16)
	if err != nil {
		return o, 0, errors.New("its path must be the number of a database, as in " + example)
	}
	o.SelectDB = int(database)
	timeout, err = readQuery(u.RawQuery, &o)
	return o, timeout, err
}

func readQuery(text string, o *client.ClientOption) (timeout time.Duration, err error) {
	query, err := url.ParseQuery(text)
	others, ca, limit := query["addr"], query.Get("ca"), cmp.Or(query.Get("timeout"), "250ms")
	for _, known := range []string{"addr", "ca", "timeout"} {
		query.Del(known)
	}
	if err != nil || len(query) > 0 {
		return 0, errors.New("it has an unknown parameter; the known ones are addr, ca and timeout")
	}
	for _, address := range others {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return 0, errors.New("its addr must be a host and a port, as in addr=10.0.0.2:6379")
		}
	}
	o.InitAddress = append(o.InitAddress, others...)
	if timeout, err = time.ParseDuration(limit); err != nil || timeout < time.Millisecond || timeout > time.Minute {
		return 0, errors.New("its timeout must be from 1ms to 1m, as in timeout=250ms")
	}
	if ca != "" {
		err = trust(o.TLSConfig, ca)
	}
	return timeout, err
}

func trust(config *tls.Config, path string) error {
	if config == nil {
		return errors.New("it has a ca, but no TLS; begin it with valkeys:// or rediss://")
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("its ca cannot be read: %w", err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
		return fmt.Errorf("its ca, %s, holds no certificate in PEM format", path)
	}
	return nil
}
