package lab

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/seawall-go/seawall/internal/config/document"
)

// A refusal is an error that is the request's fault.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func badInput(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

func (l *Lab) explain(r *http.Request, err error) (status int, name string, data any) {
	status = http.StatusInternalServerError
	if problems, ok := errors.AsType[document.Problems](err); ok {
		return http.StatusUnprocessableEntity, "problems", problems
	} else if refusal, ok := errors.AsType[*refusal](err); ok {
		status = refusal.status
	}
	if r.Method == http.MethodPost {
		return status, "refused", err.Error()
	}
	return status, "lost", struct {
		frame
		Why string
	}{frame{Menu: l.chapters, Title: "Not here"}, err.Error()}
}
