package seawall

import (
	"context"
	"log/slog"
	"strings"
)

// Log returns an observer that writes events to logger, or to the default logger
// if that is nil. Changes of state are warnings, with their cause and counts. Events of single
// calls are at the debug level, so that an outage does not flood the log.
//
// The line is written before the call that caused it goes on, as with any use of a
// logger. Where the log's reader may stall, give it a handler that does not wait.
func Log(logger *slog.Logger) Observer {
	return func(ctx context.Context, e Event) {
		to, level := logger, slog.LevelDebug
		if to == nil {
			to = slog.Default()
		}
		if e.Kind == StateChanged {
			level = slog.LevelWarn
		}
		if to.Enabled(ctx, level) {
			to.LogAttrs(ctx, level, "seawall: "+string(e.Kind), e.attrs()...)
		}
	}
}

// attrs lists the fields that are set.
func (e Event) attrs() []slog.Attr {
	var attrs []slog.Attr
	add := func(set bool, attr slog.Attr) {
		if set {
			attrs = append(attrs, attr)
		}
	}
	add(e.Policy != "", slog.String("policy", e.Policy))
	add(!strings.HasSuffix(e.Policy, e.Host), slog.String("host", e.Host))
	add(e.Route != "", slog.String("route", e.Route))
	add(e.Pattern != "", slog.String("pattern", e.Pattern))
	add(e.State != "", slog.String("state", e.State))
	add(e.Attempt != 0, slog.Int("attempt", e.Attempt))
	add(e.Outcome != "", slog.String("outcome", string(e.Outcome)))
	add(e.Duration != 0, slog.Duration("duration", e.Duration))
	add(e.Err != nil, slog.Any("error", e.Err))
	if c := e.Counts; c != nil {
		refused := c.Refused.Open + c.Refused.RateLimited + c.Refused.Full + c.Refused.Overloaded
		attrs = append(attrs, slog.Int64("succeeded", c.Succeeded), slog.Int64("failed", c.Failed), slog.Int64("refused", refused), slog.Int64("timed_out", c.TimedOut))
	}
	add(e.Stream, slog.Bool("stream", true))
	add(e.DryRun, slog.Bool("dry_run", true))
	return attrs
}
