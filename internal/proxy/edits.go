package proxy

import (
	"maps"
	"net/http"
	"slices"

	"github.com/seawall-go/seawall/internal/config/policyfile"
)

// headerEdits holds the value that each of some headers is to have, or nil for none.
type headerEdits http.Header

// loadEdits merges the edits, of which a later one wins.
func loadEdits(all ...policyfile.HeaderEdits) (headerEdits, error) {
	merged := headerEdits{}
	for _, e := range all {
		edits, err := e.Reveal()
		if err != nil {
			return nil, err
		}
		maps.Copy(merged, edits)
	}
	return merged, nil
}

// apply keeps a removed header's name, with no value, or net/http would add a Date or User-Agent of its own.
func (e headerEdits) apply(h http.Header) { maps.Copy(h, e) }

// withEdits edits the responses of next as their backends say, and those with no backend as unmatched says.
// It stands outermost, so that refusals, fallbacks and replays are edited too, and what is stored is not.
func withEdits(next http.Handler, t *router, unmatched headerEdits) http.Handler {
	if len(unmatched) == 0 && !slices.ContainsFunc(slices.Collect(maps.Values(t.sites)), func(s *site) bool { return len(s.edits) > 0 }) {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		edited := &editingWriter{ResponseWriter: w, edits: unmatched}
		if s := t.find(r); s != nil {
			edited.edits = s.edits
		}
		next.ServeHTTP(edited, r)
	})
}

// An editingWriter is a ResponseWriter that edits the headers of the final response.
type editingWriter struct {
	http.ResponseWriter
	edits headerEdits // nil once they are made
}

// Unwrap serves [http.ResponseController].
func (w *editingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// WriteHeader implements [http.ResponseWriter].
func (w *editingWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.edits.apply(w.Header())
		w.edits = nil
	}
	w.ResponseWriter.WriteHeader(status)
}

// Write implements [http.ResponseWriter].
func (w *editingWriter) Write(p []byte) (int, error) {
	if w.edits != nil {
		w.edits.apply(w.Header())
		w.edits = nil
	}
	return w.ResponseWriter.Write(p)
}
