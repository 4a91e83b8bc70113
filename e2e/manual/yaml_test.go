package manual_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

var policySchema, scenarioSchema = schema(), schema("--scenario")

func schema(flags ...string) func() *jsonschema.Resolved {
	return sync.OnceValue(func() *jsonschema.Resolved {
		var s jsonschema.Schema
		if err := json.Unmarshal(must(exec.Command(command, append([]string{"check", "--schema"}, flags...)...).Output()), &s); err != nil {
			panic(err)
		}
		return must(s.Resolve(nil))
	})
}

// checkYAML saves a file in dir, where the page's later commands find it, and hands it to its
// reader. A scenario is mine.yaml, and must meet its expectations. A policy file is seawall.yaml,
// and must raise no warning. Both must also fit the schema that an editor would use.
func checkYAML(dir string, e excerpt) []fault {
	var keys map[string]any
	unreadable := yaml.Load([]byte(e.text), &keys)
	save := func(name string) string {
		write(filepath.Join(dir, name), strings.Repeat("\n", e.line-1)+e.text)
		return name
	}
	var err error
	editor := policySchema
	switch {
	case keys["scrape_configs"] != nil:
		return faultsIn(e, ".yaml", run(dir, "promtool", "check", "config", "--syntax-only", save("prometheus.yaml")))
	case keys["exporters"] != nil:
		return faultsIn(e, ".yaml", checkCollector(e.text))
	case keys["services"] != nil:
		editor, err = scenarioSchema, run(dir, command, "sim", save("mine.yaml"))
	default:
		err = run(dir, command, "check", "--strict", save("seawall.yaml"))
	}
	if err == nil {
		if err = unreadable; err == nil {
			err = editor().Validate(keys)
		}
	}
	return faultsIn(e, ".yaml", err)
}

// checkCollector requires of an OpenTelemetry Collector's configuration that it has a pipeline, whose parts it defines.
func checkCollector(text string) error {
	var config struct {
		Receivers, Exporters map[string]any
		Service              struct {
			Pipelines map[string]struct{ Receivers, Exporters []string }
		}
	}
	if err := yaml.Load([]byte(text), &config, yaml.WithKnownFields()); err != nil {
		return err
	}
	var receivers, exporters []string
	for _, p := range config.Service.Pipelines {
		receivers, exporters = append(receivers, p.Receivers...), append(exporters, p.Exporters...)
	}
	same := func(used []string, defined map[string]any) bool {
		return len(used) > 0 && slices.Equal(slices.Compact(slices.Sorted(slices.Values(used))), slices.Sorted(maps.Keys(defined)))
	}
	if !same(receivers, config.Receivers) || !same(exporters, config.Exporters) {
		return errors.New("its pipelines do not use just the receivers and exporters that it defines")
	}
	return nil
}

// checkQueries parses one query a line.
func checkQueries(e excerpt) (faults []fault) {
	for query := range e.lines() {
		rules := exec.Command("promtool", "check", "rules", "/dev/stdin")
		rules.Stdin = strings.NewReader("groups: [{name: manual, rules: [{record: query, expr: " + string(must(json.Marshal(query.text))) + "}]}]")
		if out, err := rules.CombinedOutput(); err != nil {
			faults = append(faults, fault{query.place, err.Error() + "\n" + string(out)})
		}
	}
	return faults
}
