package telemetry

import (
	"bytes"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pipeBatch is the most that a pipe takes in one piece, so that the lines of another writer fall between ours.
	pipeBatch = 4096
	// fileBatch is for a regular file, which takes any write in one piece.
	fileBatch = 64 << 10
	// flushPatience is how long the last lines may hold up the end of the process.
	flushPatience = time.Second
)

// A queue is a writer of lines that never waits for its reader. Lines that find it full, or
// that cannot be written, are dropped and counted, and a line in their place says how many they were.
type queue struct {
	to      io.Writer
	format  func(io.Writer) slog.Handler // of that line
	room    int                          // bytes
	batch   int                          // bytes of one write, unless a line is longer
	linger  time.Duration                // for more lines, before a write
	dropped *atomic.Int64

	mu      sync.Mutex
	batches []*batch
	queued  int           // bytes, with those that are being written
	gap     int64         // lines dropped since the last that was queued
	idle    chan struct{} // closed when the writer ends; nil while there is none

	// Only the writer uses these.
	untold int64 // dropped lines that no line has reported
	torn   bool  // a write has failed within a line
}

// A batch is lines for one write.
type batch struct {
	gap  int64 // lines dropped just before it
	text []byte
}

var batches = sync.Pool{New: func() any { return &batch{text: make([]byte, 0, pipeBatch)} }}

// Write queues one line.
func (q *queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queued > 0 && q.queued+len(line) > q.room {
		q.gap++
		q.dropped.Add(1)
		return len(line), nil
	}
	if n := len(q.batches); n == 0 || q.gap > 0 || len(q.batches[n-1].text)+len(line) > q.batch {
		q.beginBatch()
	}
	last := q.batches[len(q.batches)-1]
	last.text = append(last.text, line...)
	q.queued += len(line)
	if q.idle == nil {
		q.idle = make(chan struct{})
		time.AfterFunc(q.linger, q.writeQueued)
	}
	return len(line), nil
}

func (q *queue) beginBatch() {
	b := batches.Get().(*batch)
	b.gap, b.text = q.gap, b.text[:0]
	q.batches, q.gap = append(q.batches, b), 0
}

// writeQueued writes what has gathered, and leaves what comes meanwhile to its next run.
func (q *queue) writeQueued() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.gap > 0 {
		q.beginBatch()
	}
	taken := q.batches
	q.batches = nil
	for i, b := range taken {
		q.mu.Unlock()
		q.writeBatch(b)
		q.mu.Lock()
		q.queued -= len(b.text)
		taken[i] = nil
		batches.Put(b)
	}
	if len(q.batches) > 0 || q.gap > 0 {
		time.AfterFunc(q.linger, q.writeQueued)
		return
	}
	close(q.idle)
	q.idle = nil
}

func (q *queue) writeBatch(b *batch) {
	if q.untold += b.gap; q.untold > 0 {
		var notice bytes.Buffer
		slog.New(q.format(&notice)).Warn("log lines were dropped", "lines", q.untold)
		if q.write(notice.Bytes()) == 0 {
			q.untold = 0
		}
	}
	if len(b.text) > 0 {
		lost := q.write(b.text)
		q.untold += lost
		q.dropped.Add(lost)
	}
}

// write returns how many lines it has lost.
func (q *queue) write(lines []byte) (lost int64) {
	newline := []byte{'\n'}
	if q.torn {
		_, err := q.to.Write(newline)
		q.torn = err != nil
	}
	var n int
	if !q.torn {
		n, _ = q.to.Write(lines) // The count says what is lost.
		q.torn = 0 < n && n < len(lines) && lines[n-1] != '\n'
	}
	return int64(bytes.Count(lines[n:], newline))
}

// Flush gives the reader a moment to take what is queued.
func (q *queue) Flush() {
	q.mu.Lock()
	idle := q.idle
	q.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(flushPatience):
		}
	}
}
