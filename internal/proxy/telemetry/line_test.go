package telemetry

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/seawall-go/seawall/internal/config/policyfile"
)

func FuzzALineKeepsAnyTextAsText(f *testing.F) {
	for _, text := range []string{
		"", `","status":200,"x":"\`, "a\r\n{}\x00", "\x1b[2J\u009b2J\x7f", "\u2028\u202e\U000e0001", "\xff\xc3", "żółć 😀",
		strings.Repeat("€", longestText), strings.Repeat("\x80", longestText+1),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q := Request{ID: text, Client: text, Method: text, Host: text, Path: text, UserAgent: text, Route: text, RefusedBy: text, Last: Attempt{Upstream: text, ID: text}}
		q.Status, q.Err = 503, errors.New(text)
		written, whole := strings.CutSuffix(string(line{}.request(&q)), "\n")
		var read map[string]any
		if !whole || !utf8.ValidString(written) || strings.ContainsFunc(written, func(r rune) bool { return !unicode.IsPrint(r) }) || json.Unmarshal([]byte(written), &read) != nil {
			t.Fatalf("the line is %q", written)
		}
		for _, key := range []string{"request_id", "client", "method", "host", "path", "upstream", "error"} {
			kept, cut := read[key].(string), false
			if len(text) > longestText {
				kept, cut = strings.CutSuffix(kept, "…")
			}
			if want := string([]rune(text)); !strings.HasPrefix(want, kept) || cut == (kept == want) || utf8.RuneCountInString(kept) > longestText || read["status"] != 503.0 {
				t.Errorf("%s is %q, want %q", key, read[key], want)
			}
		}
	})
}

func TestALineSpellsItsTimesInFull(t *testing.T) {
	q := Request{Start: time.Date(2026, 3, 14, 10, 12, 5, 7e6, time.FixedZone("", 3600)), Duration: 1200*time.Millisecond + 45*time.Microsecond}
	got := string(line{}.request(&q))
	if !strings.HasPrefix(got, `{"time":"2026-03-14T09:12:05.007Z",`) || !strings.Contains(got, `"duration_ms":1200.045,`) {
		t.Error(got)
	}
}

// A discarder is a ResponseWriter that allocates nothing.
type discarder struct {
	io.Writer
	header http.Header
}

func (d discarder) Header() http.Header { return d.header }
func (discarder) WriteHeader(int)       {}

func BenchmarkALoggedRequest(b *testing.B) {
	c := &Recorder{Outputs: Outputs{Log: new(AccessLog)}, Listener: "127.0.0.1:8080"}
	commit, err := c.Log.Prepare(policyfile.AccessLog{To: os.DevNull, Sample: 1}, nil)
	if err != nil {
		b.Fatal(err)
	}
	commit()
	defer c.Log.Close()
	var w http.ResponseWriter = discarder{io.Discard, http.Header{}}
	r, sent, resp := httptest.NewRequest(http.MethodGet, "/orders/7", nil), http.Header{}, &http.Response{StatusCode: http.StatusOK}
	b.ReportAllocs()
	for b.Loop() {
		c.Serve(w, r, func(w http.ResponseWriter, _ *http.Request) {
			EntryOf(w).Sending("http://127.0.0.1:9000", sent)
			EntryOf(w).Sent(resp, nil)
			w.WriteHeader(http.StatusOK)
		})
	}
}
