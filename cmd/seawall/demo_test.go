package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestTheDemoExplainsItselfAndStopsAtAnInterrupt(t *testing.T) {
	var stderr strings.Builder
	demo := exec.CommandContext(t.Context(), "seawall", "demo")
	demo.Stderr = &stderr
	pipe, err := demo.StdoutPipe()
	if err == nil {
		err = demo.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stdout := bufio.NewReader(pipe)
	if line, _ := stdout.ReadString('\n'); !strings.Contains(line, "users > web > api > db") {
		t.Errorf("it began with %q", line)
	}
	if err := demo.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(stdout)
	_ = demo.Wait() // The code is looked at below.
	if code := demo.ProcessState.ExitCode(); code != 2 || !strings.HasSuffix(stderr.String(), "seawall: interrupted\n") || strings.Contains(string(rest), "Success") {
		t.Errorf("it exited with %d, after:\n%s%s", code, rest, &stderr)
	}
}
