package spans

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// A jsonReader finds spans by the keys around them, so it takes any of the formats in
// any wrapping: one document, one on each line, or lists of them.
type jsonReader struct {
	*scanner
	*export
	object []byte // the fields so far of the objects that are open
}

// mostStrangers is how many unknown values may come before the first span. It spares reading all of a log.
const mostStrangers = 1000

func (x *export) readJSON(from io.Reader) error {
	j := jsonReader{scanner: newScanner(from), export: x}
	for {
		c, err := j.peek()
		if err == nil && c != '{' && c != '[' {
			err = j.fail("this is not JSON")
		}
		if err == nil {
			err = j.readValue()
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (j *jsonReader) readValue() error {
	switch c, err := j.peek(); {
	case err != nil:
		return err
	case j.pieces == 0 && j.strangers > mostStrangers:
		return j.fail("no span has come so far")
	case c == '[':
		return j.elements(j.readValue)
	case c == '{':
		return j.readObject()
	case c != 'n':
		j.strangers++
	}
	return j.skip()
}

// readObject goes into the wrappers that it knows, and gathers all other fields, which may be a span's or a trace's.
func (j *jsonReader) readObject() error {
	var seen signs
	begin, wrapper, tooLarge := len(j.object), false, false
	defer func() { j.object = j.object[:begin] }()
	j.object = append(j.object, '{')
	err := j.fields(func(key []byte) (err error) {
		switch string(key) {
		case "resourceSpans", "resource_spans", "batches": // Tempo has the last.
			wrapper = true
			return j.elements(func() error { return j.withResource(otlpJSON, j.readResourceSpans) })
		case "data", "result", "trace", "traces": // The answers of Jaeger's and Tempo's APIs.
			wrapper = true
			return j.readValue()
		}
		seen |= signOf[string(key)]
		j.object = append(append(append(j.object, '"'), key...), '"', ':')
		if j.object, err = j.value(j.object, largestObject-len(j.object)); errors.Is(err, errTooLarge) {
			j.object, tooLarge = j.object[:begin], true
			return nil
		}
		j.object = append(j.object, ',')
		return err
	})
	var format format
	switch {
	case err != nil:
		return err
	case seen.all(hasSpans | hasJaegerID), seen.all(hasSpans | hasProcesses):
		format = jaegerTrace
	case seen.all(hasZipkinID|hasID) && !seen.all(hasBinaryAnnotations):
		format, tooLarge = zipkinSpan, tooLarge || len(j.object)-begin > largestSpan
	case seen&otherSignals != 0:
		j.signs |= seen
		j.otherSignals++
		return nil
	default:
		if j.signs |= seen; !wrapper && len(j.object) != begin+1 {
			j.strangers++
		}
		return nil
	}
	if tooLarge {
		j.reject(errTooLarge)
		return nil
	}
	j.object[len(j.object)-1] = '}'
	j.batch.data = append(j.batch.data, j.object[begin:]...)
	return j.endPiece(format, nil)
}

func (j *jsonReader) readResourceSpans(r *resource) error {
	span := func() (err error) {
		if j.batch.data, err = j.value(j.batch.data, largestSpan); errors.Is(err, errTooLarge) {
			j.reject(err)
			return nil
		} else if err != nil {
			return err
		}
		return j.endPiece(otlpJSON, r)
	}
	return j.fields(func(key []byte) (err error) {
		switch {
		case string(key) == "resource" && !r.complete:
			if r.data, err = j.value(nil, largestSpan); errors.Is(err, errTooLarge) {
				return j.fail("%v", errLargeResource)
			}
			r.complete = err == nil
			return err
		case !slices.Contains(scopeKeys, string(key)):
			return j.skip()
		}
		return j.elements(func() error {
			return j.fields(func(key []byte) error {
				if string(key) == "spans" {
					return j.elements(span)
				}
				return j.skip()
			})
		})
	})
}

// scopeKeys has the names of today, and those before OTLP 0.15.
var scopeKeys = []string{"scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans"}

var errLargeResource = fmt.Errorf("a resource is larger than %d MiB", largestSpan>>20)
