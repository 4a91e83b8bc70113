package spans

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
)

// runLength is how many records a sorter holds in memory, which take 20 MB.
const runLength = 1 << 18

// A sorter is an external merge sort: it keeps sorted runs of records in a temporary file.
type sorter struct {
	runLength int
	held      []record
	file      *temporary // nil until a run is full
	runs      int
}

func (s *sorter) add(r *record) error {
	if len(s.held) == s.runLength {
		if err := s.spill(); err != nil {
			return noRoom(err)
		}
	}
	s.held = append(s.held, *r)
	return nil
}

func (s *sorter) sortHeld() {
	slices.SortFunc(s.held, func(a, b record) int { return a.compare(&b) })
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = newTemporary(); err != nil {
			return err
		}
	}
	s.sortHeld()
	to := bufio.NewWriterSize(io.NewOffsetWriter(s.file, int64(s.runs)*s.runSize()), 1<<16)
	encoded := make([]byte, 0, recordSize)
	for i := range s.held {
		_, _ = to.Write(s.held[i].append(encoded)) // Flush returns its error.
	}
	if err := to.Flush(); err != nil {
		return err
	}
	s.held, s.runs = s.held[:0], s.runs+1
	return nil
}

func (s *sorter) runSize() int64 { return int64(s.runLength) * recordSize }

// A cursor is a place in a run.
type cursor struct {
	record
	left int
	file *bufio.Reader // nil for the run in memory
}

// each visits all records in order, until visit returns an error.
func (s *sorter) each(ctx context.Context, visit func(*record) error) error {
	s.sortHeld()
	var cursors []*cursor // with the least record last
	advance := func(c *cursor) error {
		switch {
		case c.left == 0:
			return nil
		case c.file == nil:
			c.record = s.held[len(s.held)-c.left]
		default:
			encoded, err := c.file.Peek(recordSize)
			if err != nil {
				return fmt.Errorf("reading the temporary file of spans: %w", err)
			}
			c.record = recordOf(encoded)
			_, _ = c.file.Discard(recordSize) // Peek has buffered them.
		}
		c.left--
		place, _ := slices.BinarySearchFunc(cursors, c, func(a, b *cursor) int { return b.compare(&a.record) })
		cursors = slices.Insert(cursors, place, c)
		return nil
	}
	err := advance(&cursor{left: len(s.held)})
	for run := 0; run < s.runs && err == nil; run++ {
		section := io.NewSectionReader(s.file, int64(run)*s.runSize(), s.runSize())
		err = advance(&cursor{left: s.runLength, file: bufio.NewReaderSize(section, 1<<15)})
	}
	for visited := 0; len(cursors) > 0 && err == nil; visited++ {
		if visited%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		least := cursors[len(cursors)-1]
		cursors = cursors[:len(cursors)-1]
		if err = visit(&least.record); err == nil {
			err = advance(least)
		}
	}
	return err
}

// eachTrace visits the records of one trace at a time, up to most of them. The slice is used again.
func (s *sorter) eachTrace(ctx context.Context, most int, visit func(records []record, omitted int) error) error {
	var records []record
	omitted := 0
	err := s.each(ctx, func(r *record) (err error) {
		if len(records) > 0 && records[0].trace != r.trace {
			err = visit(records, omitted)
			records, omitted = records[:0], 0
		}
		if len(records) < most {
			records = append(records, *r)
		} else {
			omitted++
		}
		return err
	})
	if err != nil || len(records) == 0 {
		return err
	}
	return visit(records, omitted)
}

// close empties the sorter.
func (s *sorter) close() error {
	err := s.file.close()
	*s = sorter{runLength: s.runLength}
	return err
}
