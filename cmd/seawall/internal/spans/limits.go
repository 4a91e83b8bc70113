package spans

// The limits are those of docs/traces.md. Together they bound memory, whatever is read.
const (
	mostSpans      = 100_000_000
	mostServices   = 1000
	mostProcesses  = 100_000
	mostNames      = 100_000
	mostLinks      = 1_000_000
	mostPairs      = 100_000 // of each thing that the survey remembers
	mostTraceSpans = 100_000
	deepestTrace   = 500
	mostAdoptions  = 200 // in one trace, since each looks at all its spans

	largestSpan    = 4 << 20
	largestObject  = 64 << 20 // a trace of Jaeger's
	largestRequest = 32 << 20
	deepestJSON    = 100
	longestName    = 100
)
