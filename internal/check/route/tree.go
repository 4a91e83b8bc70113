package route

import "strings"

// A node holds the patterns whose paths begin with the segments that lead to it. Nil has none.
type node struct {
	literals      map[string]*node
	wild          *node
	here, subtree *pattern
}

func (n *node) add(p *pattern) {
	for _, s := range p.segments {
		n = n.child(s)
	}
	if p.subtree {
		n.subtree = p
	} else {
		n.here = p
	}
}

func (n *node) child(s segment) *node {
	if !s.wild {
		return entry(&n.literals, s.text)
	}
	if n.wild == nil {
		n.wild = new(node)
	}
	return n.wild
}

// entry returns the value of key, which it makes if there is none.
func entry[V any](m *map[string]*V, key string) *V {
	if *m == nil {
		*m = map[string]*V{}
	}
	if (*m)[key] == nil {
		(*m)[key] = new(V)
	}
	return (*m)[key]
}

// match returns the most specific pattern for the rest of an escaped path, or nil.
func (n *node) match(path string) *pattern {
	switch {
	case n == nil:
		return nil
	case path == "":
		return n.here
	}
	text, rest := "/", ""
	if path != "/" {
		text, _, _ = strings.Cut(path[1:], "/")
		text, rest = unescape(text), path[1+len(text):]
	}
	if p := n.literals[text].match(rest); p != nil {
		return p
	}
	if text != "/" {
		if p := n.wild.match(rest); p != nil {
			return p
		}
	}
	return n.subtree
}

// overlaps appends the patterns that may match a path which segments match, or one below them.
func (n *node) overlaps(found []*pattern, segments []segment, below bool) []*pattern {
	if n == nil {
		return found
	}
	if n.subtree != nil {
		found = append(found, n.subtree)
	}
	next := segment{wild: true}
	if len(segments) > 0 {
		next, segments = segments[0], segments[1:]
	} else {
		if n.here != nil {
			found = append(found, n.here)
		}
		if !below {
			return found
		}
	}
	if next.wild {
		for _, child := range n.literals {
			found = child.overlaps(found, segments, below)
		}
	} else {
		found = n.literals[next.text].overlaps(found, segments, below)
	}
	return n.wild.overlaps(found, segments, below)
}
