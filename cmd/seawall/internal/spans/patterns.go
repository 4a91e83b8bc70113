package spans

import (
	"strings"
)

// A word of a name may be data and not look it, as in /blog/ann. Only the other
// names of its service show that: many different words stand in its place.

// A branch is a node in a tree of names, word by word.
type branch struct {
	next  map[string]*branch
	spans int
	names []guess // that end here
}

// wordsOf splits a name before each slash, space or dot.
func wordsOf(name string) (words []string) {
	for name != "" {
		end := strings.IndexAny(name[1:], "/ .") + 1
		if end == 0 {
			end = len(name)
		}
		words, name = append(words, name[:end]), name[end:]
	}
	return words
}

// separatorOf returns the character before a word, or "" for the first of a name.
func separatorOf(word string) string {
	if strings.ContainsAny(word[:1], "/ .") {
		return word[:1]
	}
	return ""
}

// beginningOf keeps a name's method and first segment, and has a placeholder for the rest.
func beginningOf(name string) string {
	const kept = 3 // "GET", " " and "/users"
	words := wordsOf(name)
	n := min(len(words)-1, kept)
	return strings.Join(words[:n], "") + separatorOf(words[n]) + placeholder
}

func (b *branch) at(word string) *branch {
	if b.next[word] == nil {
		if b.next == nil {
			b.next = map[string]*branch{}
		}
		b.next[word] = new(branch)
	}
	return b.next[word]
}

func (b *branch) merge(other *branch) {
	b.spans, b.names = b.spans+other.spans, append(b.names, other.names...)
	for word, next := range other.next {
		b.at(word).merge(next)
	}
}

// varies reports whether the words after b, whose own is given, are data. A service has a
// few dozen routes at one place at most, and uses each again and again. Data keeps bringing new words.
func (b *branch) varies(word string) bool {
	const few, dozens, tooMany = 8, 20, 100
	once := 0
	for _, next := range b.next {
		if next.spans == 1 {
			once++
		}
	}
	word = strings.TrimLeft(word, "/ .")
	switch n := len(b.next); {
	case n > tooMany:
		return true
	case word == "" || word == "api" || word[0] == 'v' && len(word) <= len("v10"): // Here the routes branch out.
		return n > dozens && 2*once > n
	default:
		return n > few && (3*once > n || strings.HasSuffix(word, "s"))
	}
}

// fold puts a placeholder for the words that vary, and visits each name with its pattern.
func (b *branch) fold(pattern, word string, visit func(g guess, pattern string)) {
	for _, g := range b.names {
		visit(g, pattern)
	}
	if b.varies(word) {
		all := b.next
		b.next = nil
		for word, next := range all {
			b.at(separatorOf(word) + placeholder).merge(next)
		}
	}
	for word, next := range b.next {
		next.fold(pattern+word, word, visit)
	}
}

// patterns returns the pattern of each guessed name that is not its own.
func (c *catalog) patterns(notes *notes) map[guess]uint32 {
	trees := map[guess]*branch{}
	for g, spans := range c.guesses {
		owner := guess{service: g.service, kind: g.kind}
		if trees[owner] == nil {
			trees[owner] = new(branch)
		}
		b := trees[owner]
		for _, word := range wordsOf(c.texts[g.name]) {
			b = b.at(word)
			b.spans += spans
		}
		b.names = append(b.names, g)
	}
	patterns := map[guess]uint32{}
	for _, tree := range trees {
		tree.fold("", "", func(g guess, pattern string) {
			if pattern != c.texts[g.name] {
				notes.add(patterned)
				patterns[g] = c.text(pattern)
			}
		})
	}
	return patterns
}
