package learn

import (
	"bytes"
	"context"
	_ "embed"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// ExampleName stands for the built-in traces where a file is expected.
const ExampleName = "example"

//go:embed example.yaml
var example []byte

// ReadExample adds the traces of a small shop, which the simulator makes afresh as OTLP.
func ReadExample(ctx context.Context, into *spans.Recording) error {
	scenarios, err := scenario.Parse(ExampleName, example, nil)
	if err != nil {
		return err
	}
	var export bytes.Buffer
	if _, err := spans.Simulate(ctx, scenarios[0], 1, &export, spans.Protobuf); err != nil {
		return err
	}
	return into.Read(ctx, ExampleName, &export)
}
