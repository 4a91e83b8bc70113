package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/shed"
)

// A server is a service on loopback, in processes of its own.
type server struct {
	kind  string // pool, cpu or gunicorn
	slots int
	work  time.Duration
}

func (s server) String() string { return fmt.Sprintf("%s %d × %v", s.kind, s.slots, s.work) }

// start puts a gate with the given limit before s: zero is adaptive, and less is none.
func (s server) start(dir string, limit int) (address string, stop func()) {
	address = freeAddress()
	if s.kind != "gunicorn" {
		cmd := exec.Command(must(os.Executable()), "serve", address, s.kind, strconv.Itoa(s.slots), s.work.String(), strconv.Itoa(limit))
		if s.kind == "cpu" {
			cmd.Env = append(os.Environ(), "GOMAXPROCS="+strconv.Itoa(s.slots))
		}
		return address, launch(cmd, address)
	}

	const app = "import time\ndef app(environ, respond):\n    time.sleep(%v)\n    respond('200 OK', [('Content-Length', '0')])\n    return []\n"
	check(os.WriteFile(filepath.Join(dir, "app.py"), fmt.Appendf(nil, app, s.work.Seconds()), 0o600))
	upstream := address
	stopUpstream := launch(exec.Command("gunicorn", "--chdir", dir, "--workers", strconv.Itoa(s.slots), "--bind", upstream, "app:app"), upstream)
	time.Sleep(2 * time.Second) // It listens before its workers are up.
	if limit < 0 {
		return upstream, stopUpstream
	}
	address = freeAddress()
	program, args := filepath.Join(dir, "seawall"), []string{"proxy", "--listen", address, "--to", "http://" + upstream}
	if _, err := os.Stat(program); err != nil {
		build := exec.Command("go", "build", "-C", "..", "-o", program, "./cmd/seawall")
		build.Stderr = os.Stderr
		check(build.Run())
	}
	if limit > 0 {
		const policy = "version: 1\ninbound:\n  api: {shed: {limit: %d}}\nproxy:\n  - {listen: %q, to: [%q], inbound: api}\n"
		args = []string{"proxy", "--policy", filepath.Join(dir, "policy.yaml")}
		check(os.WriteFile(args[2], fmt.Appendf(nil, policy, limit, address, "http://"+upstream), 0o600))
	}
	stopProxy := launch(exec.Command(program, args...), address)
	return address, func() {
		stopProxy()
		stopUpstream()
	}
}

func freeAddress() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// launch starts a command and waits until it listens. Stop also ends its children.
func launch(cmd *exec.Cmd, address string) (stop func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(cmd.Start())
	stop = func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended.
		_ = cmd.Wait()                                      // It was killed.
	}
	for began := time.Now(); time.Since(began) < 10*time.Second; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			check(conn.Close())
			return stop
		}
	}
	stop()
	check(fmt.Errorf("%v does not listen", cmd))
	return nil
}

// serve takes an address, a kind, slots, work and a limit. Its handlers ignore cancellation.
func serve(args []string) error {
	if len(args) != 5 {
		return fmt.Errorf("serve takes 5 arguments, not %d", len(args))
	}
	slots, work, limit := must(strconv.Atoi(args[2])), must(time.ParseDuration(args[3])), must(strconv.Atoi(args[4]))
	pool := make(chan struct{}, slots)
	var handler http.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if args[1] == "cpu" {
			burn(work)
			return
		}
		pool <- struct{}{}
		time.Sleep(work)
		<-pool
	})
	if limit >= 0 {
		handler = seawallhttp.Handler(must(inbound.New(inbound.Config{Shed: shed.Config{Limit: limit}})), handler)
	}
	return http.ListenAndServe(args[0], handler)
}

// burn spins for a time on the CPU. A gap between two readings was spent off it.
func burn(work time.Duration) {
	for last := time.Now(); work > 0; {
		now := time.Now()
		if step := now.Sub(last); step < 20*time.Microsecond {
			work -= step
		}
		last = now
	}
}
