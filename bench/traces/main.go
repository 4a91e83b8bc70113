// Traces times "seawall learn" on a million spans in each format of JSON, on two cores, and on ten times as many.
package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
)

// The most that a million spans may take. More spans may take more time in proportion, but no more memory.
const mostTime, mostMemory = 15 * time.Second, 500e6

func main() {
	log.SetFlags(0)
	only := flag.String("only", "", "run only the rows whose names hold this")
	flag.Parse()
	defer must.CleanUp()
	fmt.Printf("%-52s %8s %7s %7s %7s\n", "seawall learn, on two cores", "file MB", "took", "CPU", "peak MB")
	missed := false
	for _, row := range []struct {
		name     string
		millions int
		export
	}{
		{"OTLP JSON lines", 1, export{format: otlpLines}},
		{"OTLP JSON lines with gzip", 1, export{format: otlpLines, compressed: true}},
		{"OTLP as one document, out of order", 1, export{format: otlpDocument}},
		{"Jaeger", 1, export{format: jaeger}},
		{"Zipkin", 1, export{format: zipkin}},
		{"OTLP as one document, out of order", 10, export{format: otlpDocument}},
	} {
		name, path := fmt.Sprintf("%2d million: %s", row.millions, row.name), filepath.Join(harness.Dir(), "traces")
		if !strings.Contains(name, *only) {
			continue
		}
		row.write(path, row.millions*1e6)
		took, peak := measure(name, path, row.millions*1e6)
		missed = missed || took > time.Duration(row.millions)*mostTime || peak > mostMemory
		must.Do(os.Remove(path))
	}
	if missed {
		must.Do(fmt.Errorf("a row took more than %v a million, or more than %.0f MB", mostTime, mostMemory/1e6))
	}
}

func measure(name, path string, spans int) (took time.Duration, peak float64) {
	child := exec.Command(harness.Seawall(), "learn", path, "--json")
	var summary bytes.Buffer
	child.Env, child.Stderr = append(os.Environ(), "GOMAXPROCS=2"), &summary
	began := time.Now()
	out, err := child.Output()
	took = time.Since(began)
	var report struct{ Spans int }
	if err != nil || json.Unmarshal(out, &report) != nil || report.Spans < spans*99/100 {
		must.Do(fmt.Errorf("%s: %d spans were read\n%s", name, report.Spans, &summary))
	}
	state := child.ProcessState
	peak = harness.PeakMemory(state)
	fmt.Printf("%-52s %8.0f %6.1fs %6.1fs %7.0f\n", name, float64(must.Get(os.Stat(path)).Size())/1e6,
		took.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak/1e6)
	return took, peak
}

// An export is a file of made-up traces.
type export struct {
	format     func(to *bufio.Writer, traces int)
	compressed bool
}

func (e export) write(path string, spans int) {
	var to io.WriteCloser = must.Get(os.Create(path))
	defer to.Close()
	if e.compressed {
		to = must.Get(gzip.NewWriterLevel(to, gzip.BestSpeed))
		defer to.Close()
	}
	buffered := bufio.NewWriterSize(to, 1<<20)
	e.format(buffered, spans/len(steps))
	must.Do(buffered.Flush())
}
