package scenario

import (
	"fmt"
	"slices"

	"github.com/seawall-go/seawall/internal/check"
)

// ineffective lists what a scenario that passed its Check says to no effect. It could
// run, but its author would trust a result that tested something else.
func (s *Scenario) ineffective() error {
	var p check.Problems
	s.ineffectiveListeners(&p)
	for _, name := range s.ServiceNames() {
		for field, call := range s.Services[name].AllCalls("Services[" + name + "]") {
			s.ineffectiveCall(&p, field, call)
		}
	}
	for i := range s.Load {
		s.ineffectiveCall(&p, fmt.Sprintf("Load[%d]", i), s.Load[i].Call())
	}
	for i := range s.Faults {
		s.ineffectiveFault(&p, fmt.Sprintf("Faults[%d]", i), &s.Faults[i])
	}
	for i := range s.Expect {
		ineffectiveExpectation(&p, fmt.Sprintf("Expect[%d]", i), &s.Expect[i])
	}
	return p.Err()
}

func (s *Scenario) ineffectiveCall(p *check.Problems, field string, call Call) {
	s.ineffectiveBalance(p, field, call)
	service := s.Services[call.To]
	target, _ := s.Target(call)
	if n := len(service.Routes); n > 0 && target.Handler == n && service.Work == (Time{}) && service.CPU == (Time{}) && len(service.Calls) == 0 {
		p.Add(field+".Route", "%s %s matches no route of %s, and would always succeed at once; fix it, or add a route", target.Method, target.Path, call.To)
	}
}

func (s *Scenario) ineffectiveFault(p *check.Problems, field string, f *Fault) {
	if f.Store {
		s.ineffectiveStoreFault(p, field, f)
		return
	}
	service := s.Services[f.Service]
	if f.Slow > 1 && !service.UsesCPU() && !slices.ContainsFunc(service.Handlers(), func(r Route) bool { return r.Work != Time{} }) {
		p.Add(field+".Slow", "%s has no work to slow down; give it some, such as work: 10ms", f.Service)
	}
	if _, workers, _ := service.Size(); f.LostCapacity > 0 && !service.UsesCPU() && WorkersLeft(workers, 1-f.LostCapacity) == workers {
		p.Add(field+".LostCapacity", "that share of %d rounds to no worker; give a larger one, or use slow", workers)
	}
	if f.Cold && !service.HasCache() {
		p.Add(field+".Cold", "%s has no cache to empty; name the service that makes a call with a cache", f.Service)
	}
}

func ineffectiveExpectation(p *check.Problems, field string, e *Expectation) {
	var used Scope
	for _, f := range e.Figures() {
		used = Scope{used.Span || f.Scope.Span, used.Clients || f.Scope.Clients, used.Service || f.Scope.Service}
	}
	if !used.Span && (e.From != 0 || e.To != 0) {
		p.Add(field, "recover is about the whole run; leave out from and to")
	}
	if !used.Clients && (e.Client != "" || e.Priority != nil) {
		p.Add(field, "peak, backlog, age and recover are about all clients; leave out client and priority")
	}
	if !used.Service && e.Service != "" {
		p.Add(field+".Service", "it only applies to amplification, wasted, duplicated, peak, backlog and age; leave it out")
	}
}
