package constantwork_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/constantwork"
)

func newSite(t *testing.T) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "/status/500")
		w.WriteHeader(must(strconv.Atoi(r.PathValue("code"))))
		_, _ = io.WriteString(w, "body")
	})
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "half")
	})
	mux.HandleFunc("/huge", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 5<<20)) })
	mux.HandleFunc("/abort", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site
}

func TestURLAppliesOnlyAWholeState(t *testing.T) {
	site := newSite(t)
	if state, err := load(t, constantwork.URL(nil, site.URL+"/status/200")); state != "body" || err != nil {
		t.Errorf("got %q, %v", state, err)
	}
	for path, want := range map[string]string{
		"/status/206": "status 206", "/status/503": "status 503", "/cut": "unexpected EOF", "/huge": "larger than", "/abort": "/abort", "/%zz": "malformed",
	} {
		state, err := load(t, constantwork.URL(site.Client(), site.URL+path+"?token=secret"))
		if message := fmt.Sprint(err); state != "" || !strings.Contains(message, want) || strings.Contains(message, "secret") {
			t.Errorf("%s: applied %d bytes, error %v", path, len(state), err)
		}
	}
}

func TestHTTPCheckJudgesByTheFirstStatus(t *testing.T) {
	site := newSite(t)
	check := constantwork.HTTPCheck(site.Client())
	for path, pass := range map[string]bool{"/status/200": true, "/status/302": true, "/status/404": false, "/status/503": false, "/abort": false} {
		if err := check(t.Context(), site.URL+path); (err == nil) != pass {
			t.Errorf("%s: %v", path, err)
		}
	}
}
