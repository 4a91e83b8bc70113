package spans

import "cmp"

// peers is what the whole traces show of who calls whom. It completes the others: a call
// that never arrived names only an address, which other calls show to be a service's.
type peers struct {
	calls     map[servicePair]bool
	called    map[uint32]bool
	addresses map[address]uint32 // the service there, or 0 if there are several
}

type servicePair struct{ from, to uint32 }

// An address is a peer as one service's spans name it. A name of 0 stands for any.
type address struct{ from, peer, name uint32 }

func newPeers() peers {
	return peers{calls: map[servicePair]bool{}, called: map[uint32]bool{}, addresses: map[address]uint32{}}
}

func (p *peers) see(c *catalog, parent, child *node) {
	from, to := c.service(&parent.record), c.service(&child.record)
	if from != to && child.kind != Consumer && len(p.calls) < mostPairs {
		p.calls[servicePair{from, to}], p.called[to] = true, true
	}
	if parent.kind != Client || child.kind != Server && from == to {
		return
	}
	p.learn(address{from, parent.peer, parent.name}, to)
	if parent.peer != 0 {
		p.learn(address{from, parent.peer, 0}, to)
	}
}

func (p *peers) learn(a address, service uint32) {
	switch known, seen := p.addresses[a]; {
	case seen && known != service:
		p.addresses[a] = 0
	case !seen && len(p.addresses) < mostPairs:
		p.addresses[a] = service
	}
}

// serviceAt returns the service that a call goes to, or else its peer.
func (p *peers) serviceAt(from, peer, name uint32) uint32 {
	return cmp.Or(p.addresses[address{from, peer, name}], p.addresses[address{from, peer, 0}], peer)
}
