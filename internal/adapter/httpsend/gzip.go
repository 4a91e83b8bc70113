package httpsend

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"

	"github.com/seawall-go/seawall/internal/adapter/header"
)

// askForGzip adds Accept-Encoding where an [http.Transport] would, and reports whether it has.
func askForGzip(req *http.Request) bool {
	if req.Method == http.MethodHead || header.First(req.Header, "Accept-Encoding") != "" || header.First(req.Header, "Range") != "" {
		return false
	}
	req.Header["Accept-Encoding"] = []string{"gzip"}
	return true
}

// unzip undoes the compression that askForGzip has asked for.
func unzip(resp *http.Response) {
	if strings.EqualFold(header.First(resp.Header, "Content-Encoding"), "gzip") {
		delete(resp.Header, "Content-Encoding")
		delete(resp.Header, "Content-Length")
		resp.Body, resp.ContentLength, resp.Uncompressed = &zipped{ReadCloser: resp.Body}, -1, true
	}
}

// A zipped reads nothing until it is read itself.
type zipped struct {
	io.ReadCloser
	plain *gzip.Reader
	err   error
}

func (z *zipped) Read(p []byte) (int, error) {
	if z.plain == nil && z.err == nil {
		z.plain, z.err = gzip.NewReader(z.ReadCloser)
	}
	if z.err != nil {
		return 0, z.err
	}
	return z.plain.Read(p)
}
