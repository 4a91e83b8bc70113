// Package lab serves the simulator as pages: a chapter for each built-in scenario,
// and an editor for one's own.
//
// A page holds only text and controls. Its script posts each change, and gets back
// pieces of HTML that take the place of those with their ids.
package lab

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/cmd/seawall/internal/report"
	"github.com/seawall-go/seawall/internal/adapter/routing"
	"github.com/seawall-go/seawall/internal/container/lru"
)

//go:embed web
var web embed.FS

const (
	mostAtOnce = 4
	longestRun = 5 * time.Minute
	// longestWait for a turn lets the runs that were just cancelled give way.
	longestWait = 2 * time.Second
)

// A Lab is the handler of all the pages.
type Lab struct {
	mux       *http.ServeMux
	templates *template.Template
	chapters  []*chapter
	turns     *bulkhead.Bulkhead
	progress  progress

	mu         sync.Mutex
	remembered lru.Map[runKey, report.Column]
}

// frame is what surrounds every page.
type frame struct {
	Menu        []*chapter
	Here, Title string
}

// An action returns the name of a template, and its data.
type action func(*http.Request) (string, any, error)

// New returns a lab.
func New() (*Lab, error) {
	l := &Lab{mux: http.NewServeMux()}
	var errs [3]error
	l.chapters, errs[0] = readChapters()
	l.turns, errs[1] = bulkhead.New(bulkhead.Config{Limit: mostAtOnce, MaxWait: longestWait})
	l.templates, errs[2] = report.Templates().Funcs(template.FuncMap{"join": strings.Join}).ParseFS(web, "web/*.html")
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	l.mux.Handle("GET /{$}", l.serve(l.homePage))
	l.mux.Handle("/", l.serve(unknownPage))
	l.mux.Handle("GET /chapters/{name}", l.serve(l.chapterPage))
	l.mux.Handle("POST /chapters/{name}", l.serve(l.bounded(l.chapterView)))
	l.mux.HandleFunc("GET /chapters/{name}/seawall.yaml", l.chapterPolicy)
	l.mux.Handle("GET /editor", l.serve(l.editorPage))
	l.mux.Handle("POST /run", l.serve(l.bounded(l.runPasted)))
	l.mux.Handle("POST /drill", l.serve(l.bounded(l.drillPasted)))
	l.mux.Handle("GET /progress", l.serve(l.progress.show))
	files, _ := fs.Glob(web, "web/static/*") // The pattern is sound.
	for _, file := range files {
		l.mux.HandleFunc("GET "+strings.TrimPrefix(file, "web"), func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web, file) })
	}
	l.mux.HandleFunc("GET /static/report.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, report.Style) // The browser may have left.
	})
	return l, nil
}

func (l *Lab) homePage(*http.Request) (string, any, error) {
	return "home", frame{Menu: l.chapters, Title: "Break a system, and then cure it"}, nil
}

func unknownPage(r *http.Request) (string, any, error) {
	return "", nil, refuse(http.StatusNotFound, "the lab has no page at %.80q", r.URL.Path)
}

// ServeHTTP serves only the lab's own pages, in a browser on this machine.
func (l *Lab) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache")
	switch {
	case !routing.IsLocal(r):
		http.Error(w, "the lab serves only this machine; open it at localhost or 127.0.0.1, with no proxy between", http.StatusForbidden)
	case foreign(r):
		http.Error(w, "the lab serves no request from a page of another origin", http.StatusForbidden)
	case r.Method == http.MethodPost && r.URL.Path == "/learn":
		takeTraces(l.serve(l.bounded(l.learnDropped))).ServeHTTP(w, r)
	default:
		http.MaxBytesHandler(l.mux, mostBytes).ServeHTTP(w, r)
	}
}

// foreign reports whether another site made r. Following a link from one does not count.
func foreign(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	asPost := *r // The check lets every GET pass.
	asPost.Method = http.MethodPost
	return new(http.CrossOriginProtection).Check(&asPost) != nil
}

// bounded limits the time of a run, and how many go on at once. One ends when its browser leaves.
func (l *Lab) bounded(run action) action {
	return func(r *http.Request) (string, any, error) {
		turn, err := l.turns.Acquire(r.Context(), bulkhead.Request{})
		if err != nil {
			return "", nil, refuse(http.StatusServiceUnavailable, "%d runs are going on, which is the lab's limit; try again when one has ended", mostAtOnce)
		}
		defer turn.Done(seawall.Ignored)
		ctx, cancel := context.WithTimeout(r.Context(), longestRun)
		defer cancel()
		name, data, err := run(r.WithContext(ctx))
		if errors.Is(err, context.DeadlineExceeded) {
			err = tooLarge("the run took longer than the lab's limit of %.0f minutes", longestRun.Minutes())
		}
		return name, data, err
	}
}

func (l *Lab) serve(act action) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusOK
		name, data, err := act(r)
		if err != nil {
			status, name, data = l.explain(r, err)
		}
		var body bytes.Buffer
		if err := l.templates.ExecuteTemplate(&body, name, data); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = body.WriteTo(w) // The browser may have left.
	})
}
