package spans

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
)

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(io.WriteString(w, text))
	w.Close()
	return b.String()
}

func framed(request string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(request)))) + request
}

func indented(text string) string {
	var b bytes.Buffer
	if err := json.Indent(&b, []byte(text), "", "\t"); err != nil {
		panic(err)
	}
	return b.String()
}

// forms are ways to save the checkout.
func forms() map[string]string {
	first, rest, otlp := checkout[:1], checkout[1:], asJSON(checkout...)
	return map[string]string{
		"OTLP":             otlp,
		"lines":            asJSON(rest...) + "\n\n" + asJSON(first...) + "\n",
		"with logs":        `{"resourceLogs":[{"scopeLogs":[]}]}` + "\n" + otlp,
		"a list":           "[" + asJSON(rest...) + "," + asJSON(first...) + "]",
		"Windows":          "\ufeff" + strings.ReplaceAll(indented(otlp), "\n", "\r\n"),
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(otlp)),
		"after a new line": "\n" + otlp,
		"the old scopes":   strings.ReplaceAll(otlp, "scopeSpans", "instrumentationLibrarySpans"),
		"Jaeger's API v3":  `{"result":` + otlp + `}`,
		"resource last":    regexp.MustCompile(`\{("resource":.*?\]\}),("scopeSpans":.*?"status":\{.*?\}\}\]\}\])\}`).ReplaceAllString(otlp, "{$2,$1}"),
		"Tempo": regexp.MustCompile(`"[0-9a-f]{16}([0-9a-f]{16})?"`).ReplaceAllStringFunc(strings.Replace(otlp, "resourceSpans", "batches", 1), func(id string) string {
			return `"` + base64.StdEncoding.EncodeToString(must(hex.DecodeString(strings.Trim(id, `"`)))) + `"`
		}),
		"protobuf":        asProtobuf(checkout...),
		"framed protobuf": framed(asProtobuf(rest...)) + framed(asProtobuf(first...)),
		"gzip":            zipped(asJSON(rest...)) + zipped(asJSON(first...)),
		"protobuf, gzip":  zipped(asProtobuf(checkout...)),
		"Jaeger":          indented(asJaeger(checkout...)),
		"Zipkin":          asZipkin(checkout...),
		"Zipkin's traces": "[" + asZipkin(rest...) + "," + asZipkin(first...) + "]",
		"Zipkin, numbers": strings.Replace(asZipkin(checkout...), `"error":"no price"`, `"http.status_code":500`, 1),
		"three formats":   asJaeger(checkout[:2]...) + asZipkin(checkout[2]) + asJSON(checkout[3]),
	}
}

func TestEveryFormOfATraceReadsTheSame(t *testing.T) {
	for name, export := range forms() {
		if name != "OTLP" && export == asJSON(checkout...) {
			t.Fatalf("%s is no other form", name)
		}
		for _, from := range []io.Reader{strings.NewReader(export), iotest.OneByteReader(strings.NewReader(export))} {
			var r Recording
			if err := r.Read(t.Context(), name, from); err != nil {
				t.Error(err)
			} else if got := outline(tracesOf(t, &r)...); got != checkoutOutline {
				t.Errorf("%s reads as\n%s", name, got)
			}
		}
	}
}

func TestAFileThatIsNoTraceIsNamed(t *testing.T) {
	metrics := pmetric.NewMetrics()
	metric := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("requests")
	metric.SetEmptySum().DataPoints().AppendEmpty().SetIntValue(1)
	for file, want := range map[string]string{
		"":                             "it is empty",
		" \r\n":                        "it is empty",
		`{"data":[],"errors":null}`:    "it holds no spans",
		`{"resourceSpans":[{"reso`:     "cut short",
		`{"resourceMetrics":[]}`:       "OTLP metrics",
		`{"resourceLogs":[]}`:          "OTLP logs",
		`{"traceEvents":[]}`:           "Chrome",
		`{"level":"info","msg":"ann"}`: "a log in JSON",
		`{"name":"ann"}`:               "JSON of another kind",
		`[1, 2]`:                       "JSON of another kind",
		`{"name":"x","context":{"trace_id":"0x1"}}`:                         "console exporter",
		`[{"traceId":"1","id":"1","binaryAnnotations":[]}]`:                 "Zipkin v1",
		`[{"traceId":"1","id":"1"}]`:                                        "none of its 1 spans has a trace id, a span id, a start and an end",
		`[{"traceId":"1","id":"1","timestamp":"ann"}]`:                      "its timestamp is not of the type that Zipkin gives it",
		"{\n\"data\": [\n{\"a\" 1}]}":                                       "line 3: a colon is missing",
		"{\"resourceSpans\":[{\"resource\":\"ann\n":                         "line 1: the line ends within a string",
		strings.Repeat("[", 101):                                            "nested more than 100 deep",
		`{"a":` + strings.Repeat(`{"a":`, 100):                              "nested more than 100 deep",
		"version: 1\nservices:\n  ann: {}\n":                                "a scenario",
		"receivers:\n  otlp: {}\n":                                          "a collector's configuration",
		"time,user\n1,ann\n":                                                "CSV",
		"[2025-01-01 12:00:00] ann came\n":                                  "a log",
		"<!DOCTYPE html><title>ann</title>":                                 "a web page",
		"```json\n[{}]\n```":                                                "JSON with other text before it",
		strings.Replace(asJSON(checkout[0]), `"kind":2`, `"kind":"ann"`, 1): "its field kind does not follow",
		"# HELP up 1\n":                                                     "Prometheus",
		"\x89PNG\r\n\x1a\n":                                                 "image/png",
		"PK\x03\x04":                                                        "a zip archive",
		"\x28\xb5\x2f\xfd\x00":                                              "zstd",
		"\x1f\x8bann":                                                       "its gzip is damaged",
		zipped(strings.Repeat("\x00", 257) + "ustar"):                       "a tar archive",
		string(must(new(pmetric.ProtoMarshaler).MarshalMetrics(metrics))):   "protobuf of another kind",
	} {
		err := new(Recording).Read(t.Context(), "file", strings.NewReader(file))
		if err == nil || !strings.HasPrefix(err.Error(), "file: ") || !strings.Contains(err.Error(), want) || regexp.MustCompile(`\bann\b`).MatchString(err.Error()) {
			t.Errorf("%.40q: %v, want %q and none of the file's text", file, err, want)
		}
	}
}

func TestWhatCanBeReadOfADamagedFileIsKept(t *testing.T) {
	extra := made{trace: 2, id: 1, service: "web", name: "extra", end: 1}
	huge := extra
	huge.name = strings.Repeat("x", largestSpan)
	half := func(text string) string { return text[:len(text)-12] }
	for name, test := range map[string]struct {
		export string
		note   note
	}{
		"cut JSON":      {asJSON(checkout...) + "\n" + half(asJSON(extra)), cutShort},
		"cut protobuf":  {framed(asProtobuf(checkout...)) + half(framed(asProtobuf(extra))), cutShort},
		"cut gzip":      {zipped(asJSON(checkout...)) + zipped(asJSON(extra))[:30], cutShort},
		"a wrong id":    {strings.Replace(asJSON(append(checkout, extra)...), hexTrace(2), "wrong", 1), unreadable},
		"huge JSON":     {asJSON(append(checkout, huge)...), unreadable},
		"huge protobuf": {asProtobuf(append(checkout, huge)...), unreadable},
		"huge Zipkin":   {asZipkin(append(checkout, huge)...), unreadable},
		"wrong Jaeger":  {strings.Replace(asJaeger(append(checkout, extra)...), `"extra"`, "[]", 1), unreadable},
		"huge Jaeger":   {asJaeger(append(checkout, huge)...), unreadable},
		"no id":         {asJSON(append(checkout, made{service: "web", end: 1})...), noID},
		"no end":        {asJSON(append(checkout, made{id: 9, service: "web", end: -madeAt})...), noTime},
		"no start":      {asJSON(append(checkout, made{id: 9, service: "web", start: -madeAt})...), noTime},
		"a stranger":    {asJSON(checkout...) + `{"note":1}`, unknownObject},
	} {
		if traces, notes := read(t, test.export); outline(traces...) != checkoutOutline || !hasNote(notes, test.note, 1) {
			t.Errorf("%s reads as\n%swith the notes %q", name, outline(traces...), notes)
		}
	}
}

func TestAFailureToReadIsNotTakenForTheEnd(t *testing.T) {
	broken := errors.New("the disk failed")
	for _, export := range []string{"", asJSON(checkout...), asProtobuf(checkout...), zipped(asJSON(checkout...))} {
		from := io.MultiReader(strings.NewReader(export), iotest.ErrReader(broken))
		if err := new(Recording).Read(t.Context(), "file", from); !errors.Is(err, broken) {
			t.Errorf("%.20q: %v", export, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := new(Recording).Read(ctx, "file", strings.NewReader(asJSON(checkout...))); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancellation: %v", err)
	}
}

func TestFilesFoldersAndStandardInputMakeOneRecording(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"folder/a.json": asJaeger(checkout[0]), "folder/deeper/b.gz": zipped(asZipkin(checkout[1])), "c.pb": asProtobuf(checkout[2]),
		"folder/README": "Traces of Monday.", "folder/.hidden/x.json": "{]", "empty.json": "", "papers/a.txt": "a", "papers/b.txt": "b",
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	var r Recording
	if err := r.ReadFiles(t.Context(), []string{"folder", "empty.json", "c.pb", "-"}, strings.NewReader(asJSON(checkout[3]))); err != nil {
		t.Fatal(err)
	}
	if got := outline(tracesOf(t, &r)...); got != checkoutOutline || !hasNote(r.Notes(), skippedFile, 1) || !hasNote(r.Notes(), emptyFile, 1) {
		t.Errorf("they read as\n%swith the notes %q", got, r.Notes())
	}
	for paths, want := range map[string]string{
		"c.pb folder/README": "folder/README: this seems to be plain text",
		"papers":             "none of the 2 files has spans; papers/a.txt: this seems",
		"empty.json":         "empty.json: it is empty",
		"c.pb missing":       "no such file",
		t.TempDir():          "there are no files to read",
	} {
		if err := new(Recording).ReadFiles(t.Context(), strings.Fields(paths), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", paths, err, want)
		}
	}
}

// A longDocument is one JSON document with one list of spans, which is made as it is read.
type longDocument struct {
	spans, made int
	text        bytes.Buffer
	atEnd       func()
}

func (d *longDocument) Read(p []byte) (int, error) {
	for ; d.text.Len() < len(p) && d.made < d.spans; d.made++ {
		if d.made == 0 {
			d.text.WriteString(`{"resourceSpans":[{"resource":{},"scopeSpans":[{"spans":[`)
		}
		n := uint64(d.made)
		trace, id := n%uint64(d.spans/2)+1, n/uint64(d.spans/2)+1 // The two spans of a trace are far apart.
		d.text.WriteString(`{"traceId":"0000000000000000` + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, trace)) +
			`","spanId":"000000000000000` + string(rune('0'+id)) + `","parentSpanId":"000000000000000` + string(rune('0'+id-1)) +
			`","endTimeUnixNano":"5","padding":"` + strings.Repeat("x", 1000) + `"}`)
		if d.made < d.spans-1 {
			d.text.WriteString(",")
		} else {
			d.text.WriteString("]}]}]}")
			d.atEnd()
		}
	}
	return d.text.Read(p)
}

func TestOneLongDocumentOutOfOrderIsNeverHeldWhole(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var done []float64
	r := Recording{read: sorter{runLength: 1000}, Progress: func(share float64, _ string) { done = append(done, share) }}
	const spans = 40_000
	before, held := heap(), int64(0)
	if err := r.Read(t.Context(), "file", &longDocument{spans: spans, atEnd: func() { held = heap() - before }}); err != nil {
		t.Fatal(err)
	}
	if held > spans*1000/4 || len(r.read.held) > 1000 {
		t.Errorf("%d bytes and %d records were held", held, len(r.read.held))
	}
	traces := tracesOf(t, &r)
	if len(traces) != spans/2 || slices.ContainsFunc(traces, func(trace *Trace) bool { return len(trace.Root.Children) != 1 }) {
		t.Errorf("there are %d traces, or one is not whole", len(traces))
	}
	if len(done) < 10 || !slices.IsSorted(done) || done[len(done)-1] < 0.9 || done[len(done)-1] > 1 {
		t.Errorf("the progress was %v", done)
	}
	if err := r.Close(); err != nil || len(must(os.ReadDir(temporary))) > 0 {
		t.Errorf("a temporary file is left, or: %v", err)
	}

	t.Setenv("TMPDIR", filepath.Join(temporary, "missing"))
	r = Recording{read: sorter{runLength: 2}}
	if err := r.Read(t.Context(), "file", strings.NewReader(asJSON(checkout...))); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("with no room for a file: %v", err)
	}
}

// The collector's protobuf has each resource after its spans.
func TestAnyNumberOfSpansMayComeBeforeTheirResource(t *testing.T) {
	const spans = max(mostWaitingSpans, mostTraceSpans) + 10
	many := asOTLP(made{trace: 2, id: 1, service: "late", start: 500, end: 501})
	list := many.ResourceSpans().At(0).ScopeSpans().At(0).Spans()
	for id := uint64(2); id <= spans; id++ {
		span := list.AppendEmpty()
		list.At(0).CopyTo(span)
		span.SetSpanID([8]byte(binary.BigEndian.AppendUint64(nil, id)))
		span.SetParentSpanID(list.At(0).SpanID())
	}
	request := string(must(new(ptrace.ProtoMarshaler).MarshalTraces(many)))
	if strings.Index(request, "late") < len(request)/2 {
		t.Fatal("the resource comes first")
	}
	traces, notes := read(t, asProtobuf(checkout[:2]...)+request+asProtobuf(checkout[2:]...))
	late := 0
	for _, trace := range traces[1:] {
		trace.Root.Walk(func(s *Span) { late += strings.Count(s.Service, "late") })
	}
	if outline(traces[0]) != checkoutOutline || late != mostTraceSpans || !hasNote(notes, tooLong, spans-mostTraceSpans) {
		t.Errorf("%d spans have their service, and the notes are %q", late, notes)
	}
}

func FuzzRead(f *testing.F) {
	for _, export := range forms() {
		f.Add([]byte(export))
	}
	f.Fuzz(func(t *testing.T, export []byte) {
		var r Recording
		defer r.Close()
		if err := r.Read(t.Context(), "file", bytes.NewReader(export)); err == nil && len(tracesOf(t, &r)) == 0 {
			t.Error("there is no error and no trace")
		}
	})
}

// FuzzScanner holds the scanner to encoding/json, on whatever that takes for a list.
func FuzzScanner(f *testing.F) {
	f.Add(`[1, "a\\\"]", {"b": [null, {}]}, -2e3 ,true]`, 3)
	f.Fuzz(func(t *testing.T, text string, size int) {
		s := newScanner(strings.NewReader(text))
		s.buffer = make([]byte, 0, 1+size&15)
		var got, want []json.RawMessage
		err := s.elements(func() error {
			value, err := s.value(nil, len(text))
			got = append(got, value)
			return err
		})
		if json.Unmarshal([]byte(text), &want) != nil || strings.Count(text, "[")+strings.Count(text, "{") > deepestJSON {
			return
		}
		if err != nil || !slices.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}
