package scenario

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/routing"
	"github.com/seawall-go/seawall/internal/check/route"
)

// A Target is where a call lands.
type Target struct {
	Method, Path string
	// Handler is an index of the service's Handlers.
	Handler int
	// Gate is the route of the service's gate that matches, or the zero value.
	Gate inbound.Route
	// Kind is the kind of work that the gate's shedder takes the request for.
	Kind string
}

// Reads reports whether the method is a safe one, which does no harm if it runs twice.
func (t Target) Reads() bool { return header.IsSafe(t.Method) }

// Target finds the handler and the gate's route for c, as a server would.
func (s *Scenario) Target(c Call) (Target, error) {
	t := Target{Method: http.MethodGet, Path: cmp.Or(c.Route, "/")}
	if words := strings.Fields(c.Route); len(words) == 2 {
		t.Method, t.Path = words[0], words[1]
	}
	request, err := http.NewRequest(t.Method, t.Path, nil)
	if err != nil || request.URL.Path != t.Path || t.Path[0] != '/' || strings.Contains(t.Path, " ") || t.Method != strings.ToUpper(t.Method) {
		return t, fmt.Errorf("%q is not a request; write a path such as /search, or POST /checkout", c.Route)
	}
	service := s.Services[c.To]
	if t.Handler = match(request, service.Routes, func(r Route) string { return r.Match }); t.Handler < 0 {
		t.Handler = len(service.Routes)
	}
	routes := s.Inbound[service.Inbound].Routes
	if i := match(request, routes, func(r inbound.Route) string { return r.Match }); i >= 0 {
		t.Gate = routes[i]
	}
	t.Kind = routing.Kind(t.Method, t.Path, t.Gate.Match)
	return t, nil
}

// Handler returns what the service does for c. The scenario must have passed its Check.
func (s *Scenario) Handler(c Call) Route {
	t, _ := s.Target(c)
	return s.Services[c.To].Handlers()[t.Handler]
}

// match returns the index of the route that serves request, or -1.
func match[R any](request *http.Request, routes []R, pattern func(R) string) int {
	var table route.Table
	for _, r := range routes {
		_ = table.Add(pattern(r)) // Check reports a wrong one.
	}
	found, _ := table.Match(request)
	return slices.IndexFunc(routes, func(r R) bool { return found != "" && pattern(r) == found })
}

// PriorityOf returns the priority that the load's requests have past the first gate.
func (s *Scenario) PriorityOf(l *Load) seawall.Priority {
	t, _ := s.Target(l.Call())
	return cmp.Or(t.Gate.Priority, l.Priority)
}
