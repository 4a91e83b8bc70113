package shed

const (
	// The earliest requests meet an empty service, even one that starts into overload.
	// Only some are awaited, since the rest may hang.
	earliest, awaited = 8, 5
	// One of them that fails may have timed out, after this many times what the work takes.
	timeoutBy = 8
	// Where a queue may be hidden, the usual latency remembers this many turnovers,
	// so that a queue which grows slowly does not become usual.
	creep = 50
)

// known reports whether k has a usual latency.
func (k *kind) known() bool { return k.taught >= awaited }

// guess takes the first figure for the usual latency from one of the earliest requests.
func (k *kind) guess(s *sample) {
	took := s.took
	if !s.answered() {
		took /= timeoutBy
	}
	k.taught++
	if blend(&k.usual, took, float64(k.taught)); k.taught == awaited {
		k.latency = k.usual
	}
}

// learn follows the work while no limit applies to it. An early request met few of
// its kind, and a quiet one met few of any, so that no queue can have held it for long.
// A turnover is as many samples as replace what is in flight, and show the slow work.
func (k *kind) learn(s *sample, early, quiet bool, turnover float64) {
	turnovers := float64(creep)
	if quiet || lateBy*k.latency < k.usual {
		turnovers = several
	}
	switch {
	case early && k.taught < few && (s.answered() || !k.known()):
		k.guess(s)
	case s.answered() && k.known(): // What a stall or a pause added is left out.
		blend(&k.usual, min(s.took, float64(several*k.usual)+s.lag), turnovers*turnover)
	}
}
