package drill

import (
	"net/http"
	"slices"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/outbound"
)

// duplicates returns a symptom for each service that ran a write again.
func (t *trial) duplicates() (found []*symptom) {
	for _, name := range t.sys.ServiceNames() {
		n := t.run.Services[name].Duplicated
		if n > 0 && slices.ContainsFunc(t.sys.Load, func(l scenario.Load) bool { return t.sys.writes(l.Call(), name) }) {
			found = append(found, &symptom{trial: t, kind: Duplicate, service: name, span: t.during(), got: float64(n)})
		}
	}
	return found
}

// idempotent reports whether HTTP promises that a call may run twice, as it does of a PUT or a DELETE.
func (sys *system) idempotent(c scenario.Call) bool {
	target, _ := sys.Target(c)
	return target.Reads() || target.Method == http.MethodPut || target.Method == http.MethodDelete
}

// writes reports whether a call leads to a write that must not run twice, at a service or, if that is empty, at any.
func (sys *system) writes(c scenario.Call, service string) bool {
	return slices.ContainsFunc(sys.caused([]link{{Call: c}}), func(l link) bool {
		return (service == "" || l.To == service) && !sys.idempotent(l.Call)
	})
}

// unguardedWrites reports whether a link's caller has a call to that service that leads to a write and has no guard.
func (sys *system) unguardedWrites(l link) bool {
	return slices.ContainsFunc(sys.links(""), func(o link) bool {
		return o.caller() == l.caller() && o.To == l.To && o.Outbound == "" && sys.writes(o.Call, "")
	})
}

// repeaters returns the links that may ask again for what leads to a write at a service.
func (sys *system) repeaters(service string) []link {
	return keep(sys.toward(service), func(l link) bool {
		again := sys.repeats(l)
		if sys.proxyOf(l) == scenario.NoProxy {
			again = (again || l.Async != nil) && l.Verb != scenario.Once || l.Verb == scenario.Hedge
		}
		return again && sys.writes(l.Call, service)
	})
}

// takesKeys reports whether the gate that a call meets keeps idempotency keys.
func (sys *system) takesKeys(c scenario.Call) bool {
	target, _ := sys.Target(c)
	config := target.Gate.Idempotency
	if config == nil {
		config = sys.Inbound[sys.Services[c.To].Inbound].Idempotency
	}
	return config != nil && !config.Off
}

func (sys *system) sharesKeys(service string) bool {
	return sys.Store != nil || sys.Services[service].SharedKeys
}

// losesKeys reports whether a repeat can meet a replica that does not know its key.
func (sys *system) losesKeys(service string) bool {
	return !sys.sharesKeys(service) && !sys.GateIsProxy(sys.Services[service]) &&
		(sys.Services[service].MostReplicas() > 1 || sys.feels(Fault{Kind: restart, Target: service}))
}

func (h *symptom) duplicateCause() string {
	sys := h.trial.sys
	var reasons []string
	for _, l := range sys.repeaters(h.service) {
		lacks := "with no idempotency key"
		switch {
		case !l.Keyed:
		case sys.behindKeys(l):
			lacks = "with a key, since the proxy has retry_keyed, but nothing behind the proxy keeps keys"
		case !sys.takesKeys(l.Call):
			lacks = "with a key, but no gate there keeps keys"
		case sys.losesKeys(l.To):
			lacks = "with a key, but its replicas keep their keys in their own memory"
		default:
			continue
		}
		reasons = append(reasons, l.words()+" are repeated "+lacks)
	}
	if len(reasons) == 0 {
		return "The calls have idempotency keys, but a repeat is not known by its key: the record was lost, or the call was made again with a new key."
	}
	return "A caller that gets no answer cannot know whether the write ran, and " + list(distinct(reasons)) + "."
}

// keys makes repeats safe. A read can carry no key, so one that leads to a write is made
// once, and so is a call that is repeated behind the gate.
func keys(p *patch) {
	var keyed []string
	var unsafe []link
	burden := aDefault
	for _, l := range p.sys.repeaters(p.service) {
		if target, _ := p.sys.Target(l.Call); target.Reads() || p.sys.behindKeys(l) {
			unsafe = append(unsafe, l)
			continue
		}
		unshared := p.sys.losesKeys(l.To)
		if unshared || !l.Keyed || !p.sys.takesKeys(l.Call) {
			keyed = append(keyed, l.words())
		}
		if !l.Keyed {
			burden = aCodeChange
			p.editLink(l, func(c *scenario.Call) { c.Keyed = true })
		}
		if !p.sys.takesKeys(l.Call) {
			p.ownGate(l.To, func(c *inbound.Config) { c.Idempotency = new(idempotency.Config) })
		}
		if unshared { // That takes a store, which only its owner can name.
			burden = aCodeChange
			edit(&p.sys.Services, l.To, func(s *scenario.Service) { s.SharedKeys = true })
		}
	}
	p.name(burden, "idempotency keys for %s", distinct(keyed))
	p.neverRepeat(unsafe)
}

func once(p *patch) { p.neverRepeat(p.sys.repeaters(p.service)) }

// neverRepeat gives the links the verb once. A proxy knows no verbs, so its retries are turned off.
func (p *patch) neverRepeat(links []link) {
	var calls []string
	var proxied []link
	for _, l := range links {
		if p.sys.proxyOf(l) != scenario.NoProxy {
			proxied = append(proxied, l)
			continue
		}
		calls = append(calls, l.words())
		p.editLink(l, func(c *scenario.Call) { c.Verb, c.Keyed = scenario.Once, false })
	}
	p.name(aCodeChange, "the verb once to %s", distinct(calls))
	p.stopRetries(proxied)
}

// noRetries is the cure that needs no change of code.
func noRetries(p *patch) { p.stopRetries(keep(p.sys.repeaters(p.service), p.sys.repeats)) }

func (p *patch) stopRetries(links []link) {
	var calls, proxies []string
	for _, l := range links {
		if i := p.sys.proxyOf(l); i != scenario.NoProxy && !p.sys.idempotent(l.Call) && p.sys.Proxy[i].Rules != policyfile.LibraryRules {
			proxies, p.sys.Proxy[i].RetryKeyed = append(proxies, l.To), false
		} else {
			calls = append(calls, l.words())
			p.ownGuard(l, func(c *outbound.Config) { c.Retry.Off = true })
		}
	}
	p.name(aDefault, "retry: off to %s", distinct(calls))
	p.name(aDefault, "retry_keyed: false to the proxy for %s", distinct(proxies))
}

// editLink changes the calls that ask what a link asks, through the same guard.
func (p *patch) editLink(l link, change func(*scenario.Call)) {
	p.editCalls(l, func(c *scenario.Call) {
		if c.To == l.To && c.Route == l.Route && c.Outbound == l.Outbound && c.Verb == l.Verb {
			change(c)
		}
	})
}
