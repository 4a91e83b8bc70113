package learn

import (
	"cmp"
	"slices"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
)

// A collector turns one trace into visits.
type collector struct {
	*system
	visits int
	// novel means that the trace has a route which has hardly been seen.
	novel bool
}

// add counts a trace, and offers it to the sample. Its weight is the requests that it stands for.
func (sys *system) add(t *spans.Trace, weight float64) {
	c := collector{system: sys}
	var root *visit
	switch span := t.Root; {
	case span.Kind == spans.Client && len(span.Children) == 1 && t.Partial && sys.serves(span.Service):
		// It is a call of a request whose span was lost.
		root = c.serve(sys.service(span.Children[0].Service), span.Children[0])
		root.seenBy(span)
	case span.Kind == spans.Client || span.Kind == spans.Producer:
		// A bare call, such as a load generator's, is all that its service does for a request.
		job := *span
		if len(span.Children) == 1 {
			job.Name, job.Method = span.Children[0].Name, span.Children[0].Method
		}
		job.Kind, job.Children = spans.Internal, []*spans.Span{span}
		root = c.serve(sys.service(span.Service), &job)
	default:
		root = c.serve(sys.service(span.Service), span)
	}
	if t.Partial {
		root.route.partial += weight
	} else {
		root.route.whole += weight
	}
	sys.arrivals.add(t.Root.Start, weight)
	sys.sample.add(keptTrace{root, weight, t.Partial}, c.visits, c.novel)
}

func (c *collector) visit(s *service, span *spans.Span) *visit {
	r := s.route(span.Name, span.Method)
	r.seen, r.database = r.seen+1, span.Database
	c.visits++
	c.novel = c.novel || r.seen <= fewVisits
	return &visit{
		route: r, sent: span.Start, start: span.Start, end: span.End, answered: span.End,
		outcome: span.Status, failed: span.Status == spans.Failed || span.Status == spans.TimedOut,
	}
}

// serve returns the visit of a span that belongs to the service itself.
func (c *collector) serve(s *service, span *spans.Span) *visit {
	v := c.visit(s, span)
	v.hasServer, v.replica, v.inferred, v.unsure = true, span.Replica, span.Inferred, span.Inferred
	v.route.served = v.route.served || span.Kind != spans.Internal && !span.Inferred
	if p := s.presence[span.Replica]; p != nil {
		p.last, p.visits = max(p.last, span.Start), p.visits+1
	} else if span.Replica > 0 && len(s.presence) < mostReplicas {
		s.presence[span.Replica] = &presence{span.Start, span.Start, 1}
	}
	if s.name != otherServices {
		c.calls(v, span)
		sortBy(v.calls, func(call *visit) time.Duration { return call.sent })
	}
	return v
}

// calls adds to v the calls that are made below span.
func (c *collector) calls(v *visit, span *spans.Span) {
	callee := func(name string) *service { return c.link(v.route.service, name).to }
	add := func(call *visit) *visit {
		call.caller, v.calls = v, append(v.calls, call)
		return call
	}
	for _, child := range span.Children {
		switch {
		case child.Kind == spans.Client && len(child.Children) == 0:
			add(c.visit(callee(child.Peer), child)).seenBy(child)
		case child.Kind == spans.Client && len(child.Children) == 1:
			add(c.serve(callee(child.Children[0].Service), child.Children[0])).seenBy(child)
		case child.Kind == spans.Consumer:
			message := add(c.serve(callee(child.Service), child))
			if message.async = true; span.Kind == spans.Producer {
				message.sent, message.hasClient = span.Start, true
			}
		case child.Kind == spans.Producer && !slices.ContainsFunc(child.Children, func(s *spans.Span) bool { return s.Kind == spans.Consumer }):
			add(c.visit(callee(cmp.Or(child.Peer, "broker")), child)).async = true
			c.calls(v, child)
		case child.Kind == spans.Server && (child.Service != span.Service || span.Kind == spans.Client):
			add(c.serve(callee(child.Service), child))
		default:
			c.calls(v, child)
		}
	}
}

// seenBy adds the caller's view of v.
func (v *visit) seenBy(client *spans.Span) {
	v.sent, v.answered, v.hasClient = client.Start, client.End, !client.Inferred
	if client.Status != spans.OK {
		v.outcome = client.Status
	}
}

// serves reports whether the service of that name has been seen to take requests.
func (sys *system) serves(name string) bool {
	s := sys.byName[name]
	return s != nil && slices.ContainsFunc(s.routes, func(r *route) bool { return r.served })
}
