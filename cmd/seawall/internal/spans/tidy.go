package spans

import (
	"cmp"
	"slices"
)

// A tidier makes the trees that [Trace] promises. It first surveys every trace, since clocks,
// peers and patterns show only in many. Then it concludes, and tidies one trace at a time.
type tidier struct {
	*catalog
	notes    *notes
	forest   forest
	clocks   clocks
	peers    peers
	patterns map[guess]uint32
	traces   uint64 // so far
}

func newTidier(c *catalog, notes *notes) *tidier {
	return &tidier{catalog: c, notes: notes, clocks: clocks{pairs: map[processPair]*skew{}}, peers: newPeers(), patterns: c.patterns(notes)}
}

func (t *tidier) rename(records []record) {
	for i := range records {
		if r := &records[i]; r.flags.has(guessed) && len(t.patterns) > 0 {
			r.name = cmp.Or(t.patterns[t.guessOf(r)], r.name)
		}
	}
}

func (t *tidier) survey(records []record) {
	t.rename(records)
	t.forest.grow(records, new(notes))
	for i := range t.forest.nodes {
		if n := &t.forest.nodes[i]; n.above != nil {
			t.clocks.compare(&n.above.record, &n.record)
			t.peers.see(t.catalog, n.above, n)
		}
	}
}

func (t *tidier) conclude() { t.notes[skewedClock] = t.clocks.solve(t.numberReplicas()) }

// tidy adds the trees of one trace id to a sorter.
func (t *tidier) tidy(records []record, to *sorter) error {
	t.rename(records)
	probability := 0.0
	for i := range records {
		t.clocks.correct(&records[i])
		if p := records[i].probability; p > 0 && (probability == 0 || p < probability) {
			probability = p // The sampler that keeps least decides which traces are whole.
		}
	}
	t.forest.grow(records, t.notes)
	for i := range t.forest.nodes {
		n := &t.forest.nodes[i]
		if n.kind == Client && !n.flags.has(database) {
			n.peer = t.peers.serviceAt(t.service(&n.record), n.peer, n.name)
		}
		if n.flags.has(linked) && n.above != nil {
			t.notes.add(joined)
		}
	}
	for _, top := range t.adoptOrphans() {
		orphaned := top.orphaned()
		if orphaned {
			t.notes.add(parentless)
		}
		for _, root := range t.shape(top, 1) {
			if root.flags.has(setUp) && !root.leadsAway() {
				t.notes.add(noRequest)
				continue
			}
			t.align(root, 0)
			if root.probability = probability; orphaned {
				root.flags |= partial
			}
			if err := t.store(root, to); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tidier) store(root *node, to *sorter) (err error) {
	t.traces++
	count := uint64(0)
	root.walk(func(n *node) {
		slices.SortFunc(n.children, byStart)
		r := n.record
		if r.kind == Client && len(n.children) > 0 {
			r.peer = t.service(&n.children[0].record)
		} else if r.kind == Client {
			t.notes.add(untraced)
			r.peer = cmp.Or(r.peer, t.text(unknownPeer))
		}
		r.order, r.trace, r.id, r.parent = root.start, t.traces, count, uint64(len(n.children))
		if count++; err == nil {
			err = to.add(&r)
		}
	})
	return err
}
