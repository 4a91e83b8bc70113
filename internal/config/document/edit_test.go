package document_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/internal/config/document"
)

type mergedGuard struct {
	Retry struct {
		Off            bool
		Attempts, Base int
	}
	Work struct {
		Mean int `file:",short"`
		Most int
	}
	Tags  []string
	Calls []mergedCall
}

type mergedCall struct{ To, Via string }

type mergedFile struct {
	Title  string
	Guards map[string]mergedGuard
}

func TestMergeWritesWhatDecodingOverTheFileGives(t *testing.T) {
	const file = `# Above all.

title: mine # beside

# The guards.
guards:
  a: &a {retry: {attempts: 3}, work: {most: 9}, tags: [x]}
  b: *a
  c: {<<: *a, tags: [y]}
  d: {retry: off}
`
	read := func(texts ...string) string {
		written, _ := document.Marshal(decoded(t, texts...)) // It leaves out the settings of a stage that is off.
		return string(written)
	}
	for _, source := range []string{file, `{"guards": {"a": {"retry": {"attempts": 3}}}}`, "title: bare\r\n"} {
		for _, changes := range []string{
			"guards: {a: {retry: {base: 2}}}", "guards: {b: {retry: off}}", "guards: {c: {retry: {base: 2}}}",
			"guards: {a: {retry: on}, d: {retry: on}}", "guards: {d: {retry: {base: 2}}}",
			"guards: {a: {work: {mean: 1}, tags: [z]}}", "guards:\n  e:\n    tags:\n      - z",
		} {
			merged, err := document.Merge[mergedFile]([]byte(source), []byte(changes))
			if err != nil {
				t.Fatal(err)
			}
			if got, want := read(string(merged)), read(source, changes); got != want {
				t.Errorf("with %s, got %s, want %s, from\n%s", changes, got, want, merged)
			}
		}
	}
	if merged, _ := document.Merge[mergedFile]([]byte(file), []byte("guards: {e: {}}")); string(merged) != file+"  e: {}\n" {
		t.Errorf("the rest of the file changed:\n%s", merged)
	}
}

func decoded(t *testing.T, texts ...string) (file mergedFile) {
	t.Helper()
	for _, text := range texts {
		root, err := document.Parse("f", []byte(text))
		if err == nil {
			err = root.Decode(&file).Err()
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
	}
	return file
}

func TestAnEditLeavesTheRestOfTheTextAsItWas(t *testing.T) {
	for _, c := range []struct{ before, like, after string }{
		{
			"guards:\n    a:   # é\n        calls:\n        - {to: x}    # one\n\n        - to: 'y''s'   # two\n",
			"guards: {a: {calls: [{to: x, via: g}, {to: y's, via: 'a, b'}]}}",
			"guards:\n    a:   # é\n        calls:\n        - {to: x, via: g}    # one\n\n        - to: 'y''s'   # two\n          via: \"a, b\"\n",
		},
		{"\ufefftitle: é # c\r\n", "{title: e, guards: {a: {}}}", "\ufefftitle: e # c\r\nguards:\r\n  a: {}\r\n"},
		{"title: |\n  a # b\n  c\n# end", "{title: \"a # b\\nc\\n\", guards: {a: {}}}", "title: |\n  a # b\n  c\nguards:\n  a: {}\n# end"},
		{
			"guards:\n  a:\n    retry: # why\n      base: 1 # one\n    tags: ['#']\n  b:\n", "guards: {b: {retry: off}}",
			"guards:\n  # why\n  # one\n  b: {retry: off}\n",
		},
		{"guards: {a: {retry: off, tags: x}, b: {tags: y, retry: off,}}", "guards: {a: {tags: x}, b: {tags: y}}", "guards: {a: {tags: x}, b: {tags: y,}}"},
		{"guards:\n  a: &a {work: 1}\n  b: *a\n", "guards: {b: {work: 1}}", "guards:\n  b: {work: 1}\n"},
		{"{\n\t\"title\": \"t\"\n}\n", "{title: t, guards: {a: {retry: off}}}", "{\n\t\"title\": \"t\",\n\t\"guards\": {\"a\":{\"retry\":\"off\"}}\n}\n"},
	} {
		if got, err := document.Edit([]byte(c.before), decoded(t, c.like)); err != nil || string(got) != c.after {
			t.Errorf("got %q, %v; want %q", got, err, c.after)
		}
	}
}

func randomFile(r *rand.Rand) mergedFile {
	words := []string{"", "x", "off", "a: b", "#1", "two\nlines", "é, ]", "it's", "null"}
	word := func() string { return words[r.IntN(len(words))] }
	file := mergedFile{Title: word(), Guards: map[string]mergedGuard{}}
	for range r.IntN(5) {
		var g mergedGuard
		if g.Retry.Off = r.IntN(3) == 0; !g.Retry.Off {
			g.Retry.Attempts, g.Retry.Base = r.IntN(3), r.IntN(2)
		}
		g.Work.Mean, g.Work.Most = r.IntN(3), r.IntN(2)
		for range r.IntN(3) {
			g.Calls = append(g.Calls, mergedCall{word(), word()})
		}
		file.Guards[string(rune('a'+r.IntN(4)))] = g
	}
	return file
}

func TestAnyFileCanBeEditedIntoAnyOtherAndKeepsItsComments(t *testing.T) {
	const untidy = `%YAML 1.1
--- # 1
x-base: &base
  retry: &retry {attempts: 2, # 2
    base: 1}
  calls:
  - to: >-
      folded # text
    via: "q\"# text" # 3
  - {to: x}
guards: # 4
  <<: {d: *base}
  a: &a
    <<: *base # 5
    work: !!int 2

  # 6
  "b": {retry: *retry, calls: [to: plain
      words, {to, via: }], tags: }
  c: *a # 7
... # 8
`
	comment := regexp.MustCompile(`# \d+`)
	comments := func(text []byte) []string {
		return slices.Sorted(slices.Values(comment.FindAllString(string(text), -1)))
	}
	written := func(file mergedFile) string {
		if len(file.Guards) == 0 {
			file.Guards = nil
		}
		text, _ := document.Marshal(file)
		return string(text)
	}
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		before, after := randomFile(r), randomFile(r)
		plain, _ := document.Switches(nil).Plain(before)
		asJSON, _ := json.MarshalIndent(plain, "", "  ")
		var commented strings.Builder
		for line := range strings.Lines(written(before)) {
			if commented.WriteString(line); !strings.Contains(written(before), "|") {
				fmt.Fprintf(&commented, "# %d\n", commented.Len())
			}
		}
		for _, source := range [][]byte{[]byte(untidy), []byte(commented.String()), asJSON} {
			got, err := document.Edit(source, after)
			if err != nil || written(decoded(t, string(got))) != written(after) || !slices.Equal(comments(got), comments(source)) || json.Valid(source) && !json.Valid(got) {
				t.Fatalf("seed %d: %v in editing\n%s\ninto\n%s\nwhich gave\n%s", seed, err, source, written(after), got)
			}
		}
		for name := range before.Guards { // A variant cannot take a name away.
			if _, kept := after.Guards[name]; !kept {
				after.Guards[name] = mergedGuard{}
			}
		}
		if diff, err := document.Diff(before, after); err != nil || written(decoded(t, written(before), string(diff))) != written(after) {
			t.Fatalf("seed %d: %v; from\n%s\nto\n%s\nis not\n%s", seed, err, written(before), written(after), diff)
		}
	}
}

func TestChangesNameEachSettingThatDiffers(t *testing.T) {
	got := document.Changes(
		decoded(t, "guards: {a: {retry: off, calls: [{to: x}, {to: y}]}, b: {work: 1}}"),
		decoded(t, "guards: {a: {retry: {base: 2}, calls: [{to: x}, {to: y, via: g}]}, c: {}}"))
	want := []document.Change{
		{Key: "guards.a.retry", From: "off", To: "{base: 2}"}, {Key: "guards.a.calls[1].via", To: "g"},
		{Key: "guards.b", From: "{work: 1}"}, {Key: "guards.c", To: "{}"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
