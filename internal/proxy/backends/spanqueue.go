package backends

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// quietAfterFailure is the least time between two lines about spans that were lost.
const quietAfterFailure = time.Minute

var errQueueFull = errors.New("spans come faster than the collector takes them; sample fewer, or raise OTEL_BSP_MAX_QUEUE_SIZE")

// A spanQueue is the SDK's batch processor, with a count of the spans that are lost. The SDK
// tells nobody what it drops, so it is never given more than it has room for.
type spanQueue struct {
	sdk.SpanProcessor
	room   int64
	logger *slog.Logger

	waiting, sending, dropped atomic.Int64

	mu     sync.Mutex
	warned time.Time
	told   int64 // of those dropped
	cause  error // of the latest export that failed since then
}

func newSpanQueue(to sdk.SpanExporter, logger *slog.Logger) *spanQueue {
	room := positive("OTEL_BSP_MAX_QUEUE_SIZE", sdk.DefaultMaxQueueSize, logger)
	batch := positive("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", sdk.DefaultMaxExportBatchSize, logger)
	delay := positive("OTEL_BSP_SCHEDULE_DELAY", sdk.DefaultScheduleDelay, logger) // With none, the SDK would keep a core busy.
	q := &spanQueue{room: int64(room), logger: logger}
	q.SpanProcessor = sdk.NewBatchSpanProcessor(countedExporter{to, q},
		sdk.WithMaxQueueSize(room), sdk.WithMaxExportBatchSize(min(batch, room)), sdk.WithBatchTimeout(time.Duration(delay)*time.Millisecond))
	return q
}

// OnEnd implements [sdk.SpanProcessor].
func (q *spanQueue) OnEnd(span sdk.ReadOnlySpan) {
	if !span.SpanContext().IsSampled() {
		return
	}
	if q.waiting.Add(1) > q.room {
		q.waiting.Add(-1)
		q.dropped.Add(1)
		return
	}
	q.SpanProcessor.OnEnd(span)
}

// Shutdown implements [sdk.SpanProcessor].
func (q *spanQueue) Shutdown(ctx context.Context) error {
	err := q.SpanProcessor.Shutdown(ctx)
	q.lose(q.waiting.Load()+q.sending.Load(), err, 0)
	return err
}

// lose counts n spans that err has cost, and logs all the losses since its last line if that is older than quiet.
func (q *spanQueue) lose(n int64, err error, quiet time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if n > 0 {
		q.cause = err
	}
	if all := q.dropped.Add(n); all > q.told && time.Since(q.warned) >= quiet {
		if q.cause == nil {
			q.cause = errQueueFull
		}
		q.logger.Warn("spans were not taken", "spans", all-q.told, "error", q.cause)
		q.warned, q.told, q.cause = time.Now(), all, nil
	}
}

type countedExporter struct {
	sdk.SpanExporter
	queue *spanQueue
}

// partialSuccess is the text of an error whose type the SDK does not export.
var partialSuccess = regexp.MustCompile(`(?s)OTLP partial success: .* \((\d+) spans rejected\)$`)

// ExportSpans implements [sdk.SpanExporter]. It reports its own failures, once for many.
func (e countedExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	q, n := e.queue, int64(len(spans))
	q.waiting.Add(-n)
	q.sending.Store(n)
	err := e.SpanExporter.ExportSpans(ctx, spans)
	q.sending.Store(0)
	if err == nil {
		n = 0
	} else if m := partialSuccess.FindStringSubmatch(err.Error()); m != nil {
		rejected, _ := strconv.ParseInt(m[1], 10, 64) // One that is too large comes as the largest.
		n = min(n, rejected)
	}
	q.lose(n, err, quietAfterFailure)
	return nil
}
