package spans

import (
	"cmp"
	"slices"
)

// shape gives the spans of a tree the kinds that [Trace] promises, and returns what takes n's place.
func (t *tidier) shape(n *node, depth int) []*node {
	if depth >= deepestTrace {
		t.notes[tooDeep] += len(n.children)
		n.children = nil
	}
	t.markBorders(n)
	children := n.children
	n.children = children[:0:0]
	for _, child := range children {
		n.children = append(n.children, t.shape(child, depth+1)...)
	}
	switch n.kind {
	case Client:
		t.shapeCall(n)
	case Server:
		t.shapeRequest(n)
	case Consumer:
		return t.shapeMessage(n)
	}
	return []*node{n}
}

// markBorders sees to it that each child in another service is a request or a message.
func (t *tidier) markBorders(n *node) {
	entering := Server
	if n.kind == Producer {
		entering = Consumer
	}
	var standIns map[uint32]*node // by process
	kept := n.children[:0]
	for _, child := range n.children {
		service := t.service(&child.record)
		switch {
		case child.kind == Server:
			child.kind = entering
		case child.kind == Consumer, service == t.service(&n.record):
		case child.kind == Internal:
			t.notes.add(noKind)
			if child.kind = entering; child.flags.has(follows) {
				child.kind = Consumer
			}
		case child.kind == Client && n.kind != Client && len(child.children) == 0 && cmp.Or(child.peer, service) == service:
			child.process, child.peer = n.process, service // The caller records it under the name of its database.
		case standIns[child.process] != nil:
			s := standIns[child.process]
			s.start, s.end, s.children = min(s.start, child.start), max(s.end, child.end), append(s.children, child)
			continue
		default:
			t.notes.add(noServer)
			s := &node{children: []*node{child}, record: record{
				id: child.id, start: child.start, end: child.end, process: child.process, name: t.text(unknownRoute), kind: entering, flags: inferred,
			}}
			if n.kind == Client || n.kind == Producer {
				s.name, s.method, s.status, s.code = n.name, n.method, n.status, n.code
			}
			if standIns == nil {
				standIns = map[uint32]*node{}
			}
			standIns[child.process], child = s, s
		}
		kept = append(kept, child)
	}
	n.children = kept
}

// shapeCall leaves a client span only its servers. Spans of its own process below it are
// phases of the call, such as connecting, or else they are the real calls, as attempts are.
func (t *tidier) shapeCall(n *node) {
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return !child.leadsAway() })
	only := func(kind Kind) bool {
		return !slices.ContainsFunc(n.children, func(child *node) bool { return child.kind != kind })
	}
	switch {
	case only(Server):
	case only(Consumer):
		n.kind = Producer
	default:
		t.notes.add(nested)
		n.kind, n.peer, n.flags = Internal, 0, n.flags&^database
	}
}

// leadsAway reports whether n, which has been shaped, is or holds a call that is known for one.
func (n *node) leadsAway() bool {
	known := n.kind != Internal && (n.kind != Client || n.method != 0 || n.flags.has(database))
	return known || slices.ContainsFunc(n.children, (*node).leadsAway)
}

// shapeRequest counts a request once that both a server and its framework have recorded.
func (t *tidier) shapeRequest(n *node) {
	for _, child := range n.children {
		if child.kind == Server && child.process == n.process {
			t.notes.add(nested)
			if child.kind = Internal; n.flags.has(guessed) && !child.flags.has(guessed) {
				n.name, n.flags = child.name, n.flags&^guessed
			}
		}
	}
}

// shapeMessage makes a consumer's span last until its message is handled. Some libraries end
// it once the message is received, and some put each message's own span below that of the poll.
func (t *tidier) shapeMessage(n *node) []*node {
	if len(n.children) > 0 && !slices.ContainsFunc(n.children, func(child *node) bool { return child.kind != Consumer || child.process != n.process }) {
		t.notes.add(nested)
		return n.children
	}
	received := n.end
	for _, child := range n.children {
		if !child.serves() && child.end > received {
			n.end, n.status = max(n.end, child.end), max(n.status, child.status)
		}
	}
	return []*node{n}
}
