package rpc

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/seawall-go/seawall/internal/adapter/problem"
)

// Answer spells a gate's answer to a request in p, whose content type was kind. It sets
// the headers, and returns the HTTP status and the body. In gRPC that is a trailers-only
// response, which is the only kind that a client's own policy retries.
func (p Protocol) Answer(h http.Header, kind string, answer problem.Problem) (status int, body []byte) {
	for _, name := range [...]string{"Trailer", "Grpc-Status-Details-Bin", StatusField.HTTP, MessageField.HTTP, PushbackField.HTTP} {
		delete(h, name) // These would describe the answer that the handler had in mind.
		delete(h, http.TrailerPrefix+name)
	}
	h.Set("Content-Type", kind)
	code := CodeOf(answer)
	h.Set(ReasonField.HTTP, answer.Reason)
	if pushback := PushbackFor(answer.RetryAfter, ""); pushback != "" {
		h.Set(PushbackField.HTTP, pushback)
	}
	failure := connectError{code.String(), answer.Detail, answer.Reason}
	switch p {
	case ConnectUnary:
		h.Set("Content-Type", "application/json")
		body, _ = json.Marshal(failure) // Strings cannot fail.
		return code.HTTPStatus(), body
	case ConnectStream:
		body, _ = json.Marshal(map[string]connectError{"error": failure})
		return http.StatusOK, Frame(endStreamFlag, body)
	}
	SetStatus(h, answer)
	return http.StatusOK, nil
}

type connectError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Reason  string `json:"reason"`
}

// SetStatus puts a gate's answer in gRPC's headers or trailers. No detail has a letter that needs escaping.
func SetStatus(h http.Header, answer problem.Problem) {
	h.Set(StatusField.HTTP, strconv.Itoa(int(CodeOf(answer))))
	h.Set(MessageField.HTTP, answer.Detail)
	h.Set(ReasonField.HTTP, answer.Reason)
}

// Frame returns content with its prefix.
func Frame(flags byte, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(content))), content...)
}
