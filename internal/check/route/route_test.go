package route

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type found struct{ http.Handler }

func accepts(mux *http.ServeMux, match string) (ok bool) {
	defer func() { ok = recover() == nil }()
	mux.Handle(match, found{})
	return
}

func TestATableRefusesAndMatchesAsAMuxDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
		path := func(segments ...string) (text string) {
			for i := range rapid.IntRange(0, 3).Draw(t, "") {
				text += "/" + strings.Replace(one(segments...), "N", fmt.Sprint(i), 1)
			}
			return text
		}
		var table Table
		var mux http.ServeMux
		for range rapid.IntRange(1, 40).Draw(t, "") {
			match := one("", "", "GET ", "HEAD ", "POST\t ") + one("", "", "a.test") + path("a", "b", "%61", "c%2Fd", "{xN}", "{xN}") + one("", "/", "/", "/{$}", "/{rest...}")
			if err, want := table.Add(match), accepts(&mux, match); (err == nil) != want {
				t.Fatalf("%q: %v, but the mux says %v", match, err, want)
			}
		}
		for range 100 {
			r := httptest.NewRequest(one("GET", "HEAD", "POST"), "http://"+one("a.test", "a.test:80", "b.test")+path("a", "a", "b", "%62", "c%2Fd", "%2F", "z", "", ".", "..")+one("", "/"), nil)
			h, want := mux.Handler(r)
			_, wantExact := h.(found)
			if got, exact := table.Match(r); got != want || exact != wantExact {
				t.Fatalf("%s %s: %q, %v; the mux says %q, %v", r.Method, r.URL, got, exact, want, wantExact)
			}
		}
	})
}

func TestAHostMatchesInAnyCaseAndWithAFinalDot(t *testing.T) {
	var table Table
	if err := table.Add("GET API.example.com/"); err != nil {
		t.Fatal(err)
	}
	for _, host := range []string{"api.example.com", "Api.Example.COM:8080", "api.example.com."} {
		if got, _ := table.Match(httptest.NewRequest(http.MethodGet, "http://"+host+"/a", nil)); got != "GET API.example.com/" {
			t.Errorf("%s matches %q", host, got)
		}
	}
	if table.Add("GET api.example.com/") == nil {
		t.Error("one host has the same pattern twice")
	}
}

func TestANewPatternIsComparedOnlyWithThoseThatItOverlaps(t *testing.T) {
	for _, form := range []string{"/s%d/", "GET /api/{tenant}/s%d/", "/s%d/{rest...}"} {
		var table Table
		for i := range 300 {
			if err := table.Add(fmt.Sprintf(form, i)); err != nil {
				t.Fatal(err)
			}
		}
		if got := table.hosts[""].overlaps(parse(fmt.Sprintf(form, 7))); len(got) != 1 {
			t.Errorf("%s is compared with %d patterns", form, len(got))
		}
	}
}

func BenchmarkAddingSubtrees(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				var table Table
				for i := range n {
					_ = table.Add(fmt.Sprintf("/s%d/", i))
				}
			}
		})
	}
}
