package route

import (
	"net/url"
	"strings"
)

// A pattern is the parts of one that the mux has found to be well formed.
type pattern struct {
	text         string
	method, host string // empty for any
	segments     []segment
	// subtree means that it matches all that lies below its segments, and not those alone.
	subtree bool
}

// A segment is literal text, or a wildcard. The text "/" stands for the end of a path that ends in a slash.
type segment struct {
	text string
	wild bool
}

func split(match string) (method, host, path string) {
	if i := strings.IndexAny(match, " \t"); i >= 0 {
		method, match = match[:i], strings.TrimLeft(match[i:], " \t")
	}
	host, path, _ = strings.Cut(match, "/")
	return method, host, path
}

// Host returns the host of a pattern, as a [Table] compares it. It is empty if there is none.
func Host(match string) string {
	_, host, _ := split(match)
	return plainHost(host)
}

// plainHost spells a host one way.
func plainHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

func parse(match string) *pattern {
	method, host, path := split(match)
	p := &pattern{text: match, method: method, host: plainHost(host)}
	texts := strings.Split(path, "/")
	for i, text := range texts {
		switch wild := strings.HasPrefix(text, "{"); {
		case i == len(texts)-1 && (text == "" || wild && strings.HasSuffix(text, "...}")):
			p.subtree = true
		case text == "{$}":
			p.segments = append(p.segments, segment{text: "/"})
		case wild:
			p.segments = append(p.segments, segment{wild: true})
		default:
			p.segments = append(p.segments, segment{text: unescape(text)})
		}
	}
	return p
}

// spelled returns p's text with its host as it is compared.
func (p *pattern) spelled() string {
	_, host, path := split(p.text)
	return p.text[:len(p.text)-len(host)-len(path)-1] + p.host + "/" + path
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// takesWhole reports whether p, which has matched path, left nothing of it to a final wildcard.
func (p *pattern) takesWhole(path string) bool {
	return p != nil && (!p.subtree || strings.HasSuffix(path, "/") && strings.Count(path, "/") == len(p.segments)+1)
}
