package spans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/dustin/go-humanize"
)

// A Recording is the spans of any number of exports. The zero value is empty and ready.
// Read everything first, then range over Traces, and Close it at the end. It is not safe for
// concurrent use. Its memory is bounded: most of a large one waits in temporary files.
type Recording struct {
	// Progress, if set, is told now and then the share of all reading and tidying that is done.
	Progress func(done float64, caption string)

	catalog *catalog
	links   map[uint64]uint64 // from a consumer's trace to its producer's
	notes   notes
	count   int
	read    sorter // by trace
	tidy    sorter // by start

	bytesRead, bytesInAll int64 // The second is 0 if it is not known.
	tidied                bool
	tidyErr               error
}

// readingShare is how much of all the work is reading.
const readingShare = 0.8

var errTidied = errors.New("the recording is complete, and takes no more spans")

func (r *Recording) init() {
	if r.catalog == nil {
		r.catalog, r.links = newCatalog(), map[uint64]uint64{}
		r.read.runLength = cmp.Or(r.read.runLength, runLength)
		r.tidy.runLength = r.read.runLength
	}
}

func (r *Recording) add(e *entry) error {
	switch {
	case r.tidied:
		return errTidied
	case r.count == mostSpans:
		return fmt.Errorf("there are more than %s spans; export a shorter time", humanize.Comma(mostSpans))
	case e.trace == 0 || e.id == 0:
		r.notes.add(noID)
		return nil
	case e.start < 0 || e.end < 0:
		r.notes.add(noTime)
		return nil
	case e.end < e.start:
		r.notes.add(backwards)
		e.end = e.start
	}
	r.init()
	if e.origin.service == "" {
		r.notes.add(noService)
		e.origin.service = unknownService
	}
	if e.flags.has(linked) && e.linkedTrace != e.trace {
		if len(r.links) < mostLinks {
			r.links[e.trace] = e.linkedTrace
		} else {
			r.notes.add(tooManyLinks)
		}
	}
	if err := r.catalog.enter(e, &r.notes); err != nil {
		return err
	}
	r.count++
	return r.read.add(&e.record)
}

func (r *Recording) showReading() {
	if r.Progress == nil {
		return
	}
	done := float64(r.count) / float64(r.count+1_000_000) // With no end in sight, it still moves.
	if r.bytesInAll > 0 {
		done = min(float64(r.bytesRead)/float64(r.bytesInAll), 1)
	}
	r.Progress(readingShare*done, "Read "+humanize.Comma(int64(r.count))+" spans")
}

// Spans returns how many spans have been read.
func (r *Recording) Spans() int { return r.count }

// Traces yields the traces in the order of their starts. It may be ranged over
// again, and each pass makes new trees, which the caller may keep or change.
// An error is the last thing that it yields.
func (r *Recording) Traces(ctx context.Context) iter.Seq2[*Trace, error] {
	return func(yield func(*Trace, error) bool) {
		if !r.tidied {
			r.init()
			r.tidied, r.tidyErr = true, r.tidyAll(ctx)
		}
		err, stopped := r.tidyErr, errors.New("stopped")
		if err == nil {
			err = r.tidy.eachTrace(ctx, math.MaxInt, func(records []record, _ int) error {
				if !yield(r.catalog.trace(records), nil) {
					return stopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, stopped) {
			yield(nil, err)
		}
	}
}

// tidyAll looks at all traces twice: once for what only many of them show, and once to tidy each.
func (r *Recording) tidyAll(ctx context.Context) error {
	if err := r.followLinks(ctx); err != nil {
		return err
	}
	seen := 0
	pass := func(visit func(records []record, omitted int) error) error {
		return r.read.eachTrace(ctx, mostTraceSpans, func(records []record, omitted int) error {
			const stride = 1 << 14
			before := seen
			if seen += len(records) + omitted; r.Progress != nil && seen/stride > before/stride {
				r.Progress(readingShare+(1-readingShare)*float64(seen)/float64(2*r.count), "Putting traces together")
			}
			return visit(records, omitted)
		})
	}
	t := newTidier(r.catalog, &r.notes)
	if err := pass(func(records []record, _ int) error { t.survey(records); return nil }); err != nil {
		return err
	}
	t.conclude()
	err := pass(func(records []record, omitted int) error {
		r.notes[tooLong] += omitted
		return t.tidy(records, &r.tidy)
	})
	return cmp.Or(err, r.read.close())
}

// followLinks gives the spans of each consumer the trace of its message's producer.
func (r *Recording) followLinks(ctx context.Context) error {
	if len(r.links) == 0 {
		return nil
	}
	const mostHops = 32 // A job that always queues its successor is a chain with no end.
	moved := sorter{runLength: r.read.runLength}
	err := r.read.each(ctx, func(span *record) error {
		copied := *span
		for range mostHops {
			next, found := r.links[copied.trace]
			if !found {
				break
			}
			copied.trace = next
		}
		return moved.add(&copied)
	})
	err = cmp.Or(err, r.read.close())
	r.read, r.links = moved, nil
	return err
}

// trace makes the tree of a tidy trace's records.
func (c *catalog) trace(records []record) *Trace {
	all, children, next := make([]Span, len(records)), make([]*Span, len(records)-1), 0
	var build func() *Span
	build = func() *Span {
		r, s := &records[next], &all[next]
		next++
		p := c.processes[r.process]
		*s = Span{
			Service: c.texts[p.service], Replica: p.replica, Kind: r.kind, Name: c.texts[r.name], Method: c.texts[r.method],
			Peer: c.texts[r.peer], Database: r.flags.has(database), Start: r.start, End: r.end,
			Status: r.status, Code: int(r.code), Resends: int(r.resends), Inferred: r.flags.has(inferred),
		}
		if n := r.parent; n > 0 {
			s.Children, children = children[:n:n], children[n:]
		}
		for i := range s.Children {
			s.Children[i] = build()
		}
		return s
	}
	return &Trace{Root: build(), Probability: records[0].probability, Partial: records[0].flags.has(partial)}
}

// Notes says in sentences what was untidy, and what was done about it. It is complete once Traces has yielded.
func (r *Recording) Notes() []string { return r.notes.sentences() }

// Close releases the recording's memory and temporary files.
func (r *Recording) Close() error {
	r.tidied = true
	return errors.Join(r.read.close(), r.tidy.close())
}
