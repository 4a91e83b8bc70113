package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	example := regexp.MustCompile(`(?m)^\s+seawall ([^>\n]+)`)
	root := newParser(t.Context()).Model.Node
	for _, command := range append([]*kong.Node{root}, root.Children...) {
		ask := exec.Command("seawall", strings.Fields(command.Path()+" --help")...)
		ask.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		help, err := ask.Output()
		examples := example.FindAllStringSubmatch(string(help), -1)
		if err != nil || len(examples) == 0 {
			t.Errorf("%s has no example: %v\n%s", command.Name, err, help)
		}
		for _, e := range examples {
			parsed, err := newParser(t.Context()).Parse(strings.Fields(e[1]))
			if err != nil || command != root && parsed.Selected().Name != command.Name {
				t.Errorf("the help of %s shows %q: %v", command.Name, e[1], err)
			}
		}
	}
}

func TestTheReferenceHasEveryCommandWithItsFlagsAndNoOthers(t *testing.T) {
	page, err := os.ReadFile("../../docs/command.md")
	if err != nil {
		t.Fatal(err)
	}
	row := regexp.MustCompile("(?m)^\\| `--([a-z-]+)")
	for _, command := range newParser(t.Context()).Model.Children {
		_, section, found := strings.Cut(string(page), "\n## `seawall "+command.Name)
		section, _, _ = strings.Cut(section, "\n## ")
		var got, want string
		for _, flag := range row.FindAllStringSubmatch(section, -1) {
			got += " " + flag[1]
		}
		for _, flag := range command.Flags {
			want += " " + flag.Name
		}
		if !found || got != want {
			t.Errorf("for %s, docs/command.md has the flags [%s], want [%s]", command.Name, got, want)
		}
	}
}
