package spans

import (
	"maps"
	"slices"
	"strings"
)

// A word of a name may be data and not look it, as in /blog/ann. Only the other
// names of its service show that: many different words stand in its place.
// Where they show too little, a word of a path is taken for data, since a scenario gets published.

// A branch is a node in a tree of names, word by word.
type branch struct {
	usage
	next  map[string]*branch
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
	b.usage, b.names = b.plus(other.usage), append(b.names, other.names...)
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
	case isPrefix(word):
		return n > dozens && 2*once > n
	default:
		return n > few && (3*once > n || strings.HasSuffix(word, "s"))
	}
}

// isPrefix reports whether the routes of a service branch out after a word, as they do after /api/v2.
func isPrefix(word string) bool {
	return word == "" || word == "api" || word[0] == 'v' && len(word) > 1 && strings.Trim(word[1:], "0123456789") == ""
}

// unproven reports whether b is a segment of a path, with too little to show that a programmer chose it. The
// first segment must have been found, and a later one must also be in steady use. A caller's paths prove
// nothing beyond the first, since it may ask for the same few things again and again.
func (b *branch) unproven(pattern, word string, kind Kind) bool {
	const steadyUse = 10
	_, path, isPath := strings.Cut(" "+pattern+word, " /")
	if !isPath || word[0] != '/' {
		return false
	}
	if segment := strings.ToLower(word[1:]); isPrefix(segment) || segment[0] == '{' || isCommon(segment) {
		return false
	}
	segments := strings.Split(path, "/")
	later := slices.ContainsFunc(segments[:len(segments)-1], func(segment string) bool { return !isPrefix(segment) })
	return b.found == 0 || later && (kind == Client || b.found < steadyUse)
}

// fold puts a placeholder for the words that vary or are unproven, and visits each name with its pattern.
func (b *branch) fold(pattern, word string, kind Kind, visit func(g guess, pattern string)) {
	for _, g := range b.names {
		visit(g, pattern)
	}
	varies := b.varies(word)
	for _, word := range slices.Collect(maps.Keys(b.next)) {
		if next, hidden := b.next[word], separatorOf(word)+placeholder; word != hidden && (varies || next.unproven(pattern, word, kind)) {
			delete(b.next, word)
			b.at(hidden).merge(next)
		}
	}
	for word, next := range b.next {
		next.fold(pattern+word, word, kind, visit)
	}
}

// patterns returns the pattern of each guessed name that is not its own.
func (c *catalog) patterns(notes *notes) map[guess]uint32 {
	trees := map[guess]*branch{}
	for g, used := range c.guesses {
		owner := guess{service: g.service, kind: g.kind}
		if trees[owner] == nil {
			trees[owner] = new(branch)
		}
		b := trees[owner]
		for _, word := range wordsOf(c.texts[g.name]) {
			b = b.at(word)
			b.usage = b.plus(used)
		}
		b.names = append(b.names, g)
	}
	patterns := map[guess]uint32{}
	for owner, tree := range trees {
		tree.fold("", "", owner.kind, func(g guess, pattern string) {
			if pattern != c.texts[g.name] {
				notes.add(patterned)
				patterns[g] = c.text(pattern)
			}
		})
	}
	return patterns
}
