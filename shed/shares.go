package shed

// shares tells which clients have lately been served more than the others. The
// zero value is ready.
type shares struct {
	served       map[uint64]int // by the hash of a client
	sum, squares int            // of the values of served
}

// sharesMemory bounds the sum, and so the number of clients that are remembered.
const sharesMemory = 1024

// heavy reports whether a client was served nearly as often as the sender of a
// random request was. The greatest sender is heavy however many small ones there
// are, and equals are heavy together.
func (s *shares) heavy(client uint64) bool { return 4*s.served[client]*s.sum >= 3*s.squares }

// charge counts a request as served, and now and then forgets the older half.
func (s *shares) charge(client uint64) {
	if s.served == nil {
		s.served = make(map[uint64]int)
	}
	s.squares += 2*s.served[client] + 1
	s.served[client]++
	if s.sum++; s.sum < sharesMemory {
		return
	}
	s.sum, s.squares = 0, 0
	for client, n := range s.served {
		if n /= 2; n == 0 {
			delete(s.served, client)
			continue
		}
		s.served[client] = n
		s.sum += n
		s.squares += n * n
	}
}
