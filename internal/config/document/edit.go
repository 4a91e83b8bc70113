package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// mostSplices ends an edit that gets nowhere.
	mostSplices = 10_000
	// longValue is the most characters of a new mapping that stay on the line of its key.
	longValue = 70
)

var errUneditable = errors.New("it uses YAML that cannot be edited in place, such as a key after a ?; write it with plain keys and values")

// Merge returns the file in data with the changes written into it, as by [Edit]. The
// result decodes into a T as data does with the changes decoded over it.
func Merge[T any](data, changes []byte) ([]byte, error) {
	var merged T
	for _, text := range [][]byte{data, changes} {
		root, err := Parse("", text)
		if err != nil {
			return nil, err
		}
		if err := root.Decode(&merged).Err(); err != nil {
			return nil, err
		}
	}
	return Edit(data, merged)
}

// Edit returns the file in data, changed so that it decodes to want. It rewrites only
// the values that differ. Comments, empty lines, indentation and line ends stay, and JSON stays JSON.
func Edit[T any](data []byte, want T) ([]byte, error) {
	if _, err := Parse("", data); err != nil {
		return nil, err
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	text := strings.ReplaceAll(string(decoded), "\r\n", "\n")
	// Each splice is followed by a fresh reading, which also shows what it did to aliases.
	for n := range mostSplices {
		var have T
		root, err := Parse("", []byte(text))
		if err != nil || root.Decode(&have).Err() != nil {
			break
		}
		e := editor{source: newSource(text, root.node), isJSON: json.Valid([]byte(text))}
		next, changed := e.first(nil, root.node, difference{before: reflect.ValueOf(have), after: reflect.ValueOf(want)})
		switch {
		case changed && next == text:
			return nil, errUneditable
		case changed:
			text = next
			continue
		case n == 0:
			return data, nil
		}
		if bytes.Contains(decoded, []byte("\r\n")) {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		if !bytes.Equal(decoded, data) {
			text = "\ufeff" + text
		}
		return []byte(text), nil
	}
	return nil, errUneditable
}

// An editor makes one change to a text, and returns the new text.
type editor struct {
	*source
	isJSON bool
}

// first removes the first difference at the value n, whose key is nil in a list and at the top.
func (e editor) first(key, n *yaml.Node, d difference) (text string, changed bool) {
	members, alike := d.members()
	if alike && len(members) == 0 {
		return "", false
	}
	if !alike || members[0].inList && n.Kind != yaml.SequenceNode || !members[0].inList && n.Kind != yaml.MappingNode {
		return e.replace(key, n, nodeOf(d.after)), true
	}
	m := members[0]
	if m.inList {
		i, _ := strconv.Atoi(m.key)
		return e.first(nil, n.Content[i], m)
	}
	own := 0
	for own < len(n.Content) && target(n.Content[own]).Value != m.key {
		own += 2
	}
	switch {
	case own < len(n.Content) && m.removed:
		return e.remove(key, n, own), true
	case own < len(n.Content):
		return e.first(n.Content[own], n.Content[own+1], m)
	case m.removed && reflect.Indirect(d.after).Kind() == reflect.Map: // It came with <<, which cannot leave a name out.
		return e.replace(key, n, nodeOf(d.after)), true
	case m.removed:
		return e.add(n, d, m, absent(m.after.Type())), true
	}
	return e.add(n, d, m, nodeOf(m.after)), true
}

func (e editor) replace(key, n, value *yaml.Node) string {
	if text, found := e.freeAlias(n); found {
		return text
	}
	if key == nil {
		return e.splice(e.start(n), e.end(n), e.inline(value))
	}
	return e.splice(e.end(key), e.entryEnd(key, n), ": "+e.inline(value))
}

// remove takes the entry at index i out of the mapping n.
func (e editor) remove(key, n *yaml.Node, i int) string {
	if len(n.Content) == 2 {
		return e.replace(key, n, &yaml.Node{Kind: yaml.MappingNode})
	}
	if text, found := e.freeAlias(n.Content[i+1]); found {
		return text
	}
	from, to := e.start(n.Content[i]), e.entryEnd(n.Content[i], n.Content[i+1])
	switch {
	case n.Style&yaml.FlowStyle == 0 && e.beginsLine(from):
		return e.splice(e.lineStart(from), min(e.lineEnd(to)+1, len(e.text)), "")
	case i == 0:
		return e.splice(from, e.start(n.Content[2]), "")
	}
	return e.splice(e.entryEnd(n.Content[i-2], n.Content[i-1]), to, "")
}

// add gives the mapping n, at which d is, the member m with a value.
func (e editor) add(n *yaml.Node, d, m difference, value *yaml.Node) string {
	key := e.inline(word(m.key)) + ":"
	if len(n.Content) == 0 {
		return e.splice(e.end(n)-1, e.end(n)-1, key+" "+e.inline(value))
	}
	i := placeOf(m.key, n.Content, reflect.Indirect(d.after).Type())
	before := e.start(n.Content[i-2])
	at, indent := e.entryEnd(n.Content[i-2], n.Content[i-1]), "\n"+strings.Repeat(" ", before-e.lineStart(before))
	switch {
	case e.isJSON && e.beginsLine(before):
		return e.splice(at, at, ",\n"+string(e.text[e.lineStart(before):before])+key+" "+e.inline(value))
	case n.Style&yaml.FlowStyle != 0:
		return e.splice(at, at, ", "+key+" "+e.inline(value))
	case value.Kind != yaml.MappingNode || m.after.Kind() != reflect.Map && len(flow(value)) <= longValue:
		return e.splice(e.lineEnd(at), e.lineEnd(at), indent+key+" "+flow(value))
	}
	var block strings.Builder
	for j := 0; j < len(value.Content); j += 2 {
		block.WriteString(indent + "  " + flow(value.Content[j]) + ": " + flow(value.Content[j+1]))
	}
	return e.splice(e.lineEnd(at), e.lineEnd(at), indent+key+block.String())
}

// placeOf returns where a new key goes in a mapping: before the first that its section
// lists later. The first key stays first, since the comment above it may be about them all.
func placeOf(key string, content []*yaml.Node, t reflect.Type) int {
	for i := 2; isSection(t) && i < len(content); i += 2 {
		if keys := layoutOf(t).keys; slices.Index(keys, content[i].Value) > slices.Index(keys, key) {
			return i
		}
	}
	return len(content)
}

// freeAlias writes out one alias of an anchor within n, which is about to go.
func (e editor) freeAlias(n *yaml.Node) (text string, found bool) {
	within := map[*yaml.Node]bool{}
	for inner := range nodesOf(n) {
		within[inner] = true
	}
	for alias := range nodesOf(e.root) {
		if alias.Kind == yaml.AliasNode && within[alias.Alias] && !within[alias] {
			return e.splice(e.start(alias), e.end(alias), flow(alias)), true
		}
	}
	return "", false
}

func (e editor) inline(n *yaml.Node) string {
	if !e.isJSON {
		return flow(n)
	}
	value, _ := plain(n) // What was encoded can be read again.
	text, _ := json.Marshal(value)
	return string(text)
}
