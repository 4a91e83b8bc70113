package manual_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// A shell runs the commands of one page, by the rules in testdata/commands.sh.
type shell struct {
	dir   string
	admin string // the address of a proxy's admin listener
}

func newShell(t *testing.T, admin string) shell {
	s := shell{t.TempDir(), admin}
	if err := os.Mkdir(filepath.Join(s.dir, "docs"), 0o700); err != nil { // for commands that write a picture there
		t.Fatal(err)
	}
	return s
}

func (s shell) check(e excerpt) (faults []fault) {
	for line := range e.lines() {
		faults = append(faults, s.run(line)...)
	}
	return faults
}

// mention matches a command in running text, unless it has a placeholder in capitals.
var mention = regexp.MustCompile(`^(seawall|make|go run|go test) ([a-z0-9 ./=:-]|-C)+$`)

// checkMention requires that a command in running text exists, with its flags.
func (s shell) checkMention(span excerpt) []fault {
	if !mention.MatchString(span.text) {
		return nil
	}
	return s.run(span, "MENTIONED=1")
}

func (s shell) run(line excerpt, env ...string) []fault {
	cmd := exec.Command("sh", "-ec", `. "$ROOT/e2e/manual/testdata/commands.sh"`+"\n"+line.text)
	cmd.Dir = s.dir
	cmd.Env = append(append(cmd.Environ(), "ROOT="+root, "SEAWALL="+command, "ADMIN="+s.admin), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return []fault{{line.place, fmt.Sprintf("%s: %v\n%s", line.text, err, out)}}
	}
	return nil
}

// startProxy runs one with a guard named payments, and returns its admin listener's address.
func startProxy(t *testing.T) string {
	upstream := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(upstream.Close)
	policy := write(filepath.Join(t.TempDir(), "seawall.yaml"),
		fmt.Sprintf("{admin: {listen: 0, allow_faults: true}, outbound: {payments: {}}, proxy: [{listen: 0, to: %q, outbound: payments}]}", upstream.URL))
	proxy := exec.CommandContext(t.Context(), command, "proxy", "--policy", policy, "--log", "json")
	log := must(proxy.StderrPipe())
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = proxy.Wait() }) // The test's context has killed it.
	var said string
	for lines := bufio.NewScanner(log); lines.Scan(); said += lines.Text() + "\n" {
		var entry struct{ Msg, Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "admin listening" {
			go io.Copy(io.Discard, log) //nolint:errcheck // It ends with the proxy.
			return entry.Address
		}
	}
	t.Fatalf("the proxy did not start:\n%s", said)
	return ""
}
