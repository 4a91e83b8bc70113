package httpsend

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
)

// heedContext makes an HTTP/2 response that has overtaken its request's body end with the request's
// context. net/http does not look at that while it waits for more of the body, or for room to send it.
func (s *Send) heedContext(req *http.Request, resp *http.Response) {
	if resp.ProtoMajor != 2 || req.Body == nil || req.Body == http.NoBody || s.uploaded.Load() || resp.Body == nil || resp.Body == http.NoBody {
		return
	}
	// A second Close would give the connection's window back twice.
	b := &duplexBody{source: resp.Body, ctx: req.Context(), close: sync.OnceValue(resp.Body.Close)}
	b.stop = context.AfterFunc(b.ctx, func() { _ = b.close() }) // Read reports the cause.
	resp.Body = b
}

// A duplexBody is a response's body that comes while the request's is still being sent.
type duplexBody struct {
	source io.Reader
	ctx    context.Context
	close  func() error
	stop   func() bool
}

func (b *duplexBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() != nil {
		err = context.Cause(b.ctx)
	}
	return n, err
}

func (b *duplexBody) Close() error {
	b.stop()
	return b.close()
}
