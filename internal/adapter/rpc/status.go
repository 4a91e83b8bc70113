package rpc

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/call/hints"
)

// The fields that end a call, and the one with which gRPC's own policy marks a retry.
var (
	StatusField   = header.Named("Grpc-Status")
	MessageField  = header.Named("Grpc-Message")
	PushbackField = header.Named("Grpc-Retry-Pushback-Ms")
	ReasonField   = header.Named("Seawall-Reason")
	RetriedField  = header.Named("Grpc-Previous-Rpc-Attempts")
)

// A Status is how a call has ended.
type Status struct {
	Code Code
	// Fields are what came with it. They must not be changed.
	Fields http.Header
}

// CodeIn returns the code that headers or trailers hold. One that cannot be read is Unknown.
func CodeIn(h http.Header) (_ Code, ok bool) {
	text := header.First(h, StatusField.HTTP)
	code, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return Unknown, text != ""
	}
	return Code(code), true
}

// Reply reads what the status says for the attempt that got it, in a response with the headers h.
func (s Status) Reply(h http.Header) judge.Reply {
	fields := maps.Clone(h)
	if fields == nil {
		fields = http.Header{}
	}
	maps.Copy(fields, s.Fields)
	delay, stop := Pushback(fields[PushbackField.HTTP])
	if fields[PushbackField.HTTP] == nil {
		delay = cmp.Or(retryInfo(header.First(fields, detailsField)), header.RetryAfter(fields))
	}
	advice := Advice(fields[header.Retry.HTTP])
	return judge.Reply{
		Outcome: s.Code.Outcome(), Conflict: s.Code == Aborted, RetryAfter: delay, Waits: delay > 0, Advice: advice,
		LastWord: stop || header.IsLastWord(fields) || s.Code == Canceled && advice != hints.Safe,
	}
}

// Advice takes "safe" only as the last word, which is the gate's. One before
// that is the handler's copy of another server's.
func Advice(words []string) hints.Advice {
	switch {
	case len(words) == 0:
		return ""
	case slices.Contains(words, string(hints.No)):
		return hints.No
	}
	return hints.Advice(strings.ToLower(words[len(words)-1]))
}

// Pushback returns the delay that the values of that field ask for, or that they want no retry.
func Pushback(values []string) (delay time.Duration, stop bool) {
	if len(values) == 0 {
		return 0, false
	}
	delay, ok := header.Count(values[0], time.Millisecond)
	return delay, !ok || len(values) > 1
}

// PushbackFor returns the value that asks for delay, or for no retry, or "" if there is nothing to ask.
func PushbackFor(delay time.Duration, advice hints.Advice) string {
	switch {
	case advice == hints.No:
		return "-1"
	case delay > 0:
		return strconv.FormatInt(header.Ceil(delay, time.Millisecond), 10)
	}
	return ""
}
