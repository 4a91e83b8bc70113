package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
)

const roles = "buffered or mirror"

// serveAs serves in a process of its own, as the proxies that it is compared with do.
func serveAs(role, address, to string) error {
	upstream, err := url.Parse(to)
	if err != nil {
		return err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			r.SetXForwarded()
		},
		Transport:  &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true},
		BufferPool: new(buffers),
		ErrorLog:   log.New(io.Discard, "", 0), // wrk ends by hanging up.
	}
	switch role {
	case "buffered":
		return http.ListenAndServe(address, proxy)
	case "mirror":
		return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The client checks the length.
			n, _ := io.Copy(io.Discard, r.Body)
			_, _ = io.CopyN(w, filler{}, n)
		}))
	}
	return fmt.Errorf("%q is not a role; choose %s", role, roles)
}

type buffers struct{ free sync.Pool }

func (b *buffers) Get() []byte {
	buffer, ok := b.free.Get().(*[1 << 15]byte)
	if !ok {
		buffer = new([1 << 15]byte)
	}
	return buffer[:]
}

func (b *buffers) Put(buffer []byte) { b.free.Put((*[1 << 15]byte)(buffer)) }
