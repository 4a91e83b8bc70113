package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/sim/builtin"
)

func TestTheDemoRunsBothSystemsOnRealServers(t *testing.T) {
	t.Parallel()
	scenarios, err := builtin.Read("demo")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		s.Duration, s.Faults[0].At, s.Faults[0].For, s.Expect = 3*time.Second, 2*time.Second, time.Second, nil
	}
	var out strings.Builder
	if err := demonstrate(t.Context(), &out, scenarios); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		`After 2s, db turns 10 times slower\..*`,
		`Requests that succeeded +naive retries +Seawall`,
		`   0- 2s +█.*% +█.*%`,
		`   2- 3s  db is slow .*`,
		`Success in all +[\d.]+% of 1\d\d +[\d.]+% of 1\d\d`,
	} {
		if !regexp.MustCompile(`(?m)^` + line + `$`).MatchString(out.String()) {
			t.Errorf("no line matches %s in:\n%s", line, &out)
		}
	}
}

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
