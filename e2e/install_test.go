package e2e

import (
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const (
	module = "github.com/seawall-go/seawall"
	tag    = "v0.0.1-test"
)

// TestInstalling takes each way by which Seawall reaches a user.
func TestInstalling(t *testing.T) {
	clone := newRelease(t)

	t.Run("from an archive", func(t *testing.T) {
		sh(t, clone, `make image TARGETS="$TARGET" && cd dist && sha256sum -c SHA256SUMS`, "TARGET="+runtime.GOOS+"/"+runtime.GOARCH)
		name, home := fmt.Sprintf("seawall_%s_%s_%s", tag, runtime.GOOS, runtime.GOARCH), t.TempDir()
		sh(t, home, `grep -qF "$NAME.tar.gz" "$DIST/SHA256SUMS" && tar xzf "$DIST/$NAME.tar.gz"`, "NAME="+name, "DIST="+filepath.Join(clone, "dist"))
		sh(t, filepath.Join(home, name), "ls README.md docs/command.md licenses/go.etcd.io/bbolt/LICENSE")
		program := filepath.Join(home, name, "seawall")
		tryOut(t, program)
		for _, want := range []string{"CGO_ENABLED=0", "-trimpath=true"} {
			if build := must(buildinfo.ReadFile(program)).String(); !strings.Contains(build, want) {
				t.Errorf("it was built without %s:\n%s", want, build)
			}
		}
	})

	t.Run("as an image", func(t *testing.T) { tryImage(t, filepath.Join(clone, "dist/seawall-image.tar"), runtime.GOARCH) })

	t.Run("with go install from git", func(t *testing.T) {
		// The release must not reach the user's module cache. That serves as the proxy of an empty one.
		cache, home := sh(t, clone, "go mod download && go env GOMODCACHE"), t.TempDir()
		sh(t, home, "go install "+module+"/cmd/seawall@"+tag,
			"GOBIN="+home, "GOMODCACHE="+t.TempDir(), "GOPROXY=file://"+cache+"/cache/download", "GONOPROXY="+module, "GOSUMDB=off",
			"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", // as for the archive, so that the two share what is compiled
			"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+clone+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		)
		tryOut(t, filepath.Join(home, "seawall"))
	})

	t.Run("as a library, as the README says", func(t *testing.T) {
		advice := regexp.MustCompile(`(?m)^go mod edit .*`).Find(must(os.ReadFile("../README.md")))
		home := t.TempDir()
		if err := os.CopyFS(home, os.DirFS("testdata/newcomer")); err != nil {
			t.Fatal(err)
		}
		script := "go mod init newcomer\n" + strings.Replace(string(advice), "PATH/TO/CLONE", `"$CLONE"`, 1) + "\ngo build -trimpath && ./newcomer"
		if got, want := sh(t, home, script, "CLONE="+clone, "CGO_ENABLED=0"), "200 OK after 2 attempts"; got != want {
			t.Errorf("it printed %q, want %q", got, want)
		}
		for _, linked := range must(buildinfo.ReadFile(filepath.Join(home, "newcomer"))).Deps {
			if linked.Path != module {
				t.Errorf("it links %s", linked.Path)
			}
		}
	})
}

// newRelease commits the files as they are now to a new repository, and tags them.
// It needs no history, so a shallow or detached checkout will do.
func newRelease(t *testing.T) string {
	clone := t.TempDir()
	sh(t, clone, `git init -q
		git --work-tree="$SOURCE" add -A
		git -c user.name=test -c user.email=test@localhost commit -q -m release
		git reset -q --hard
		git tag `+tag, "SOURCE="+must(filepath.Abs("..")))
	return clone
}

// tryOut runs an installed command far from any source.
func tryOut(t *testing.T, program string) {
	t.Helper()
	version := sh(t, t.TempDir(), `"$SEAWALL" --version`, "SEAWALL="+program)
	if want := fmt.Sprintf("seawall %s %s %s/%s", tag, runtime.Version(), runtime.GOOS, runtime.GOARCH); version != want {
		t.Errorf("its version is %q, want %q", version, want)
	}
	var report struct {
		Passed  bool
		Offered int
	}
	err := json.Unmarshal([]byte(sh(t, t.TempDir(), `"$SEAWALL" sim retry-storm --json`, "SEAWALL="+program)), &report)
	if err != nil || !report.Passed || report.Offered == 0 {
		t.Errorf("a built-in scenario gave %+v, %v", report, err)
	}
}

// sh runs a script that must succeed, and returns its output. The user's git settings
// stay out, and so does the repository that a git hook would name.
func sh(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, &complaints
	for _, variable := range cmd.Environ() {
		if !strings.HasPrefix(variable, "GIT_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GOWORK=off"), env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}
