package proxy

import (
	"fmt"
	"io"
	"regexp"
)

// quotedLine finds what a parser quotes of a malformed response, after the name of a header if it has one.
var quotedLine = regexp.MustCompile(`(?s)(malformed [^"]*"[A-Za-z-]{0,40}).*`)

// forOperators makes the error of a send fit for the logs, the spans and the admin listener.
func forOperators(err error) error {
	if err == io.EOF { //nolint:errorlint // Only the bare error says nothing.
		return fmt.Errorf("the upstream closed the connection without a response: %w", err)
	}
	if text := err.Error(); quotedLine.MatchString(text) { // The line may hold a cookie.
		return reworded{err, quotedLine.ReplaceAllString(text, `$1…"`)}
	}
	return err
}

type reworded struct {
	cause error
	text  string
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.cause }
