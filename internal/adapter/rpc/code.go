package rpc

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/judge"
	"github.com/seawall-go/seawall/internal/adapter/problem"
)

// A Code is a status code of gRPC, which Connect shares.
type Code uint32

// The codes that Seawall names.
const (
	OK                Code = 0
	Canceled          Code = 1
	Unknown           Code = 2
	InvalidArgument   Code = 3
	DeadlineExceeded  Code = 4
	AlreadyExists     Code = 6
	ResourceExhausted Code = 8
	Aborted           Code = 10
	Internal          Code = 13
	Unavailable       Code = 14
)

// A spelling is Connect's name for a code, and its HTTP status.
type spelling struct {
	name   string
	status int
}

var spellings = []spelling{
	{"ok", 200}, {"canceled", problem.StatusClientLeft}, {"unknown", 500}, {"invalid_argument", 400},
	{"deadline_exceeded", 504}, {"not_found", 404}, {"already_exists", 409}, {"permission_denied", 403},
	{"resource_exhausted", 429}, {"failed_precondition", 400}, {"aborted", 409}, {"out_of_range", 400},
	{"unimplemented", 501}, {"internal", 500}, {"unavailable", 503}, {"data_loss", 500}, {"unauthenticated", 401},
}

func (c Code) spelling() spelling {
	if c < Code(len(spellings)) {
		return spellings[c]
	}
	return spelling{"code_" + strconv.FormatUint(uint64(c), 10), http.StatusBadRequest} // A service's own code is an answer.
}

func (c Code) String() string { return c.spelling().name }

// HTTPStatus returns the status that means the same.
func (c Code) HTTPStatus() int { return c.spelling().status }

// Outcome is the usual outcome of a call that ends with c.
func (c Code) Outcome() seawall.Outcome {
	if c == Canceled {
		return seawall.Ignored
	}
	return judge.Status(c.HTTPStatus())
}

// errorNamed returns the code of one of Connect's errors.
func errorNamed(name string) Code {
	if i := slices.IndexFunc(spellings, func(s spelling) bool { return s.name == name }); i > 0 {
		return Code(i)
	}
	return Unknown
}

// CodeOf returns the code of a gate's answer.
func CodeOf(p problem.Problem) Code {
	switch p.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return InvalidArgument
	case http.StatusConflict:
		return Aborted
	case http.StatusGone:
		return AlreadyExists
	case http.StatusTooManyRequests:
		return ResourceExhausted
	case problem.StatusClientLeft:
		return Canceled
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		return Unavailable
	case http.StatusGatewayTimeout:
		return DeadlineExceeded
	}
	return Internal
}
