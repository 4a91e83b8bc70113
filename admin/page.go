package admin

import (
	"embed"
	"net/http"
	"strings"
)

//go:embed page
var page embed.FS

// pagePolicy lets the page reach its own listener alone, and no other page frame it.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"

// pageFile serves a part of the live page. These hold no data, so they need no token: the page asks for that.
func pageFile(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, page, "page/"+name)
	}
}

// index lists the routes, or shows a browser the live page.
func index(routes string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Vary", "Accept"); strings.Contains(r.Header.Get("Accept"), "text/html") {
			pageFile("status.html")(w, r)
		} else {
			say(w, http.StatusOK, routes)
		}
	}
}
