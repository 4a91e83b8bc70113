package policyfile

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A Store says where shared state is kept: "memory", "file:PATH", or a postgres://,
// postgresql://, valkey://, valkeys://, redis:// or rediss:// URL.
// It takes variables as a [Secret] does, and prints without its password and query.
type Store string

const memory = "memory"

// IsLocal reports whether s is known to be no server.
func (s Store) IsLocal() bool { return s == "" || s == memory || strings.HasPrefix(string(s), "file:") }

// IsPostgres reports whether s is known to be Postgres, which shares keys and no rate limits.
func (s Store) IsPostgres() bool {
	return strings.HasPrefix(string(s), "postgres://") || strings.HasPrefix(string(s), "postgresql://")
}

// resolve checks the form of s, whatever its variables may hold.
func (s Store) resolve() (Store, error) {
	if s = cmp.Or(s, memory); isVariable(string(s)) {
		return s, nil
	}
	_, err := s.locate(placeholder)
	return s, err
}

// URL returns s with its variables filled in from the environment, and so with its
// password. The Scheme of memory is "memory", and the path of a file is in Opaque.
func (s Store) URL() (*url.URL, error) { return cmp.Or(s, memory).locate(os.Getenv) }

// locate repeats no part of s in an error.
func (s Store) locate(lookup func(string) string) (*url.URL, error) {
	// What goes into the user and password is escaped, so that any password works.
	at := strings.LastIndexByte(string(s), '@') + 1
	if strings.HasPrefix(string(s), "file:") {
		at = 0
	}
	head, headErr := expand(string(s[:at]), lookup, func(value string) string { return url.User(value).String() })
	tail, tailErr := expandTail(string(s[at:]), lookup)
	if err := cmp.Or(headErr, tailErr); err != nil {
		return nil, err
	}
	text := head + tail

	if text == memory {
		return &url.URL{Scheme: memory}, nil
	}
	if path, ok := strings.CutPrefix(text, "file:"); ok {
		if path = strings.TrimPrefix(path, "//"); path == "" {
			return nil, errors.New("the path is missing; write one such as file:seawall.db")
		}
		return &url.URL{Scheme: "file", Opaque: path}, nil
	}
	postgres := Store(text).IsPostgres()
	if scheme, _, _ := strings.Cut(text, "://"); !postgres && !slices.Contains([]string{"valkey", "valkeys", "redis", "rediss"}, scheme) {
		return nil, errors.New("this is not a kind of store; write memory, file:PATH, or a URL that begins with postgres://, valkey://, valkeys://, redis:// or rediss://")
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" && (!postgres || !u.Query().Has("host")) || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		example := "valkey://127.0.0.1:6379"
		if postgres {
			example = "postgres://USER@127.0.0.1:5432/DATABASE"
		}
		return nil, errors.New("the URL cannot be read; write one such as " + example + ", and give any password as :${PASSWORD}@ before the host, where it needs no escaping")
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "6379"), 10, 16); err != nil || port == 0 {
		return nil, errors.New("the port is out of range; give one from 1 to 65535")
	}
	return u, nil
}

// expandTail escapes only what goes into a Sentinel's login or a password, since elsewhere
// a variable may hold several parts of the URL.
func expandTail(text string, lookup func(string) string) (string, error) {
	var filled strings.Builder
	for text != "" {
		part := text
		if end := strings.IndexAny(text, "?&"); end >= 0 {
			part = text[:end+1]
		}
		text = text[len(part):]
		escape := func(value string) string { return value }
		if strings.HasPrefix(part, "sentinel_") || strings.HasPrefix(part, "password=") || strings.HasPrefix(part, "sslpassword=") {
			// To Postgres, a plus sign is no space.
			escape = func(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
		}
		part, err := expand(part, lookup, escape)
		if err != nil {
			return "", err
		}
		filled.WriteString(part)
	}
	return filled.String(), nil
}

// String returns text that is safe to print.
func (s Store) String() string {
	if s.IsLocal() {
		return string(s)
	}
	scheme, rest, isURL := strings.Cut(string(s), "://")
	if _, err := s.resolve(); err != nil || !isURL {
		return Secret(s).String()
	}
	rest, query, _ := strings.Cut(rest, "?")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if user, password, ok := strings.Cut(rest[:at], ":"); ok {
			rest = user + ":" + Secret(password).String() + rest[at:]
		} else { // Some clients take a lone user for the password.
			rest = Secret(user).String() + rest[at:]
		}
	}
	if query != "" {
		rest += "?" + hidden
	}
	return scheme + "://" + rest
}

// GoString returns the same text as String.
func (s Store) GoString() string { return s.String() }

// MarshalText returns the same text as String.
func (s Store) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
