package policyfile

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/check"
)

const mostHeaderEdits = 100

// HeaderEdits are changes to the headers of each request or response. A listener's
// hold for its backends too, and come before theirs.
type HeaderEdits struct {
	// Set gives each of these headers one value, in place of any that it has.
	// ${NAME} is taken from the environment, and $$ is a dollar sign.
	Set map[string]string
	// Remove names the headers to leave out.
	Remove []string
}

// These follow RFC 9110, which allows a tab in a value.
var (
	headerName       = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	controlCharacter = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)
)

// framing are the headers that say where a message ends, or what becomes of its connection.
var framing = []string{"Connection", "Content-Length", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

func (e *HeaderEdits) resolve(ofRequest bool) error {
	var p check.Problems
	if n := len(e.Set) + len(e.Remove); n > mostHeaderEdits {
		p.Add("Set", "%d headers to set and remove are too many; the most is %d", n, mostHeaderEdits)
		return p
	}
	e.Set, e.Remove = maps.Clone(e.Set), slices.Clone(e.Remove)
	seen := map[string]bool{}
	checkName := func(field, written string) {
		name := http.CanonicalHeaderKey(written)
		switch {
		case !headerName.MatchString(name):
			p.Add(field, "%q is not the name of a header; write one such as X-Region", written)
		case slices.Contains(framing, name):
			p.Add(field, "the proxy writes %s itself; leave it out", name)
		case ofRequest && name == "Host":
			p.Add(field, "the Host header has a key of its own; write host beside to")
		case ofRequest && strings.TrimPrefix(name, "X-") == "Idempotency-Key":
			p.Add(field, "%s decides whether a request may be repeated, so it must arrive as it was sent; leave it out", name)
		case seen[name]:
			p.Add(field, "%s is named twice; remove one", name)
		}
		seen[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(e.Set)) {
		checkName("Set["+name+"]", name)
		if _, err := headerValue(e.Set[name], placeholder); err != nil {
			p.Add("Set["+name+"]", "%v", err)
		}
	}
	for i, name := range e.Remove {
		checkName(fmt.Sprintf("Remove[%d]", i), name)
	}
	return p.Err()
}

// Reveal returns the headers that e changes, with their variables filled in. One to remove has no value.
func (e HeaderEdits) Reveal() (http.Header, error) {
	edits := http.Header{}
	for _, name := range e.Remove {
		edits[http.CanonicalHeaderKey(name)] = nil
	}
	for _, name := range slices.Sorted(maps.Keys(e.Set)) {
		value, err := headerValue(e.Set[name], os.Getenv)
		if err != nil {
			return nil, fmt.Errorf("the header %s: %w", name, err)
		}
		edits.Set(name, value)
	}
	return edits, nil
}

// headerValue does not quote the value in its error, since it may be a secret.
func headerValue(written string, lookup func(string) string) (string, error) {
	value, err := expand(written, lookup, func(value string) string { return value })
	if err == nil && controlCharacter.MatchString(value) {
		err = errors.New("a header's value cannot hold a line break or another control character; remove it")
	}
	return value, err
}
