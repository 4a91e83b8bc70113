package proxy

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// recordingTime is how long the requests that the drain has cut off have to leave their records.
const recordingTime = 3 * time.Second

// stop ends the serving. Its error is that of [policy.Set.Flush].
func (p *Proxy) stop() error {
	config := p.shutdown.Load()
	p.ready.Store(false)
	for _, l := range p.current() {
		l.leaving.Store(true)
	}
	p.logger.Info("stopping", "delay", config.Delay, "drain", config.Drain)
	time.Sleep(config.Delay)

	ctx, cancel := context.WithTimeout(context.Background(), config.Drain)
	defer cancel()
	if !p.drain(ctx) {
		ctx, cancel = context.WithTimeout(context.Background(), recordingTime)
		defer cancel()
		for _, l := range p.current() {
			l.close()
		}
		for _, l := range p.current() {
			l.awaitRequests(ctx)
		}
	}
	p.run.retiring.Wait()
	return p.flush(ctx)
}

// drain closes the listeners, and reports whether all requests have ended before ctx.
func (p *Proxy) drain(ctx context.Context) bool {
	var unfinished atomic.Bool
	// The requests that are draining may still need to make calls.
	for _, outgoing := range []bool{false, true} {
		var draining sync.WaitGroup
		for _, l := range p.current() {
			if l.outgoing() != outgoing {
				continue
			}
			draining.Go(func() {
				if !p.drainOne(ctx, l) {
					unfinished.Store(true)
				}
			})
		}
		draining.Wait()
	}
	return !unfinished.Load()
}

func (p *Proxy) drainOne(ctx context.Context, l *listener) bool {
	left := l.drain(ctx)
	if left > 0 {
		p.logger.Warn("cutting off what has not drained", "address", l.address(), "requests", left)
	}
	return left == 0
}

func (p *Proxy) flush(ctx context.Context) error {
	if p.set == nil { // It has no store.
		return nil
	}
	defer time.AfterFunc(tickPeriod, func() { p.logger.Warn("waiting for the store to take the results of keyed requests") }).Stop()
	err := p.set.Flush(ctx)
	if err != nil {
		p.logger.Error("results were not recorded: their requests may run again", "error", err)
	}
	return err
}

// drain waits for the requests under way until ctx ends, and returns how many are left.
func (s *server) drain(ctx context.Context) int64 {
	_ = s.socket.Close()
	poll(ctx, s.socket.expectsRequest)
	var goingAway sync.WaitGroup
	goingAway.Go(func() { _ = s.http2.Shutdown(ctx) }) // What is left says more.
	poll(ctx, s.socket.dismissIdle)
	goingAway.Wait()
	s.awaitRequests(ctx)
	return s.requests.Load()
}

func (s *server) awaitRequests(ctx context.Context) {
	poll(ctx, func() bool { return s.requests.Load() > 0 })
}

// poll waits while pending reports true, until ctx ends.
func poll(ctx context.Context, pending func() bool) {
	for pending() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// A closingWriter is a ResponseWriter that asks its client to leave once the server is
// stopping. On HTTP/2 net/http turns the header into a GOAWAY. Turning keep-alives
// off would instead close idle connections, under the requests on their way to them.
type closingWriter struct {
	http.ResponseWriter
	leaving *atomic.Bool
	begun   bool
}

// Unwrap serves [http.ResponseController].
func (f *closingWriter) Unwrap() http.ResponseWriter { return f.ResponseWriter }

// WriteHeader implements [http.ResponseWriter].
func (f *closingWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		f.begin()
	}
	f.ResponseWriter.WriteHeader(status)
}

// Write implements [http.ResponseWriter].
func (f *closingWriter) Write(p []byte) (int, error) {
	f.begin()
	return f.ResponseWriter.Write(p)
}

// begin comes as late as it can, since a 1xx response and a keyed request each clear the headers.
func (f *closingWriter) begin() {
	if !f.begun && f.leaving.Load() {
		f.Header().Set("Connection", "close")
	}
	f.begun = true
}
