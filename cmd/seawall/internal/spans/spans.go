// Package spans reads distributed traces in the formats that teams export, and hands
// them over as tidy trees. Real exports are large and untidy: spans are missing, doubled
// and out of order, clocks disagree, and attributes follow several conventions. All of
// that ends here. So do ids, query strings, SQL and other personal data: no name or note
// that leaves this package holds them.
//
//	var recording spans.Recording
//	defer recording.Close()
//	err := recording.ReadFiles(ctx, paths, os.Stdin)
//	for trace, err := range recording.Traces(ctx) { ... }
//	notes := recording.Notes()
package spans

import "time"

// A Trace is one request with all that it caused. In its tree:
//
//   - Children are in the order of their starts, and none starts before its parent.
//     A child may end after its parent.
//   - A span's service differs from its parent's only if it is a Server or a Consumer.
//   - The children of a Client span are Server spans: usually one, none if the peer is
//     not traced, and several if attempts share the span.
//   - A Server span's parent is a Client span, unless the caller recorded none.
//   - A Consumer span's parent is the Producer span of its message, if that was recorded,
//     even where the two had different trace ids. It lasts until the message is handled.
type Trace struct {
	// Root may be of any kind: a load generator's is a Client, and a job's is Internal.
	Root *Span
	// Probability is the chance that the sampler kept this trace. It is 0 if no span says.
	Probability float64
	// Partial means that Root has a parent that was not recorded. That is so for a piece
	// of a broken trace, and for every trace of a system whose callers export elsewhere.
	Partial bool
}

// A Span is a stretch of time in one service.
type Span struct {
	// Service is never empty.
	Service string
	// Replica tells the service's instances apart, by a number from 1. It is 0 if the span does not say.
	Replica int
	Kind    Kind
	// Name is a route's pattern, such as "GET /users/{id}", an RPC's method, a database's
	// operation, a message's topic, or else the span's own name. It is never empty.
	Name string
	// Method is the HTTP method or the database's operation, in upper case. It may be empty.
	Method string
	// Peer is whom a Client span calls: the service of its children if it has any, and else
	// what its attributes name. It is never empty there. For a Producer or a Consumer it is the broker, if known.
	Peer string
	// Database means that the peer is a database or a cache.
	Database bool

	// Start and End are times since the Unix epoch, corrected for clock skew. End is never before Start.
	Start, End time.Duration
	Status     Status
	// Code is the HTTP status, or 0.
	Code int
	// Resends is how many attempts came before this one, if the span says.
	Resends int
	// Inferred means that the span was not recorded. It stands in for one that must have
	// been there, and lasts as long as its children.
	Inferred bool

	Children []*Span
}

// Duration returns how long the span lasted.
func (s *Span) Duration() time.Duration { return s.End - s.Start }

// Walk calls visit for s and every span below it, parents first.
func (s *Span) Walk(visit func(*Span)) {
	visit(s)
	for _, child := range s.Children {
		child.Walk(visit)
	}
}

// A Kind is a span's part in a call.
type Kind uint8

// The kinds are OpenTelemetry's.
const (
	Internal Kind = iota // a part of its parent's work
	Server               // a request, from its arrival to its reply
	Client               // a call, as its caller saw it
	Producer             // the sending of a message
	Consumer             // the handling of a message
)

func (k Kind) String() string {
	return [...]string{"internal", "server", "client", "producer", "consumer"}[k]
}

// A Status is how a span ended.
type Status uint8

// A reply that blames the request, such as a 404, is OK: the service did its job. A 429 is Failed.
const (
	OK       Status = iota
	Failed          // with an error other than the two below
	TimedOut        // its time ran out
	Canceled        // its caller no longer wanted it
)

func (s Status) String() string {
	return [...]string{"ok", "failed", "timed out", "canceled"}[s]
}
