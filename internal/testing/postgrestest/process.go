//go:build unix

package postgrestest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/seawall-go/seawall/internal/testing/redistest"
)

const patience = time.Minute

var errMissing = errors.New("is not installed; make test installs it")

// A process is a server that refuses to run as root.
type process struct {
	program, dir, port string
	args               []string
	ready              string         // what its log says once it listens
	crash              syscall.Signal // ends it and its children at once
	owner              *syscall.Credential

	cmd  *exec.Cmd
	gone chan struct{}
}

// find also looks where Debian keeps these programs, which is not on every user's PATH.
func find(name string) (string, error) {
	versions, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name) // The pattern is valid.
	for _, candidate := range append([]string{name, "/usr/sbin/" + name}, versions...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.EvalSymlinks(path)
		}
	}
	return "", fmt.Errorf("%s %w", name, errMissing)
}

func newProcess(name string, crash syscall.Signal) (p *process, err error) {
	p = &process{crash: crash}
	if p.program, err = find(name); err != nil {
		return nil, err
	}
	if p.port, err = redistest.FreePort(); err != nil {
		return nil, err
	}
	if p.owner, err = unprivileged(); err != nil {
		return nil, err
	}
	// Another user could not enter a test's own directory.
	if p.dir, err = os.MkdirTemp("", "seawall-"+name); err != nil || p.owner == nil {
		return p, err
	}
	return p, os.Chown(p.dir, int(p.owner.Uid), int(p.owner.Gid))
}

// unprivileged returns whom to run as, or nil if this user will do.
func unprivileged() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func (p *process) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

// Restart crashes the server if it runs, and starts it on the same port with the same data.
func (p *process) Restart() error {
	p.Stop()
	log, err := os.Create(filepath.Join(p.dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, gone := p.command(p.program, p.args...), make(chan struct{})
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.gone = cmd, gone
	go func() {
		_ = cmd.Wait() // It is stopped, or its log says why it ended.
		close(gone)
	}()
	for late := time.After(patience); ; {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-late:
			p.Stop()
		case <-gone:
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s did not start:\n%s", p.program, text)
		}
		// Its own log is asked, since whatever answers on the port may be another server.
		if text, _ := os.ReadFile(log.Name()); strings.Contains(string(text), p.ready) {
			return nil
		}
	}
}

// Stop crashes the server. Postgres then recovers from its log when it starts again.
func (p *process) Stop() {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(p.crash) // It may have ended.
		<-p.gone
	}
}

func (p *process) remove() {
	p.Stop()
	_ = os.RemoveAll(p.dir) // It is a temporary directory.
}
