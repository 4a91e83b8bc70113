package spans

import (
	"cmp"
	"slices"
)

// adoptOrphans places the spans whose parents are missing, where the rest of the trace has a
// likely place for them. It returns the roots that remain.
func (t *tidier) adoptOrphans() (roots []*node) {
	all := t.forest.roots
	if len(all) == 1 {
		return all
	}
	// True roots come first, and then each orphan after those that could hold it.
	slices.SortFunc(all, func(a, b *node) int {
		switch {
		case a.orphaned() == b.orphaned():
			return byStart(a, b)
		case b.orphaned():
			return -1
		}
		return 1
	})
	var placed []*node
	searches, homes := 0, map[uint64]*node{} // by the id of the missing parent
	for _, n := range all {
		var home *node
		if n.orphaned() && n.kind != Consumer {
			if home = homes[n.parent]; home == nil && searches < mostAdoptions {
				searches++
				home = t.homeFor(n, placed)
				homes[n.parent] = home
			}
		}
		if home == nil {
			roots = append(roots, n)
		} else {
			t.notes.add(adopted)
			home.children, n.above = append(home.children, n), home
		}
		n.walk(func(n *node) { placed = append(placed, n) })
	}
	return roots
}

// How likely a span is to be the nearest recorded ancestor of an orphan that it outlasts.
const (
	unlikely    = iota
	onlyTheRoot // no trace shows who calls the orphan's service
	usualCaller // the call is missing
	itsCall     // the request is missing
	itsProcess  // a span within the request is missing
)

// homeFor returns the shortest of the likeliest spans that last from the orphan's start to its end, or nil.
func (t *tidier) homeFor(orphan *node, candidates []*node) (home *node) {
	service, best := t.service(&orphan.record), unlikely
	for _, c := range candidates {
		if c.start > orphan.start || c.end < orphan.end {
			continue
		}
		likelihood := unlikely
		switch own := t.service(&c.record); {
		case c.kind == Client:
			if c.peer == service && len(c.children) == 0 {
				likelihood = itsCall
			}
		case c.kind == Producer:
		case own == service:
			if c.process == orphan.process && !orphan.serves() {
				likelihood = itsProcess
			}
		case t.peers.calls[servicePair{own, service}]:
			likelihood = usualCaller
		case c.above == nil && !c.orphaned() && !t.peers.called[service]:
			likelihood = onlyTheRoot
		}
		if likelihood != unlikely && (home == nil || cmp.Or(cmp.Compare(likelihood, best), cmp.Compare(home.duration(), c.duration())) >= 0) {
			home, best = c, likelihood
		}
	}
	return home
}
