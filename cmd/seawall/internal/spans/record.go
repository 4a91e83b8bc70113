package spans

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"math"
	"time"
)

// An entry is a span as a format's reader gives it. Its names are already clean.
type entry struct {
	record
	origin             origin
	name, method, peer string
	linkedTrace        uint64 // of the message's producer, if linked
}

// An origin is the process that recorded a span.
type origin struct{ service, instance string }

// A record is a span in a form that has no pointers and a fixed size, so that millions
// cost the garbage collector nothing and can wait in a file.
type record struct {
	// Records are sorted by order, trace and id. Until a trace is tidy, its order is zero.
	// After that its order is its start, ids count its spans with parents first, and
	// parent is the number of children.
	order             time.Duration
	trace, id, parent uint64

	start, end                  time.Duration
	probability                 float64
	process, name, method, peer uint32 // in the catalog
	code                        uint16
	resends                     uint8
	kind                        Kind
	status                      Status
	flags                       flags
}

type flags uint8

const (
	database flags = 1 << iota
	guessed        // its name may hold words that are data, and not yet known to be
	linked         // its parent comes from a link
	follows        // its parent did not wait for it
	inferred
	partial
	setUp // it is a step around a call, such as connecting
)

func (f flags) has(flag flags) bool { return f&flag != 0 }

func (r *record) serves() bool { return r.kind == Server || r.kind == Consumer }

func (r *record) duration() time.Duration { return r.end - r.start }

func (r *record) compare(other *record) int {
	switch {
	case r.order != other.order:
		return cmp.Compare(r.order, other.order)
	case r.trace != other.trace:
		return cmp.Compare(r.trace, other.trace)
	}
	return cmp.Compare(r.id, other.id)
}

const recordSize = 7*8 + 4*4 + 2 + 4

func (r *record) append(b []byte) []byte {
	for _, n := range [...]uint64{uint64(r.order), r.trace, r.id, r.parent, uint64(r.start), uint64(r.end), math.Float64bits(r.probability)} {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	for _, n := range [...]uint32{r.process, r.name, r.method, r.peer} {
		b = binary.LittleEndian.AppendUint32(b, n)
	}
	return append(binary.LittleEndian.AppendUint16(b, r.code), r.resends, byte(r.kind), byte(r.status), byte(r.flags))
}

func recordOf(b []byte) record {
	long, short := binary.LittleEndian.Uint64, binary.LittleEndian.Uint32
	return record{
		order: time.Duration(long(b)), trace: long(b[8:]), id: long(b[16:]), parent: long(b[24:]),
		start: time.Duration(long(b[32:])), end: time.Duration(long(b[40:])), probability: math.Float64frombits(long(b[48:])),
		process: short(b[56:]), name: short(b[60:]), method: short(b[64:]), peer: short(b[68:]),
		code: binary.LittleEndian.Uint16(b[72:]), resends: b[74], kind: Kind(b[75]), status: Status(b[76]), flags: flags(b[77]),
	}
}

// traceKey folds the two halves of a trace id into one. Zero stays zero.
func traceKey(high, low uint64) uint64 { return scramble(high) ^ low }

// spanKey keeps span ids apart when a link joins their traces. Zero stays zero.
func spanKey(trace, id uint64) uint64 {
	if id == 0 {
		return 0
	}
	return max(scramble(trace)^id, 1)
}

// scramble is the finalizer of SplitMix64, which maps no two numbers to one.
func scramble(n uint64) uint64 {
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

func hashOf(text string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return hash.Sum64()
}

const (
	unknownTime time.Duration = -1
	// latest is in the year 2116. Up to there, times can be added and subtracted.
	latest time.Duration = 1 << 62
	// longestSpan tells a start that is missing from one at the zero of a made-up clock.
	longestSpan = 24 * time.Hour
)

// instant returns the time that is n units after the Unix epoch, or unknownTime if it is too late to be meant.
func instant(n uint64, unit time.Duration) time.Duration {
	if n >= uint64(latest/unit) {
		return unknownTime
	}
	return time.Duration(n) * unit
}
