package httpsend

import (
	"bytes"
	"net/http"
	"net/url"
	"testing"

	"pgregory.net/rapid"
)

func TestARequestWithNoBodyIsWrittenAsNetHTTPWritesIt(t *testing.T) {
	written := 0
	rapid.Check(t, func(t *rapid.T) {
		usually := func(label, usual string, others ...string) string {
			return rapid.OneOf(rapid.Just(usual), rapid.Just(usual), rapid.SampledFrom(others)).Draw(t, label)
		}
		names := rapid.SampledFrom([]string{"Accept", "B", "a", "Host", "User-Agent", "user-agent", "Content-Length", "Transfer-Encoding", "Trailer", "Connection"})
		values := rapid.SliceOfN(rapid.SampledFrom([]string{"", " ", "x", " y\t", "é", "close"}), 0, 2)
		for range 20 {
			req := &http.Request{
				Method: rapid.SampledFrom([]string{"", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "get"}).Draw(t, "method"),
				Host:   usually("host", "", "a.test", "bücher.test", "a b", "[::1%lo]:80"),
				URL: &url.URL{
					Scheme: "http", Host: "b.test:80", Path: usually("path", "/a", "", "/a b/é", "*"),
					Opaque: usually("opaque", "", "/a|b", "//c/d"), RawQuery: usually("query", "", "a=b", "a\tb", "a\r\nb"),
				},
				Header:        rapid.MapOf(names, values).Draw(t, "headers"),
				Body:          http.NoBody,
				Close:         usually("close", "", "yes") != "",
				ContentLength: int64(len(usually("length", "", "x"))),
			}
			if usually("body", "", "nil") != "" {
				req.Body = nil
			}
			if usually("trailer", "", "yes") != "" {
				req.Trailer = http.Header{"Sum": nil}
			}
			got := appendBodiless(nil, req)
			if got == nil {
				continue
			}
			written++
			var want bytes.Buffer
			if err := req.Write(&want); err != nil || !bytes.Equal(got, want.Bytes()) {
				t.Fatalf("got %q, want %q, %v", got, &want, err)
			}
		}
	})
	if written == 0 {
		t.Error("every request was left to net/http")
	}
}
