package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A script cannot learn a port that the system chose, so this test runs the command itself.
func TestProxyServesOnLoopbackUntilItIsTerminated(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer upstream.Close()
	proxy := exec.CommandContext(t.Context(), "seawall", "proxy", "--listen", ":0", "--to", upstream.URL, "--log", "json")
	log, _ := proxy.StderrPipe()
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	var listening struct{ Address string }
	line, _ := bufio.NewReader(log).ReadBytes('\n')
	if err := json.Unmarshal(line, &listening); err != nil || !strings.HasPrefix(listening.Address, "127.0.0.1:") {
		t.Fatalf("the log begins %q", line)
	}
	resp, err := http.Get("http://" + listening.Address)
	if err != nil || resp.StatusCode != http.StatusTeapot {
		t.Fatal(resp, err)
	}
	resp.Body.Close()

	second := exec.Command("seawall", "proxy", "--listen", listening.Address, "--to", upstream.URL)
	said, _ := second.CombinedOutput()
	if want := "seawall: cannot listen on " + listening.Address + ": bind: address already in use\n"; string(said) != want || second.ProcessState.ExitCode() != 2 {
		t.Errorf("on a busy port it said %q, and ended with %v", said, second.ProcessState)
	}

	_ = proxy.Process.Signal(syscall.SIGTERM)
	rest, _ := io.ReadAll(log)
	if err := proxy.Wait(); err != nil || !strings.Contains(string(rest), "stopping") {
		t.Errorf("it ended with %v after %s", err, rest)
	}
}

func TestProxyOutlivesAHangupAndTheReaderOfItsLog(t *testing.T) {
	file := filepath.Join(t.TempDir(), "seawall.yaml")
	if err := os.WriteFile(file, []byte("proxy: {listen: 0, to: 'http://127.0.0.1:9000'}"), 0o600); err != nil {
		t.Fatal(err)
	}
	proxy := exec.CommandContext(t.Context(), "seawall", "proxy", "--policy", file)
	log, _ := proxy.StderrPipe()
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(log).ReadString('\n'); err != nil {
		t.Fatal(line, err)
	}
	log.Close()
	_ = proxy.Process.Signal(syscall.SIGHUP)
	_ = proxy.Process.Signal(syscall.SIGTERM) // It logs that it is stopping.
	if err := proxy.Wait(); err != nil {
		t.Error(err)
	}
}
