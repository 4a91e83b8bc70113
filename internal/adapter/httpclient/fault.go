package httpclient

import (
	"net/http"

	"github.com/seawall-go/seawall/internal/adapter/httpsend"
	"github.com/seawall-go/seawall/internal/call/fault"
)

// sendUnder sends req under an injected fault, whose failure looks like a broken connection.
func (s *sending) sendUnder(f *fault.Fault, req *http.Request) (resp *http.Response, err error) {
	sent := false
	s.limits.Listen()
	injected := f.Run(s.work, func() {
		sent = true
		resp, err = s.call.sender.Send(&s.wire, req) //nolint:bodyclose // The caller does, unless the reply is lost.
		if err == nil && f.LoseReply && resp.Body != nil {
			resp.Body.Close()
		}
	})
	if s.injected = injected != nil; !s.injected {
		return resp, err
	}
	if !sent && req.Body != nil {
		req.Body.Close()
	}
	return nil, &httpsend.Failure{Kind: httpsend.Lost, Err: injected}
}
