package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/seawall-go/seawall/internal/policyfile"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

func TestTheSamplesInTheManualAreValidAndFitTheSchema(t *testing.T) {
	schema, err := policySchema()
	if err != nil {
		t.Fatal(err)
	}
	editor, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	example, exampleErr := os.ReadFile("../../examples/seawall.yaml")
	manual, manualErr := os.ReadFile("../../docs/policy-file.md")
	blocks := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllSubmatch(manual, -1)
	if exampleErr != nil || len(blocks) == 0 {
		t.Fatal("samples are missing:", exampleErr, manualErr)
	}
	samples := [][]byte{example}
	for _, block := range blocks {
		samples = append(samples, block[1])
	}
	for _, sample := range samples {
		var value any
		if _, err := policyfile.Parse("sample", sample); err != nil {
			t.Errorf("%v in:\n%s", err, sample)
		} else if err := yaml.Load(sample, &value); err != nil {
			t.Error(err)
		} else if err := editor.Validate(value); err != nil {
			t.Errorf("%v in:\n%s", err, sample)
		}
	}
}

func TestScenariosInTheManualAndBuiltInAreValidAndFitTheSchema(t *testing.T) {
	schema, err := scenarioSchema()
	if err != nil {
		t.Fatal(err)
	}
	editor, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	samples, _ := filepath.Glob("../../internal/sim/builtin/*.yaml")
	for _, path := range append(samples, "../../docs/scenario-file.md", "../../docs/simulator.md") {
		sample, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if block := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindSubmatch(sample); block != nil {
			sample = block[1]
		}
		var value any
		if _, err := scenario.Parse(path, sample, nil); err != nil {
			t.Error(err)
		} else if err := yaml.Load(sample, &value); err != nil {
			t.Error(err)
		} else if err := editor.Validate(value); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}
