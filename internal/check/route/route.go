// Package route checks and matches the patterns of a gate's routes, which are
// those of [http.ServeMux].
package route

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Table is a set of patterns. The zero value is empty and ready. It matches as a mux
// does, but that a host may have any letter case and a final dot.
//
// A mux compares each new pattern with all that end in a slash, which takes quadratic time.
// So a table keeps its own tree, and asks a mux only about patterns that overlap.
type Table struct {
	hosts map[string]*methods
}

// methods holds the patterns of one host.
type methods struct{ trees map[string]*node }

// The mux names the Go source that registered each pattern, which would be this file.
var registeredAt = regexp.MustCompile(` \(registered at [^\n]*?:\d+\)`)

// The mux would take this for a host and a path.
var slashlessMethod = regexp.MustCompile(`^(\w+\.)*[A-Z]\w*[a-z]\w*/\w*$`)

// Add adds a pattern, unless it is malformed or conflicts with another.
func (t *Table) Add(match string) error {
	if fields := strings.Fields(match); len(fields) > 1 && fields[0] != strings.ToUpper(fields[0]) && !strings.Contains(fields[0], "/") {
		return fmt.Errorf("the method %q would match no request; write %s", fields[0], strings.ToUpper(fields[0]))
	}
	if slashlessMethod.MatchString(match) {
		return fmt.Errorf("%q would match no gRPC call; write /%s", match, match)
	}
	if err := register(match); err != nil {
		if spelled := Respell(match); spelled != match {
			return fmt.Errorf("%w; write %q", err, spelled)
		}
		return err
	}
	p := parse(match)
	host := entry(&t.hosts, p.host)
	for _, other := range host.overlaps(p) {
		if err := register(other.spelled(), p.spelled()); err != nil {
			return err
		}
	}
	entry(&host.trees, p.method).add(p)
	return nil
}

// register returns what a mux has against the patterns.
func register(patterns ...string) (err error) {
	defer func() { // The mux has no other way to say so.
		if refusal := recover(); refusal != nil {
			text := registeredAt.ReplaceAllString(fmt.Sprint(refusal), "")
			err = errors.New(strings.Join(strings.Fields(strings.TrimPrefix(text, "http: ")), " "))
		}
	}()
	var mux http.ServeMux
	for _, match := range patterns {
		mux.Handle(match, http.NotFoundHandler())
	}
	return nil
}

// overlaps returns the patterns that may match a request which p matches, always in one order.
func (m *methods) overlaps(p *pattern) (found []*pattern) {
	gets := func(method string) bool { return method == http.MethodGet || method == http.MethodHead }
	for method, tree := range m.trees {
		if method == "" || p.method == "" || method == p.method || gets(method) && gets(p.method) {
			found = tree.overlaps(found, p.segments, p.subtree)
		}
	}
	slices.SortFunc(found, func(a, b *pattern) int { return strings.Compare(a.text, b.text) })
	return found
}

// Match returns the most specific pattern that matches r, or "". The match is
// not exact if r's path had to be tidied first, as with /a/../b, or lacks the pattern's final slash.
func (t *Table) Match(r *http.Request) (match string, exact bool) {
	var host *methods
	if len(t.hosts) > 1 || t.hosts[""] == nil {
		host = t.hosts[hostOf(r)]
	}
	asked := r.URL.EscapedPath()
	tidy := asked
	if r.Method != http.MethodConnect {
		tidy = clean(asked)
	}
	p := t.find(host, r.Method, tidy)
	if !p.takesWhole(tidy) && tidy != "" && !strings.HasSuffix(tidy, "/") {
		if below := t.find(host, r.Method, tidy+"/"); below.takesWhole(tidy + "/") {
			return below.text, false
		}
	}
	if p == nil {
		return "", false
	}
	return p.text, tidy == asked
}

func (t *Table) find(host *methods, method, path string) *pattern {
	if p := host.match(method, path); p != nil {
		return p
	}
	return t.hosts[""].match(method, path)
}

func (m *methods) match(method, path string) *pattern {
	if m == nil {
		return nil
	}
	p := m.trees[method].match(path)
	if p == nil && method == http.MethodHead {
		p = m.trees[http.MethodGet].match(path)
	}
	if p == nil {
		p = m.trees[""].match(path)
	}
	return p
}

func hostOf(r *http.Request) string {
	if strings.Contains(r.Host, ":") {
		if host, _, err := net.SplitHostPort(r.Host); err == nil {
			return plainHost(host)
		}
	}
	return plainHost(r.Host)
}

// clean removes empty and dot segments, and keeps a final slash.
func clean(asked string) string {
	if !strings.HasPrefix(asked, "/") {
		asked = "/" + asked
	}
	switch tidy := path.Clean(asked); {
	case tidy == "/" || !strings.HasSuffix(asked, "/"):
		return tidy
	case tidy == asked[:len(asked)-1]:
		return asked
	default:
		return tidy + "/"
	}
}
