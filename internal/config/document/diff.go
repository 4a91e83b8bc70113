package document

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A Change is one setting that differs between two values.
type Change struct {
	// Key is a path such as services.web.calls[0].outbound.
	Key string
	// From and To are YAML on one line, or empty where the key is left out.
	From, To string
}

// Changes lists the settings in which after differs from before.
func Changes[T any](before, after T) []Change {
	return difference{before: reflect.ValueOf(before), after: reflect.ValueOf(after)}.changes("")
}

func (d difference) changes(key string) (changes []Change) {
	members, alike := d.members()
	if !alike {
		c := Change{Key: key}
		if !d.added {
			c.From = flow(nodeOf(d.before))
		}
		if !d.removed {
			c.To = flow(nodeOf(d.after))
		}
		return []Change{c}
	}
	for _, m := range members {
		if m.inList {
			changes = append(changes, m.changes(key+"["+m.key+"]")...)
		} else {
			changes = append(changes, m.changes(join(key, m.key))...)
		}
	}
	return changes
}

// Diff returns YAML that gives after when it is decoded over before, as a variant
// is. After must have every name that before has.
func Diff[T any](before, after T) ([]byte, error) {
	root := difference{before: reflect.ValueOf(before), after: reflect.ValueOf(after)}.overlay()
	root.Style = 0
	return dump(root)
}

func (d difference) overlay() *yaml.Node {
	if isOff(d.before) && !isOff(d.after) {
		on := reflect.New(d.before.Type()).Elem()
		on.Set(d.before)
		on.FieldByIndex(layoutOf(on.Type()).off.Index).SetBool(false)
		if d.before = on; same(on, d.after) {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: "on"}
		}
	}
	if d.removed && d.after.Kind() != reflect.Bool {
		return absent(d.after.Type())
	}
	members, alike := d.members()
	if d.after.Kind() == reflect.Slice || !alike {
		return nodeOf(d.after)
	}
	var overlays []member
	for _, m := range members {
		overlays = append(overlays, member{key: m.key, value: reflect.ValueOf(Node{node: m.overlay()})})
	}
	n, _ := Switches(nil).collection(yaml.MappingNode, overlays) // A Node is always encoded.
	return n
}

// absent returns the value that makes a field of type t zero.
func absent(t reflect.Type) *yaml.Node {
	if t.Kind() == reflect.Pointer && isSection(t.Elem()) { // To name it at all would bring it into being.
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "off"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
}

// A difference is a value that a file would write in two ways.
type difference struct {
	// key is its name, or its index if it is inList.
	key    string
	inList bool
	// before and after are zero where a file would leave the key out, as added and removed say.
	before, after  reflect.Value
	added, removed bool
}

// members returns the differences one level down. It reports false if the two can only be compared whole.
func (d difference) members() (members []difference, alike bool) {
	a, b := d.before, d.after
	if a.Kind() == reflect.Pointer && !a.IsNil() && !b.IsNil() {
		a, b = a.Elem(), b.Elem()
	}
	add := func(m difference) {
		if m.added != m.removed || !m.added && !same(m.before, m.after) {
			members = append(members, m)
		}
	}
	switch t := a.Type(); {
	case isText(t):
		return nil, false
	case t.Kind() == reflect.Map:
		names := slices.Concat(sortedKeys(a), slices.DeleteFunc(sortedKeys(b), func(name reflect.Value) bool { return a.MapIndex(name).IsValid() }))
		for _, name := range names {
			m := difference{key: name.String(), before: a.MapIndex(name), after: b.MapIndex(name)}
			if m.added = !m.before.IsValid(); m.added {
				m.before = reflect.Zero(t.Elem())
			}
			if m.removed = !m.after.IsValid(); m.removed {
				m.after = reflect.Zero(t.Elem())
			}
			add(m)
		}
	case d.added || d.removed:
		return nil, false
	case isSection(t) && layoutOf(t).short == nil && !isOff(a) && !isOff(b):
		for _, f := range layoutOf(t).fields {
			before, after := a.FieldByIndex(f.Index), b.FieldByIndex(f.Index)
			add(difference{key: f.key, before: before, after: after, added: isBlank(before), removed: isBlank(after)})
		}
	case t.Kind() == reflect.Slice && a.Len() == b.Len():
		for i := range a.Len() {
			add(difference{key: strconv.Itoa(i), inList: true, before: a.Index(i), after: b.Index(i)})
		}
	default:
		return nil, false
	}
	return members, true
}

func isOff(v reflect.Value) bool {
	return isSection(v.Type()) && layoutOf(v.Type()).off != nil && v.FieldByIndex(layoutOf(v.Type()).off.Index).Bool()
}

func isBlank(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}

// same reports whether a file would write a and b alike.
func same(a, b reflect.Value) bool {
	return reflect.DeepEqual(a.Interface(), b.Interface()) || flow(nodeOf(a)) == flow(nodeOf(b))
}

// nodeOf encodes a value that was decoded from a file, or could have been, which cannot fail.
func nodeOf(v reflect.Value) *yaml.Node {
	n, _ := Switches(nil).encode(v, path{})
	return n
}

// flow returns n on one line, in a form that may also stand between brackets.
func flow(n *yaml.Node) string {
	var unstyle func(*yaml.Node) *yaml.Node
	unstyle = func(n *yaml.Node) *yaml.Node {
		n.Style = 0
		for _, child := range n.Content {
			unstyle(child)
		}
		return n
	}
	text, _ := dump(&yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{unstyle(expand(n))}}) // As above.
	return strings.TrimSuffix(strings.TrimPrefix(string(text), "["), "]\n")
}
