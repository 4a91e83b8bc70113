package proxy

const noDescriptorLimit = 1 << 30

// A share is the file descriptors that one listener's clients may take, as a place
// for each client: its own, and those that it may borrow.
type share struct{ own, common chan struct{} }

// descriptors are those that clients may take.
type descriptors struct {
	admin  share
	common chan struct{}
	spare  []share // that no listener has
	shares int     // that there are
}

// shareDescriptors divides the process's descriptors, so that clients cannot take
// those that the proxy needs to serve them. It makes a share for each listener,
// and one for the admin listener.
func shareDescriptors(limit, listeners int) *descriptors {
	d := &descriptors{shares: listeners}
	d.admin.own = make(chan struct{}, max(limit/16, 2))
	// For the runtime, the store, the policy file, certificates, lookups and health checks.
	reserve := 32 + limit/16
	// A listener has a socket, and one client that waits for a place.
	left := limit - reserve - cap(d.admin.own) - 2*(listeners+1)
	places := max(left/2, 0) // Each client may need a connection to an upstream.
	// Half are common to all listeners, so that a busy one has more, and starves none.
	own := max(places/2/max(listeners, 1), 1)
	d.common = make(chan struct{}, max(places-own*listeners, 0))
	for range listeners {
		d.giveBack(share{make(chan struct{}, own), d.common})
	}
	return d
}

// take returns a share for a listener. The own places of a further one come out of the common ones that are free.
func (d *descriptors) take() (s share) {
	if last := len(d.spare) - 1; last >= 0 {
		s, d.spare = d.spare[last], d.spare[:last]
		return s
	}
	d.shares++
	own := 0
	for own < (cap(d.common)-len(d.common))/d.shares && (share{common: d.common}).tryTake() != nil {
		own++
	}
	return share{make(chan struct{}, max(own, 1)), d.common}
}

// giveBack lets the next listener have s, once the clients that hold its places have left.
func (d *descriptors) giveBack(s share) { d.spare = append(d.spare, s) }

// tryTake returns the places of which it has taken one, or nil.
func (s share) tryTake() chan struct{} {
	for _, places := range [...]chan struct{}{s.own, s.common} {
		select {
		case places <- struct{}{}:
			return places
		default:
		}
	}
	return nil
}
