package manual_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The pages quote what the commands print for the built-in traces.
func TestThePagesOnTracesQuoteTheProduct(t *testing.T) {
	t.Parallel()
	dir, printed := t.TempDir(), ""
	for _, args := range []string{
		"learn example --out system.yaml",
		"drill system.yaml --fix seawall.yaml --max-faults 16", // The harshest faults show the same findings in a fraction of the time.
	} {
		cmd := exec.Command(command, strings.Fields(args)...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if printed += string(out); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, out)
		}
	}
	for _, name := range []string{"learn.md", "tutorial-traces.md"} {
		for _, b := range readPage(filepath.Join(root, "docs", name)).blocks {
			if line, found := missing(b.excerpt, printed); found && b.language == "text" {
				t.Errorf("%v\n%s", fault{line.place, "the commands did not print " + line.text}, printed)
			}
		}
	}
}
