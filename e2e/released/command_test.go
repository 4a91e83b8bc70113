package released

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) .*\[flags\]$`)
	flagInHelp    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[a-z-]+)(=?)`)
)

// run returns what the command printed on standard output, and its exit code.
func (l *listing) run(t *testing.T, args string) (string, int) {
	cmd := exec.CommandContext(t.Context(), l.command, strings.Fields(args)...)
	cmd.Dir = "testdata"
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (l *listing) flags(t *testing.T) {
	help, _ := l.run(t, "--help")
	for _, command := range commandInHelp.FindAllStringSubmatch(help, -1) {
		help, _ := l.run(t, command[1]+" --help")
		for _, flag := range flagInHelp.FindAllStringSubmatch(help, -1) {
			for name := range strings.FieldsSeq(flag[1] + " " + flag[2]) {
				l.add("command %s, flag %s%s", command[1], name, strings.Replace(flag[3], "=", " VALUE", 1))
			}
		}
	}
}

// runs lists exit codes and JSON output. Between them, the files in testdata fill
// every list and optional key. If a better default or drill leaves one empty, its lines
// go missing: change the file until they are back.
func (l *listing) runs(t *testing.T) {
	for _, args := range []string{
		"", "--version", "--no-such-flag", "no-such-command",
		"check --schema", "check missing.yaml", "check invalid.yaml --json", "check outage.yaml",
		"check harmful.yaml --json --effective", "check harmful.yaml --strict",
		"sim", "sim missing.yaml", "sim invalid.yaml", "sim demo --print", "sim outage.yaml --json", "sim queue.yaml --json",
		"drill missing.yaml", "drill drill.yaml --variant sound --max-faults 1 --json",
		"drill drill.yaml --variant unhealthy --json", "drill drill.yaml --max-faults 12 --json",
		"drill drill.yaml --variant pool --max-faults 12 --json", "drill drill.yaml --variant floors --max-faults 2 --json",
		"drill drill-ci.yaml --max-faults 2 --json --no-cures --accept accepted.yaml --against drill-old.yaml",
		"learn missing.json", "learn example --json",
		"proxy", "proxy --policy invalid.yaml", "lab --listen no-such-port",
	} {
		out, code := l.run(t, args)
		l.add("exit code of %s: %d", strings.TrimSpace("seawall "+args), code)
		if command, _, _ := strings.Cut(args, " "); strings.Contains(args, "--json") {
			l.addJSON("json of "+command, []byte(out))
		}
	}
	// This one edits its scenario, so it gets a copy.
	folder := t.TempDir()
	check(os.WriteFile(folder+"/drill.yaml", must(os.ReadFile("testdata/drill-fix.yaml")), 0o600))
	out, code := l.run(t, "drill "+folder+"/drill.yaml --max-faults 4 --json --fix "+folder+"/seawall.yaml")
	l.add("exit code of seawall drill drill-fix.yaml --fix, which leaves a finding: %d", code)
	l.addJSON("json of drill", []byte(out))
}
