// Package built builds the command for tests that run it as its users do.
package built

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// Command builds seawall from the root of the repository, sets path to where it is, and
// returns a function that removes it. It is for TestMain, and panics if it fails.
func Command(root string, path *string) (remove func()) {
	dir, err := os.MkdirTemp("", "seawall-e2e")
	if err != nil {
		log.Panic(err)
	}
	*path, remove = filepath.Join(dir, "seawall"), func() { _ = os.RemoveAll(dir) } // The system clears what is left.
	if out, err := exec.Command("go", "build", "-C", root, "-o", *path, "./cmd/seawall").CombinedOutput(); err != nil {
		remove()
		log.Panicf("building the command: %v\n%s", err, out)
	}
	return remove
}
