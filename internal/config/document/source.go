package document

import (
	"iter"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// A source is the text of a document, with where each of its nodes stands. The
// parser says only where one begins. Places are indexes of text.
type source struct {
	text  []rune
	root  *yaml.Node
	lines []int // where each begins
}

func newSource(text string, root *yaml.Node) *source {
	s := &source{text: []rune(text), root: root, lines: []int{0}}
	for i, r := range s.text {
		if isBreak(r) {
			s.lines = append(s.lines, i+1)
		}
	}
	return s
}

func isBreak(r rune) bool { return strings.ContainsRune("\n\r\u0085\u2028\u2029", r) }

// nodesOf yields n and all below it, in the order of the text. It follows no alias.
func nodesOf(n *yaml.Node) iter.Seq[*yaml.Node] {
	var visit func(*yaml.Node, func(*yaml.Node) bool) bool
	visit = func(n *yaml.Node, yield func(*yaml.Node) bool) bool {
		more := yield(n)
		for i := 0; more && i < len(n.Content); i++ {
			more = visit(n.Content[i], yield)
		}
		return more
	}
	return func(yield func(*yaml.Node) bool) { visit(n, yield) }
}

// at returns the character at a place, and a line break beyond the end.
func (s *source) at(i int) rune {
	if i >= len(s.text) {
		return '\n'
	}
	return s.text[i]
}

func (s *source) skip(i int, skipped func(rune) bool) int {
	for i < len(s.text) && skipped(s.text[i]) {
		i++
	}
	return min(i, len(s.text))
}

func (s *source) lineEnd(i int) int { return s.skip(i, func(r rune) bool { return !isBreak(r) }) }

func (s *source) lineStart(i int) int {
	for i > 0 && !isBreak(s.text[i-1]) {
		i--
	}
	return i
}

func (s *source) beginsLine(i int) bool { return s.skip(s.lineStart(i), unicode.IsSpace) == i }

// next returns the first place from i on that is no space and no comment.
func (s *source) next(i int) int {
	for i = s.skip(i, unicode.IsSpace); s.at(i) == '#'; {
		i = s.skip(s.lineEnd(i), unicode.IsSpace)
	}
	return i
}

func (s *source) start(n *yaml.Node) int {
	return min(s.lines[min(n.Line, len(s.lines))-1]+n.Column-1, len(s.text))
}

// body returns where n begins after its anchor and its tag.
func (s *source) body(n *yaml.Node) (i int) {
	for i = s.start(n); s.at(i) == '&' || s.at(i) == '!'; {
		i = s.skip(i, func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(",[]{}", r) })
		if !isUnwritten(n) {
			i = s.next(i)
		}
	}
	return i
}

// isUnwritten reports whether n is the nothing after a colon.
func isUnwritten(n *yaml.Node) bool { return isEmpty(n) && n.Value == "" }

func (s *source) end(n *yaml.Node) int {
	last := len(n.Content) - 1
	var i int
	switch {
	case n.Kind == yaml.AliasNode:
		return s.start(n) + len([]rune("*"+n.Value))
	case n.Kind == yaml.ScalarNode:
		return s.scalarEnd(n)
	case last < 0:
		i = s.body(n) + 1
	case n.Kind == yaml.MappingNode:
		i = s.entryEnd(n.Content[last-1], n.Content[last])
	default:
		i = s.end(n.Content[last])
	}
	if n.Style&yaml.FlowStyle == 0 || n.Kind == yaml.MappingNode && s.at(s.body(n)) != '{' { // [key: value] has no braces.
		return i
	}
	if i = s.next(i); s.at(i) == ',' {
		i = s.next(i + 1)
	}
	return min(i+1, len(s.text))
}

func (s *source) entryEnd(key, value *yaml.Node) int {
	if !isUnwritten(value) || value.Anchor != "" {
		return s.end(value)
	}
	if colon := s.next(s.end(key)); s.at(colon) == ':' {
		return colon + 1
	}
	return s.end(key)
}

func (s *source) scalarEnd(n *yaml.Node) int {
	i := s.body(n)
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		quote := s.at(i)
		for i++; i < len(s.text); i++ {
			if r := s.text[i]; quote == '"' && r == '\\' || quote == '\'' && r == quote && s.at(i+1) == quote {
				i++
			} else if r == quote {
				break
			}
		}
		return min(i+1, len(s.text))
	}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		i = s.lineEnd(i)
	}
	// These styles have no escapes, so the text differs from the value only in its spaces.
	for _, r := range n.Value {
		if !unicode.IsSpace(r) {
			i = s.skip(i, unicode.IsSpace) + 1
		}
	}
	return min(i, len(s.text))
}

// splice returns the text with another in place of a range. The range's comments go above the line.
func (s *source) splice(from, to int, with string) string {
	line := s.lineStart(from)
	indent := string(s.text[line:s.skip(line, func(r rune) bool { return r == ' ' })])
	var comments strings.Builder
	i := from
	keepUpTo := func(end int) {
		for ; i < min(end, to); i++ {
			if s.text[i] == '#' {
				comments.WriteString(indent + string(s.text[i:s.lineEnd(i)]) + "\n")
				i = s.lineEnd(i)
			}
		}
	}
	for n := range nodesOf(s.root) {
		if n.Kind == yaml.ScalarNode && s.start(n) >= from && s.start(n) < to {
			keepUpTo(s.body(n))
			i = max(i, s.end(n))
		}
	}
	keepUpTo(to)
	return string(s.text[:line]) + comments.String() + string(s.text[line:from]) + with + string(s.text[to:])
}
