package e2e

import (
	"crypto/sha256"
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var builtImage = flag.String("image", "", "the archive that make image has built, to test for amd64 and arm64")

// TestInstalling tests an image of this machine's architecture alone.
func TestTheBuiltImage(t *testing.T) {
	if *builtImage == "" {
		t.Skip("it needs -image FILE")
	}
	tryImage(t, must(filepath.Abs(*builtImage)), "amd64", "arm64")
}

// An ociDocument has the fields of an index, a manifest, a descriptor and a configuration.
type ociDocument struct {
	Manifests, Layers    []ociDocument
	Config, Platform     *ociDocument
	Digest, Architecture string
	User, WorkingDir     string
	Entrypoint, Cmd, Env []string
}

// tryImage unpacks an OCI archive as the specification says, and runs what is inside.
func tryImage(t *testing.T, archive string, architectures ...string) {
	t.Helper()
	layout := t.TempDir()
	sh(t, layout, `tar xf "$IMAGE" && ls oci-layout`, "IMAGE="+archive)
	blob := func(d ociDocument) string {
		path := filepath.Join(layout, "blobs", strings.Replace(d.Digest, ":", "/", 1))
		if sum := fmt.Sprintf("sha256:%x", sha256.Sum256(must(os.ReadFile(path)))); sum != d.Digest {
			t.Fatalf("the blob %s has the digest %s", d.Digest, sum)
		}
		return path
	}
	read := func(path string) (d ociDocument) {
		if err := json.Unmarshal(must(os.ReadFile(path)), &d); err != nil {
			t.Fatal(err)
		}
		return d
	}
	var found []string
	for _, entry := range read(blob(read(filepath.Join(layout, "index.json")).Manifests[0])).Manifests {
		manifest, root := read(blob(entry)), t.TempDir()
		for _, layer := range manifest.Layers {
			sh(t, root, `tar xzf "$LAYER" && chmod 755 .`, "LAYER="+blob(layer))
		}
		image := read(blob(*manifest.Config))
		found = append(found, entry.Platform.Architecture)
		program := must(elf.Open(filepath.Join(root, image.Config.Entrypoint[0])))
		defer program.Close()
		machine := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[image.Architecture]
		if program.Machine != machine || program.Section(".interp") != nil || image.Architecture != entry.Platform.Architecture || image.Config.User != "65532:65532" {
			t.Errorf("%s: the program is for %v and has the loader %v; the user is %q", image.Architecture, program.Machine, program.Section(".interp"), image.Config.User)
		}
		sh(t, root, "ls usr/share/doc/seawall/licenses/go.etcd.io/bbolt/LICENSE")
		if !x509.NewCertPool().AppendCertsFromPEM(must(os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt")))) {
			t.Error("it trusts no certificate authority")
		}
		if image.Architecture == runtime.GOARCH {
			runImage(t, root, image.Config)
		}
	}
	if !slices.Equal(found, architectures) {
		t.Errorf("it is for %v, want %v", found, architectures)
	}
}

// runImage runs the image's own command, with a store in its working folder. Only root can
// confine it to its files and make it the image's user, so for others the paths are moved.
func runImage(t *testing.T, root string, config *ociDocument) {
	t.Helper()
	bank, args := newBank(t), slices.Concat(config.Entrypoint, config.Cmd)
	file := &args[len(args)-1]
	text := must(os.ReadFile(policy(t, "file:keys.db", "idempotency: {}", bank.url)))
	if err := os.WriteFile(filepath.Join(root, *file), text, 0o644); err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(root, config.WorkingDir)
	if os.Geteuid() == 0 {
		args = slices.Concat([]string{"unshare", "--root", root, "--wd", config.WorkingDir, "--setuid", "65532", "--setgid", "65532"}, args)
	} else {
		args[0], *file = filepath.Join(root, args[0]), filepath.Join(root, *file)
	}
	cmd := exec.Command(args[0], append(args[1:], "--log", "json")...)
	cmd.Dir, cmd.Env = dir, config.Env
	p := startCommand(t, cmd)
	for range 2 {
		if got := sh(t, dir, `curl -sS --noproxy '*' -H 'Idempotency-Key: k' -d tea "$URL"`, "URL=http://"+p.address); got != receipt("tea", 1) {
			t.Errorf("got %q", got)
		}
	}
	sh(t, dir, "ls keys.db")
}
