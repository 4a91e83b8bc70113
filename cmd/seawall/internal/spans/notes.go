package spans

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// A note is one kind of untidiness.
type note int

const (
	skippedFile note = iota
	emptyFile
	cutShort
	otherSignal
	unknownObject
	unreadable
	noID
	noTime
	backwards
	noService
	tooManyNames
	tooManyLinks
	tooLong
	tooDeep
	doubled
	sharedID
	adopted
	parentless
	joined
	skewedClock
	moved
	noKind
	noServer
	nested
	noRequest
	untraced
	patterned
	noteCount
)

// Each is followed by a count. None names a file, whose name may be a trace's id.
var noteTexts = [noteCount]string{
	skippedFile:   "Files in a folder that are not traces, which were skipped",
	emptyFile:     "Files that hold no spans",
	cutShort:      "Files that are cut short, which were read up to the cut",
	otherSignal:   "Batches of logs, metrics or profiles, which were skipped",
	unknownObject: "JSON values that are not spans, which were skipped",
	unreadable:    "Spans that are malformed or too large, which were left out",
	noID:          "Spans with no id, which were left out",
	noTime:        "Spans with no start or no end, which were left out",
	backwards:     "Spans that end before they start, which count as taking no time",
	noService:     "Spans that name no service, which went to " + unknownService,
	tooManyNames:  "Names beyond the limit on different names, which were shortened",
	tooManyLinks:  "Links of messages beyond the limit, which were not followed",
	tooLong:       "Spans beyond the limit of one trace, which were left out",
	tooDeep:       "Branches beyond the limit of a trace's depth, which were left out",
	doubled:       "Duplicate spans, which count once",
	sharedID:      "Calls whose client and server share a span id, which were told apart",
	adopted:       "Spans whose parent is missing, which were placed by their time",
	parentless:    "Spans whose parent is missing, which count as requests of their own",
	joined:        "Messages that were joined to their producers by a link",
	skewedClock:   "Replicas with clock skew, whose times were corrected",
	moved:         "Spans that lay outside their parents, as with clock skew, and were moved",
	noKind:        "Spans with no kind, which count as requests since their service is not their parent's",
	noServer:      "Requests with no server span, which last as long as the spans within them",
	nested:        "Calls and requests that two libraries recorded, which count once",
	noRequest:     "Spans for connecting that belong to no request, which were left out",
	untraced:      "Calls that show only as client spans, as those to databases and vendors do",
	patterned:     "Names with a word that may be an id, which fell into patterns",
}

// notes counts each kind.
type notes [noteCount]int

func (n *notes) add(kind note) { n[kind]++ }

func (n *notes) sentences() (all []string) {
	for kind, count := range n {
		if count > 0 {
			all = append(all, fmt.Sprintf("%s: %s.", noteTexts[kind], humanize.Comma(int64(count))))
		}
	}
	return all
}
