package drill

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/internal/config/document"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A File is a text, and the path at which it is to be saved.
type File struct {
	Path string
	// Was is what the path held when it was read. It is nil if there was no file.
	Was, Text []byte
}

// Files are a scenario and the policy file that is to cure it.
type Files struct{ Scenario, Policy File }

// holdsSettings matches a file with more than comments.
var holdsSettings = regexp.MustCompile(`(^|[\r\n])[ \t\x{feff}]*[^#\s\x{feff}]`)

// ReadFiles reads a scenario, and a policy file that need not exist. A new one
// begins as a copy of the one that the scenario names, if any.
func ReadFiles(scenarioPath, policyPath string) (f Files, err error) {
	f.Scenario.Path, f.Policy.Path = scenarioPath, policyPath
	if sameFile(scenarioPath, policyPath) {
		return f, fmt.Errorf("--fix: %s is the scenario; name a policy file, such as seawall.yaml", policyPath)
	}
	if f.Scenario.Was, err = document.ReadFile(scenarioPath); err != nil {
		return f, err
	}
	f.Scenario.Text = f.Scenario.Was
	scenarios, err := scenario.Parse(scenarioPath, f.Scenario.Text, scenario.Beside(scenarioPath))
	if err != nil {
		return f, err
	}
	f.Policy.Was, err = document.ReadFile(policyPath)
	f.Policy.Text = f.Policy.Was
	if errors.Is(err, fs.ErrNotExist) {
		if err = nil; scenarios[0].Policy != "" {
			f.Policy.Text, err = document.ReadFile(f.beside(scenarios[0].Policy))
		}
	}
	if err != nil {
		return f, fmt.Errorf("--fix: %w", err)
	}
	if !holdsSettings.Match(f.Policy.Text) {
		f.Policy.Text = firstLines(f.Policy)
	}
	policy, err := policyfile.Parse(policyPath, f.Policy.Text)
	if err == nil && policy.DryRun { // To end that would put every policy in force, also those that the drill does not see.
		err = errors.New("--fix: the policy file has dry_run: true at its top, so nothing in it can cure a finding; " +
			"fix a copy without that line, and add the line again to watch the cures before they are in force")
	}
	return f, err
}

// firstLines returns the text of a policy file that has no settings yet.
func firstLines(f File) []byte {
	if strings.EqualFold(filepath.Ext(f.Path), ".json") {
		return []byte("{\n  \"version\": 1\n}\n")
	}
	if len(f.Text) > 0 && !bytes.HasSuffix(f.Text, []byte("\n")) {
		return slices.Concat(f.Text, []byte("\nversion: 1\n"))
	}
	return slices.Concat(f.Text, []byte("version: 1\n"))
}

// beside returns the path of a file that the scenario names.
func (f Files) beside(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(f.Scenario.Path), name)
}

// sameFile reports whether two paths lead to one file, or would if it existed.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(first, second)
	}
	a, _ = filepath.Abs(a) // With no working directory, nothing could have been read.
	b, _ = filepath.Abs(b)
	return a == b
}

// scenarios reads the texts as the command would read the saved files.
func (f Files) scenarios() ([]*scenario.Scenario, error) {
	return scenario.Parse(f.Scenario.Path, f.Scenario.Text, func(name string) (io.ReadCloser, string, error) {
		if sameFile(f.beside(name), f.Policy.Path) {
			return io.NopCloser(bytes.NewReader(f.Policy.Text)), f.Policy.Path, nil
		}
		return scenario.Beside(f.Scenario.Path)(name)
	})
}

// edited returns the files after a change to what each of them says by itself, and what that did.
func (f Files) edited(change func(*scenario.Scenario, *policyfile.File)) (_ Files, edits []Edit, err error) {
	var own [2]scenario.File
	var policy [2]policyfile.File
	for i := range own {
		if err := errors.Join(decode(f.Scenario, &own[i]), decode(f.Policy, &policy[i])); err != nil {
			return f, nil, err
		}
	}
	change(&own[1].Scenario, &policy[1])
	policyEdits, policyErr := rewrite(&f.Policy, policy[0], policy[1])
	ownEdits, ownErr := rewrite(&f.Scenario, own[0], own[1])
	return f, append(policyEdits, ownEdits...), errors.Join(policyErr, ownErr)
}

func decode[T any](f File, into *T) error {
	root, err := document.Parse(f.Path, f.Text)
	if err != nil {
		return err
	}
	return root.Decode(into).Err()
}

func rewrite[T any](f *File, before, after T) (edits []Edit, err error) {
	if f.Text, err = document.Edit(f.Text, after); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	for _, c := range document.Changes(before, after) {
		edits = append(edits, Edit{f.Path, c.Key, c.From, c.To})
	}
	return edits, nil
}

// bound returns the files with the scenario reading the policy file, and overriding nothing in it.
func (f Files) bound() (_ Files, changes []FileChange, err error) {
	name := f.Policy.Path
	if folder, err := filepath.Abs(filepath.Dir(f.Scenario.Path)); err == nil {
		absolute, _ := filepath.Abs(name) // It fails only as the other did.
		if name, err = filepath.Rel(folder, absolute); err != nil || !sameFile(f.beside(name), absolute) {
			name = absolute
		}
	}
	for _, c := range []struct {
		text, reason string
		change       func(*scenario.Scenario, *policyfile.File)
	}{
		{"Read the policy file in the scenario", "The drill must test the file that you deploy.", func(own *scenario.Scenario, _ *policyfile.File) {
			if own.Policy == "" || !sameFile(f.beside(own.Policy), f.Policy.Path) {
				own.Policy = filepath.ToSlash(name)
			}
		}},
		{"Remove the scenario's own settings for what the policy file has", "They would override the file.", func(own *scenario.Scenario, policy *policyfile.File) {
			for name := range policy.Inbound {
				delete(own.Inbound, name)
			}
			for name := range policy.Outbound {
				delete(own.Outbound, name)
			}
		}},
	} {
		var edits []Edit
		if f, edits, err = f.edited(c.change); err != nil {
			return f, nil, err
		} else if len(edits) > 0 {
			changes = append(changes, FileChange{Text: c.text, Reason: c.reason, Edits: edits})
		}
	}
	return f, changes, nil
}

// patched returns the files with the changes of a patch. Loads are those of the scenario before any of them.
func (f Files) patched(p *patch, loads []scenario.Load) (Files, []Edit, error) {
	return f.edited(func(own *scenario.Scenario, policy *policyfile.File) {
		moveChanged(&policy.Inbound, own.Inbound, p.before.Inbound, p.sys.Inbound)
		moveChanged(&policy.Outbound, own.Outbound, p.before.Outbound, p.sys.Outbound)
		own.Services, own.Load = p.sys.Services, p.changed(loads)
		if own.Proxy != nil {
			own.Proxy = p.sys.Proxy
			return
		}
		patched := p.sys.Proxy
		for _, s := range scenario.Reachable(policy) {
			s.Outbound, s.RetryKeyed, patched = patched[0].Outbound, patched[0].RetryKeyed, patched[1:]
		}
	})
}

// moveChanged writes the policies that differ into the file's, and takes them out of the scenario's own.
func moveChanged[C any](file *map[string]C, own, before, after map[string]C) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if old, found := before[name]; !found || !reflect.DeepEqual(old, after[name]) {
			edit(file, name, func(c *C) { *c = after[name] })
			delete(own, name)
		}
	}
}
