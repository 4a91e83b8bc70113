package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// released is an internal package and, after the dashes, a public one.
const released = `package part
type Problem struct{ Line int; _ struct{} }
type Slot struct{ secret int }
---
package p
import "example.com/internal/part"
type Problem = part.Problem
type slot = part.Slot
const Most = 3
var ErrFull error
type Store interface{ Swap(key string) error }
type Stats struct{ Calls int; _ struct{} }
type Rate struct{ Count, Period int }
type Config struct{ slot; Name string }
func (c Config) Resolve() {}
func Get[T any](fn func(name string) T) {}
`

type imports struct{ last *types.Package }

func (i imports) Import(string) (*types.Package, error) { return i.last, nil }

func promises(t *testing.T, source string) []string {
	t.Helper()
	var pkg *types.Package
	for i, text := range strings.Split(source, "---") {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", text, 0)
		if err == nil {
			config := types.Config{Importer: imports{pkg}}
			pkg, err = config.Check([]string{"example.com/internal/part", "p"}[i], files, []*ast.File{file}, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return describe(pkg)
}

func TestEachChangeGetsItsVerdict(t *testing.T) {
	const same, added, broken = "", "run: make api", "run: make api UNRELEASED=1"
	for _, c := range []struct{ name, old, next, want string }{
		{"a renamed parameter", "fn func(name string)", "f func(key string)", same},
		{"a hidden field", "secret int", "secret, more int", same},
		{"a new function", "var ErrFull", "func New() {}\nvar ErrFull", added},
		{"a new field", "Calls int", "Calls, Failed int", added},
		{"a field that a hidden slot promotes", "secret int", "Secret int; _ struct{}", added},
		{"a removal", "var ErrFull error", "", broken},
		{"a constant's value", "Most = 3", "Most = 4", broken},
		{"a field's type", "Calls int", "Calls int64", broken},
		{"a further method of an interface", "Swap(key string) error", "Swap(key string) error; Close()", broken},
		{"an unexported one", "Swap(key string) error", "Swap(key string) error; seal()", broken},
		{"no longer comparable", "Calls int", "Calls int; parts []int", broken},
		{"a new field where literals are unkeyed", "Count, Period int", "Count, Period, Burst int", broken},
		{"another order there", "Count, Period int", "Period, Count int", broken},
		{"a field behind an alias", "Line int", "Row int", broken},
		{"a pointer receiver", "(c Config)", "(c *Config)", broken},
		{"a tighter constraint", "[T any]", "[T comparable]", broken},
		{"a trailing option", "Resolve()", "Resolve(...int)", broken},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "api.txt")
			if err := reconcile(path, promises(t, released), true, false); err != nil {
				t.Fatal(err)
			}
			now := promises(t, strings.Replace(released, c.old, c.next, 1))
			check := func() {
				t.Helper()
				if err := reconcile(path, now, false, false); (err == nil) != (c.want == same) || err != nil && !strings.HasSuffix(err.Error(), c.want) {
					t.Fatalf("got %v, want %q", err, c.want)
				}
			}
			check()
			if c.want == broken {
				if reconcile(path, now, true, false) == nil {
					t.Error("a promise was dropped unasked")
				}
				check()
			}
			if err := reconcile(path, now, true, c.want == broken); err != nil {
				t.Fatal(err)
			}
			c.want = same
			check()
		})
	}
}

func TestKeysAreFoundInMapsAndLists(t *testing.T) {
	var s schema
	if err := json.Unmarshal([]byte(`{"additionalProperties": false, "properties": {"gates": {"additionalProperties":
		{"properties": {"routes": {"anyOf": [{"items": {"properties": {"order": {"enum": ["oldest", null]}}}}]}}}}}}`), &s); err != nil {
		t.Fatal(err)
	}
	want := []string{".gates", ".gates.*.routes", ".gates.*.routes.order", ".gates.*.routes.order: oldest"}
	if got := s.keys(""); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoPromiseNamesAnInternalType(t *testing.T) {
	promised, err := os.ReadFile("../../api.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(promised)) {
		if strings.Contains(line, "internal.") {
			t.Errorf("users cannot spell %s", line)
		}
	}
}
