// Package manual_test holds README.md and the pages under docs/ to the product. It
// checks every block of code, every link, and the commands and Go names in running text.
package manual_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/e2e/internal/built"
)

var (
	root    = must(filepath.Abs("../.."))
	command string // the built seawall
)

func TestMain(m *testing.M) {
	defer built.Command(root, &command)()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run returns an error with all that a command printed, if it failed.
func run(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

func TestTheManualIsTrueToTheProduct(t *testing.T) {
	t.Parallel()
	readme := readPage(filepath.Join(root, "README.md"))
	pages := []*page{readme}
	for _, path := range must(filepath.Glob(filepath.Join(root, "docs", "*.md"))) {
		p, name := readPage(path), "docs/"+filepath.Base(path)
		if name == tutorial {
			p.blocks = nil // They build on each other, so TestTheTutorialWorksAsWritten runs them.
		}
		pages = append(pages, p)
		if !slices.ContainsFunc(readme.links, func(link excerpt) bool { return link.text == name }) {
			t.Errorf("README.md does not list %s", name)
		}
	}
	for _, f := range check(t, pages) {
		t.Error(f)
	}
}

// Each line of the page that holds the word "wrong", and no other, has a fault.
func TestEveryKindOfFaultIsFoundAtItsLine(t *testing.T) {
	t.Parallel()
	path := must(filepath.Abs("testdata/faults.md"))
	faults := check(t, []*page{readPage(path)})
	for i, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
		place := fmt.Sprintf("e2e/manual/testdata/faults.md:%d:", i+1)
		at := slices.IndexFunc(faults, func(f fault) bool { return strings.HasPrefix(f.String(), place) })
		switch wrong := strings.Contains(strings.ToLower(line), "wrong"); {
		case wrong && at < 0:
			t.Errorf("%s nothing was found in %q", place, line)
		case !wrong && at >= 0:
			t.Error(faults[at])
		}
	}
}

// A fault is what is wrong at one place.
type fault struct {
	place
	text string
}

func (f fault) String() string { return fmt.Sprintf("%s:%d: %s", f.page, f.line, f.text) }

// faultsIn splits what a program said of e by the lines that it named, in a file whose
// name ends in suffix and whose lines are the page's. If it named none, all is about e.
func faultsIn(e excerpt, suffix string, err error) (faults []fault) {
	if err == nil {
		return nil
	}
	for _, m := range regexp.MustCompile(regexp.QuoteMeta(suffix)+`:(\d+)(?::\d+)?: (.*)`).FindAllStringSubmatch(err.Error(), -1) {
		f := fault{e.place, m[2]}
		must(fmt.Sscan(m[1], &f.line))
		faults = append(faults, f)
	}
	if faults == nil {
		return []fault{{e.place, err.Error()}}
	}
	return faults
}

func check(t *testing.T, pages []*page) (faults []fault) {
	var code []excerpt
	library, admin := readLibrary(), startProxy(t)
	for _, p := range pages {
		shell := newShell(t, admin)
		faults = append(faults, checkLinks(p)...)
		for _, span := range p.spans {
			faults = slices.Concat(faults, library.checkName(span), shell.checkMention(span))
		}
		for _, b := range p.blocks {
			switch b.language {
			case "go":
				code = append(code, b.excerpt)
			case "yaml":
				faults = append(faults, checkYAML(shell.dir, b.excerpt)...)
			case "promql":
				faults = append(faults, checkQueries(b.excerpt)...)
			case "sh":
				faults = append(faults, shell.check(b.excerpt)...)
			case "text": // output, or a diagram
			default:
				faults = append(faults, fault{place{b.page, b.line - 1}, fmt.Sprintf("no check covers the language %q; output is marked text", b.language)})
			}
		}
	}
	return append(faults, library.compile(t.TempDir(), code)...)
}
