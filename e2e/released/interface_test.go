package released

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/seawall-go/seawall/policy"
)

var listTo = flag.String("interface", "", "write the interface to this file")

// TestListInterface uses the product, and writes a line for each thing that another
// program could depend on. tools/api compares the lines with interface.txt.
//
// A line must hold no time, count or default, since those may change.
func TestListInterface(t *testing.T) {
	if *listTo == "" {
		t.Skip("make lint runs this")
	}
	l := &listing{command: filepath.Join(t.TempDir(), "seawall")}
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", l.command, "./cmd/seawall").CombinedOutput(); err != nil {
		t.Fatalf("building the command: %v\n%s", err, out)
	}
	for _, part := range []func(*testing.T){l.flags, l.runs, l.proxy, l.httpServer, l.httpClient, l.grpcServer, l.grpcClient, l.telemetry} {
		part(t)
	}
	check(os.WriteFile(*listTo, []byte(l.lines.String()), 0o600))
}

// A listing collects lines in any order, and may hold one many times.
type listing struct {
	command string // the path of the built seawall
	mu      sync.Mutex
	lines   strings.Builder
}

func (l *listing) add(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintf(&l.lines, format+"\n", args...)
}

// own begins each name that these tests choose, such as that of a gate. It is no promise.
const own = "my"

// addJSON lists the path and type of each value in text that is not null.
func (l *listing) addJSON(source string, text []byte) {
	var value any
	if json.Unmarshal(text, &value) == nil {
		l.addValue(source+", ", value)
	}
}

func (l *listing) addValue(path string, value any) {
	name := strings.Replace(path, ", .", ", ", 1)
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if strings.HasPrefix(key, own) {
				key = "*"
			}
			if key == "effective" || key == "scenario" && strings.HasPrefix(path, "json of learn") { // It has the keys of a file, which api.txt lists.
				l.add("%s%s", name, key)
				continue
			}
			l.addValue(path+"."+key, field)
		}
	case []any:
		for _, item := range value {
			l.addValue(path+"[]", item)
		}
	case string:
		l.add("%s: string", name)
		if strings.HasSuffix(path, ".findings[].kind") {
			l.add("%s: %q", name, value)
		}
	case float64:
		l.add("%s: number", name)
	case bool:
		l.add("%s: boolean", name)
	}
}

// load returns the gates and guards of a policy file.
func load(t *testing.T, text string) *policy.Set {
	path := filepath.Join(t.TempDir(), "seawall.yaml")
	check(os.WriteFile(path, []byte(text), 0o600))
	set := must(policy.Load(path))
	t.Cleanup(func() { check(set.Close()) })
	return set
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
