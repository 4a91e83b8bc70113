package spans

import (
	"cmp"
	"slices"
	"sort"
)

// A node is a span in a trace that is being tidied.
type node struct {
	record
	children []*node
	above    *node // nil for a root
	visit    int   // which search for a cycle has passed it
}

func byStart(a, b *node) int {
	return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end), cmp.Compare(a.id, b.id))
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// A forest is the spans of one trace id, joined by their ids. Its memory serves one trace after another.
type forest struct {
	nodes []node // by id, and a caller's half before the halves that serve it
	roots []*node
}

// grow joins records, which are in the order of their ids.
func (f *forest) grow(records []record, notes *notes) {
	f.takeDistinct(records, notes)
	for i := range f.nodes {
		n := &f.nodes[i]
		if caller := &f.withID(n.id)[0]; n.serves() && !caller.serves() {
			notes.add(sharedID)
			n.above = caller
		} else if n.parent != 0 && n.parent != n.id {
			n.above = f.parentOf(n)
		}
	}
	f.breakCycles()
	f.roots = f.roots[:0]
	for i := range f.nodes {
		if n := &f.nodes[i]; n.above == nil {
			f.roots = append(f.roots, n)
		} else {
			n.above.children = append(n.above.children, n)
		}
	}
}

// takeDistinct keeps the longest of each span's copies. Servers that share a
// caller's id are not copies if they start at different times: a proxy has retried.
func (f *forest) takeDistinct(records []record, notes *notes) {
	servingSince := func(r *record) int64 {
		if r.serves() {
			return int64(r.start)
		}
		return -1
	}
	slices.SortFunc(records, func(a, b record) int {
		if a.id != b.id {
			return cmp.Compare(a.id, b.id)
		}
		return cmp.Or(cmp.Compare(servingSince(&a), servingSince(&b)), cmp.Compare(b.duration(), a.duration()), cmp.Compare(b.kind, a.kind))
	})
	f.nodes = f.nodes[:0]
	for i := range records {
		if r := &records[i]; i > 0 && r.id == records[i-1].id && servingSince(r) == servingSince(&records[i-1]) {
			notes.add(doubled)
		} else {
			f.nodes = append(f.nodes, node{record: *r})
		}
	}
}

func (f *forest) withID(id uint64) []node {
	rest := f.nodes[sort.Search(len(f.nodes), func(i int) bool { return f.nodes[i].id >= id }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].id > id })]
}

// parentOf returns nil if the parent is missing. Where a caller and its servers share the parent's id,
// it is the server that was at work, unless n is of the caller's own process.
func (f *forest) parentOf(n *node) *node {
	halves := f.withID(n.parent)
	if len(halves) == 0 {
		return nil
	}
	if caller := &halves[0]; len(halves) > 1 && !caller.serves() {
		if halves = halves[1:]; n.process == caller.process && n.process != halves[0].process {
			return caller
		}
	}
	return &halves[max(sort.Search(len(halves), func(i int) bool { return halves[i].start > n.start })-1, 0)]
}

// breakCycles makes a root of one span in each ring of parents.
func (f *forest) breakCycles() {
	for i := range f.nodes {
		n := &f.nodes[i]
		for ; n != nil && n.visit == 0; n = n.above {
			n.visit = i + 1
		}
		if n != nil && n.visit == i+1 {
			n.above = nil
		}
	}
}

// orphaned reports whether a root should have had a parent.
func (n *node) orphaned() bool { return n.parent != 0 && n.parent != n.id && !n.flags.has(linked) }
