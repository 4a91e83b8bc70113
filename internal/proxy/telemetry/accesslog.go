package telemetry

import (
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/config/policyfile"
)

const (
	// accessRoom is how many bytes of the access log may wait for its reader.
	accessRoom = 8 << 20
	// accessLinger lets many requests share the cost of a write.
	accessLinger = 50 * time.Millisecond
)

// An AccessLog has a line for each request, and never waits for its reader. The zero value is off.
type AccessLog struct {
	settings atomic.Pointer[accessSettings]
	dropped  atomic.Int64
}

type accessSettings struct {
	policyfile.AccessLog
	queue *queue
}

// Prepare opens what c names, and returns what puts c, which is resolved, in force.
// The logger hears of a file that cannot be written.
func (l *AccessLog) Prepare(c policyfile.AccessLog, logger *slog.Logger) (commit func(), err error) {
	old, next := l.settings.Load(), &accessSettings{AccessLog: c}
	switch {
	case c.To == "":
		next = nil
	case old != nil && old.To == c.To:
		next.queue = old.queue
		return func() { l.settings.Store(next) }, nil
	default:
		to, err := openDestination(c.To, logger)
		if err != nil {
			return nil, err
		}
		format := func(w io.Writer) slog.Handler { return slog.NewJSONHandler(w, nil) }
		next.queue = &queue{to: to, format: format, room: accessRoom, batch: batchFor(to), linger: accessLinger, dropped: &l.dropped}
	}
	return func() {
		l.settings.Store(next)
		time.AfterFunc(flushPatience, old.close) // A request that ends just now may still write to it.
	}, nil
}

func openDestination(name string, logger *slog.Logger) (io.Writer, error) {
	switch name {
	case policyfile.Stdout:
		return os.Stdout, nil
	case policyfile.Stderr:
		return os.Stderr, nil
	}
	return openLogFile(name, logger)
}

func batchFor(to io.Writer) int {
	file, _ := to.(*os.File)
	if f, ok := to.(*logFile); ok {
		file = f.file.Load()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return fileBatch
	}
	return pipeBatch
}

// Close gives the reader a moment to take the last lines, and turns the log off.
func (l *AccessLog) Close() { l.settings.Swap(nil).close() }

func (s *accessSettings) close() {
	if s == nil {
		return
	}
	s.queue.Flush()
	if file, ok := s.queue.to.(*logFile); ok {
		file.close()
	}
}

// Dropped returns how many lines have been lost.
func (l *AccessLog) Dropped() int64 { return l.dropped.Load() }

func (l *AccessLog) on() bool { return l.settings.Load() != nil }

func (l *AccessLog) add(q *Request) {
	s := l.settings.Load()
	troubled := q.Err != nil || q.DryRun != nil || q.Fallback != "" || q.Meaning() >= http.StatusInternalServerError || q.Meaning() == http.StatusTooManyRequests
	if s != nil && (troubled || s.Sample == 1 || rand.Float64() < s.Sample) {
		_, _ = s.queue.Write(make(line, 0, 1024).request(q)) // It never fails.
	}
}
