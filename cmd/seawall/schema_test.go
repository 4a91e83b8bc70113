package main

import (
	"os"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/seawall-go/seawall/policy"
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
		if _, err := policy.Parse("sample", sample); err != nil {
			t.Errorf("%v in:\n%s", err, sample)
		} else if err := yaml.Load(sample, &value); err != nil {
			t.Error(err)
		} else if err := editor.Validate(value); err != nil {
			t.Errorf("%v in:\n%s", err, sample)
		}
	}
}
