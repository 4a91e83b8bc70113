package main

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/seawall-go/seawall/cmd/seawall/internal/spans"
	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/result"
)

// withTraces writes the spans of a run to the file of --traces, if path names one.
// A run that fails leaves that file as it was.
func withTraces(path string, seed uint64, run func(spans func(model.Span)) (*result.Report, error)) (*result.Report, error) {
	if path == "" {
		return run(nil)
	}
	name, compressed := strings.CutSuffix(strings.ToLower(path), ".gz")
	encoding, known := map[string]spans.Encoding{".jsonl": spans.JSONLines, ".json": spans.JSONLines, ".pb": spans.Protobuf}[filepath.Ext(name)]
	if !known {
		return nil, fmt.Errorf("--traces cannot tell a format from %s; name a file such as traces.jsonl, traces.pb or traces.jsonl.gz", path)
	}
	file, err := os.Create(path + ".partial")
	if err != nil {
		return nil, fmt.Errorf("--traces: %w", err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	to, finish := io.Writer(file), func() error { return nil }
	if compressed {
		zipper := gzip.NewWriter(file)
		to, finish = zipper, zipper.Close
	}
	writer := spans.NewWriter(to, encoding, seed)
	report, err := run(writer.Write)
	if err != nil {
		return nil, err
	}
	if err = cmp.Or(writer.Flush(), finish(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return nil, fmt.Errorf("--traces: %w", err)
	}
	fmt.Fprintln(os.Stderr, "Wrote", path)
	return report, nil
}
