package spans

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
)

// A foreignError is about a file that is no export of traces, or an empty one.
type foreignError struct {
	seems string
	empty bool
}

func (e *foreignError) Error() string {
	if e.empty {
		return e.seems
	}
	return "this seems to be " + e.seems + "; traces are read as OTLP, Jaeger's JSON or Zipkin v2 JSON"
}

// signs are the keys that tell what a JSON object is.
type signs uint32

const (
	hasSpans signs = 1 << iota
	hasProcesses
	hasJaegerID
	hasZipkinID
	hasID
	hasBinaryAnnotations
	hasLogs
	hasMetrics
	hasProfiles
	hasTraceEvents
	hasLog
	hasServices
	hasPolicies
	hasSpanID
	hasContext
	hasSegments
	hasLevel
	hasSeries

	otherSignals = hasLogs | hasMetrics | hasProfiles
)

var signOf = map[string]signs{
	"spans": hasSpans, "processes": hasProcesses, "traceID": hasJaegerID, "traceId": hasZipkinID, "id": hasID,
	"binaryAnnotations": hasBinaryAnnotations, "resourceLogs": hasLogs, "resource_logs": hasLogs,
	"resourceMetrics": hasMetrics, "resource_metrics": hasMetrics, "resourceProfiles": hasProfiles,
	"traceEvents": hasTraceEvents, "ph": hasTraceEvents, "log": hasLog, "services": hasServices, "outbound": hasPolicies, "inbound": hasPolicies,
	"span_id": hasSpanID, "spanId": hasSpanID, "spanID": hasSpanID, "SpanContext": hasContext, "context": hasContext, "Segments": hasSegments,
	"level": hasLevel, "msg": hasLevel, "severity": hasLevel, "resultType": hasSeries,
}

func (s signs) all(wanted signs) bool { return s&wanted == wanted }

// identify says what JSON with these signs and no spans seems to be.
func (s signs) identify() string {
	for _, known := range []struct {
		signs signs
		what  string
	}{
		{hasBinaryAnnotations, "Zipkin v1 (ask Zipkin for /api/v2/traces)"},
		{hasLogs, "OTLP logs"},
		{hasMetrics, "OTLP metrics"},
		{hasProfiles, "OTLP profiles"},
		{hasTraceEvents, "a profile in Chrome's trace event format"},
		{hasSegments, "an export of AWS X-Ray"},
		{hasSeries, "metrics from Prometheus"},
		{hasLevel, "a log in JSON"},
		{hasContext, "the output of an SDK's console exporter (use its OTLP exporter)"},
		{hasSpanID, "spans in a vendor's own JSON"},
		{hasJaegerID, "a list of traces without their spans"},
		{hasLog, "a browser's HAR file, or a log in JSON"},
		{hasServices, "a scenario, or another list of services"},
		{hasPolicies, "a policy file"},
	} {
		if s.all(known.signs) {
			return known.what
		}
	}
	return "JSON of another kind"
}

var textKinds = []struct {
	pattern *regexp.Regexp
	what    string
}{
	{regexp.MustCompile(`(?m)^(receivers|exporters):`), "a collector's configuration"},
	{regexp.MustCompile(`(?m)^(services|load):`), "a scenario, or other YAML"},
	{regexp.MustCompile(`(?m)^(outbound|inbound|proxy):`), "a policy file"},
	{regexp.MustCompile(`(?m)^# (HELP|TYPE) `), "metrics from Prometheus"},
	{regexp.MustCompile(`(?m)^version https://git-lfs`), "a pointer of Git LFS (run git lfs pull)"},
	{regexp.MustCompile(`ResourceSpans #\d`), "the output of a collector's debug exporter (use its file exporter)"},
	{regexp.MustCompile(`(?m)^(\{\s*"|\[\s*[\[{])`), "JSON with other text before it (remove that)"},
	{regexp.MustCompile(`"(GET|POST|PUT|HEAD) \S+ HTTP/`), "an access log"},
	{regexp.MustCompile(`\A([^\n]*[,;\t][^\n]*(\n|\z)){2}`), "a table, such as CSV"},
	{regexp.MustCompile(`\A\[?\d{4}[-/]\d\d[-/]\d\d`), "a log"},
	{regexp.MustCompile(`(?m)^[\w-]+:( |\r?$)`), "YAML"},
}

// identify says what a file that begins so seems to be.
func identify(head []byte) string {
	const zstd, unpack = "\x28\xb5\x2f\xfd", " (unpack it first)"
	at := func(offset int, magic string) bool {
		return len(head) > offset && bytes.HasPrefix(head[offset:], []byte(magic))
	}
	switch media, _, _ := strings.Cut(http.DetectContentType(head), ";"); {
	case at(0, zstd):
		return "compressed with zstd" + unpack
	case at(4, zstd):
		return "the output of a file exporter with compression (turn that off)"
	case at(0, "BZh"), at(0, "\xfd7zXZ"), media == "application/x-gzip":
		return "compressed in another way than with gzip once" + unpack
	case at(257, "ustar"):
		return "a tar archive" + unpack
	case media == "application/zip":
		return "a zip archive or a spreadsheet" + unpack
	case at(0, "PAR1"):
		return "a Parquet file"
	case at(0, "go 1."):
		return "an execution trace of Go's runtime"
	case media == "text/html":
		return "a web page, such as one to log in"
	case media == "application/octet-stream":
		return "binary data of another kind"
	case media != "text/plain":
		return "a file of the type " + media
	}
	for _, kind := range textKinds {
		if kind.pattern.Match(head) {
			return kind.what
		}
	}
	return "plain text"
}
