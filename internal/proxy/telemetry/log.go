package telemetry

import (
	"io"
	"log/slog"
	"sync/atomic"
)

// logRoom is how many bytes of the log may wait for its reader.
const logRoom = 1 << 20

// A Log is the handler of the proxy's own log. It never waits for its reader.
type Log struct {
	slog.Handler
	*queue
}

// NewLog returns a log that writes to a writer, in the format of the handlers that format makes.
func NewLog(to io.Writer, format func(io.Writer) slog.Handler) *Log {
	q := &queue{to: to, format: format, room: logRoom, batch: pipeBatch, dropped: new(atomic.Int64)}
	return &Log{format(q), q}
}

// DroppedBy returns how many lines a logger has dropped, which only a [Log] does.
func DroppedBy(logger *slog.Logger) int64 {
	if l, ok := logger.Handler().(*Log); ok {
		return l.dropped.Load()
	}
	return 0
}
