package document

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// mends are the usual causes behind the parser's messages. The first that fits is given.
var mends = []struct{ message, mend string }{
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "remove it, or save the file as UTF-8"},
	{"tab character", "indent with spaces"},
	{"cannot start any token", "indent with spaces, not tabs, and quote a value that begins with @, % or `"},
	{"mapping values are not allowed", "check the indentation and the colon of the line above, and quote a value that holds a colon and a space"},
	{"expected ':'", "write a colon and a space after the key"},
	{"expected ','", "close the bracket or add the comma, and quote a value that holds brackets, as in \"${NAME}\" or \"/users/{id}\""},
	{"expected key", "line the key up with the others of its level"},
	{"expected '-'", "line the item up with the others of its list"},
	{"end of stream", "close the quote"},
	{"unknown anchor", "define it with & above this line, or quote a value that begins with *"},
}

// syntaxProblem rewords an error of the parser.
func syntaxProblem(file string, data []byte, err error) Problem {
	place := Place{File: file, Line: 1, Column: 1}
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return newProblem(place, "%v", err)
	}
	if cause.Mark.Line > 0 {
		place.Line, place.Column = cause.Mark.Line, max(cause.Mark.Column, 1)
	} else if cause.Stage == yaml.ReaderStage { // It knows only the offset.
		before := data[:min(cause.Mark.Index, len(data))]
		place.Line += bytes.Count(before, []byte("\n"))
		place.Column += utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	}
	if strings.Contains(cause.Message, errDeep.Error()) {
		return newProblem(place, "%v", errDeep)
	}
	text := clip(cause.Message)
	if strings.Contains(text, "unknown anchor") { // Its name may be an unquoted secret.
		text = "unknown anchor"
	}
	if from := cause.ContextMark.Line; from > 0 && from != place.Line {
		text += fmt.Sprintf(" %s from line %d", cause.ContextMsg, from)
	}
	for _, m := range mends {
		if strings.Contains(text, m.message) {
			text += "; " + m.mend
			break
		}
	}
	return newProblem(place, "this is not valid YAML or JSON: %s", text)
}
