package drill

import (
	"fmt"
	"slices"

	"github.com/seawall-go/seawall/internal/sim/scenario"
	"github.com/seawall-go/seawall/internal/sim/table"
)

// cause returns the likely cause of h, from what its trial measured.
func (h *symptom) cause() string {
	cause := map[Kind]func() string{
		Collapse: h.collapseCause, Duplicate: h.duplicateCause, Spread: h.spreadCause, Harm: h.harmCause,
		Amplification: func() string { return h.trial.sys.retries(h.service) },
	}[h.kind]()
	if dry := h.trial.sys.dryRuns(h.trial.sys.around(h.service)); dry.any() {
		cause += " " + dry.sentence()
	}
	return cause
}

func (h *symptom) state(service string) state { return h.span.state(h.trial.run.Services[service]) }

func (h *symptom) collapseCause() string {
	sys, name := h.trial.sys, h.service
	now, usual, seen := h.state(name), sys.usual(name), h.trial.run.Services[name]
	load := fmt.Sprintf("%s gets %s requests a second, up from %s, and can do about %s.", name, number(now.received), number(usual.received), number(sys.margin(name).Capacity))
	multiplied := now.received > 1.3*usual.received
	cached := keep(sys.toward(name), func(l link) bool { return l.Cache != nil })
	switch {
	case h.queue != nil:
		return h.backlogCause()
	case h.trial.crashing(name, h.span):
		return fmt.Sprintf("Replicas of %s crash above %d requests, and did so %d times. Each one that comes back meets the load of those that are away, and falls over in turn.", name, sys.Services[name].CrashAbove, seen.Crashes)
	case multiplied && len(cached) > 0:
		return fmt.Sprintf("The cache of %s has gone cold, and its misses keep it so: %s Calls that time out fill no entry.", cached[0].from, load)
	case multiplied && seen.Background > seen.Received/2:
		return "Background work that reacts to each failure keeps it going: " + load
	case multiplied && slices.ContainsFunc(sys.toward(name), func(l link) bool { return sys.repeats(l) }):
		return fmt.Sprintf("Retries keep it going: %s Requests time out in its queue, it serves them all the same, and their callers ask again. %s", load, sys.retries(name))
	case len(h.endless()) > 0:
		return fmt.Sprintf("Calls from %s to %s have no timeout, so each lost reply holds a worker of %[1]s, and its connection, for good.", name, list(h.endless()))
	case now.queued > 2*usual.queued+1:
		for _, caller := range sys.ServiceNames() {
			if sys.calls(caller, name) {
				now.queued += h.state(caller).queued
			}
		}
		return fmt.Sprintf("%s works through a backlog of about %s requests, oldest first, whose callers have left. New ones wait behind those until their callers leave too. It is %s busy with no fault, so it catches up slowly or never.",
			name, number(now.queued), percent(sys.margin(name).Busy))
	}
	return h.commonest("")
}

// endless returns the services whose lost replies the bottleneck waits for without end.
func (h *symptom) endless() (services []string) {
	for _, f := range keep(h.trial.fault.parts(), Fault.losesReplies) {
		for _, l := range h.trial.sys.toward(f.Target) {
			if !l.isLoad && l.from == h.service && !h.trial.sys.guarded(l) {
				services = append(services, l.To)
			}
		}
	}
	return distinct(services)
}

func (h *symptom) spreadCause() string {
	sys, broken := h.trial.sys, h.service
	if h.trial.fault.Store {
		return fmt.Sprintf("Requests wait up to %v for the store, and those with a key eight times as long. %s", sys.StoreInForce().Timeout, h.commonest(""))
	}
	toward, own := sys.toward(broken), sys.links(h.client)
	for _, l := range toward {
		// The caller where the two ways part is the last that they share.
		shares := func(o link) bool { return !o.isLoad && o.from == l.from }
		onWay := func(service string) bool {
			return slices.ContainsFunc(own, func(o link) bool { return o.To == service })
		}
		if l.isLoad || !onWay(l.from) || l.To != broken && onWay(l.To) {
			continue
		}
		limit := "have no timeout or bulkhead"
		if sys.guarded(l) {
			limit = fmt.Sprintf("may take %v an attempt", sys.guard(l).Timeout.Attempt)
		}
		calls := fmt.Sprintf("Calls from %s to %s %s", l.from, l.To, limit)
		service, now := sys.Services[l.from], h.state(l.from)
		switch {
		case l.dispensable && slices.Contains(own, l) && now.busy < 0.8*sys.workers(l.from):
			if l.Fallback != nil && h.state(l.Fallback.To).queued > 1 {
				return fmt.Sprintf("The fallback, %s, cannot carry the load that it gets in place of %s.", l.Fallback.To, l.To)
			}
			return calls + ". It can answer without them, but its own caller gives up first."
		case sys.guarded(l) && slices.ContainsFunc(own, func(o link) bool { return shares(o) && o.Outbound == l.Outbound && o.To != l.To }) && h.refusedBy("open", "full"):
			return fmt.Sprintf("%s calls %s and other services through one guard, %s, so its breaker and bulkhead refuse them all.", l.from, l.To, l.Outbound)
		case service.Pool > 0 && service.Pool < int(sys.workers(l.from))/l.processes && now.busy >= 0.8*float64(service.Pool*l.processes):
			return fmt.Sprintf("%s, and hold the shared pool of %d connections that %s needs too.", calls, service.Pool, h.client)
		case now.busy >= 0.8*sys.workers(l.from):
			return fmt.Sprintf("%s, and hold the shared pool of %s workers that %s needs too.", calls, number(sys.workers(l.from)), h.client)
		case sys.gated(l.from) && h.refusedBy("overloaded"):
			return fmt.Sprintf("%s, and fill the gate of %s, which then sheds %s too.", calls, l.from, h.client)
		}
	}
	if name := h.trial.bottleneck(h.span); name != broken && h.state(name).received > 1.3*sys.usual(name).received {
		return fmt.Sprintf("The fault sends more load to %s, which %s needs: %s requests a second, up from %s.", name, h.client, number(h.state(name).received), number(sys.usual(name).received))
	}
	return h.commonest(broken)
}

// refusedBy reports whether a fair part of the trial's failures have one of the causes.
func (h *symptom) refusedBy(causes ...string) bool {
	run, n := &h.trial.run, 0
	for _, c := range run.Causes {
		if slices.Contains(causes, c.Cause) {
			n += c.Count
		}
	}
	return 4*n > run.Offered-run.Succeeded
}

// commonest is all that can be said when no known cause fits.
func (h *symptom) commonest(except string) string {
	for _, c := range h.trial.run.Causes {
		if c.Service != except {
			return "No known cause fits. The commonest failure is: " + table.Reason(c.Reason) + "."
		}
	}
	return "No known cause fits. Run the scenario to see the queues."
}

// retries says who repeats calls on the way to a service.
func (sys *system) retries(service string) string {
	var layers []string
	for _, l := range sys.toward(service) {
		if !sys.repeats(l) {
			continue
		}
		who, retry := l.caller()+" tries", sys.guard(l).Retry
		if sys.proxyOf(l) != scenario.NoProxy {
			who = "the proxy tries"
		} else if l.isLoad {
			who = "clients try"
		}
		layer := fmt.Sprintf("%s %s up to %d times", who, l.To, retry.Attempts)
		if retry.Budget.Off {
			layer += " with no budget"
		} else if sys.looseBudget(l) {
			layer += " with a loose budget"
		}
		if !slices.Contains(layers, layer) {
			layers = append(layers, layer)
		}
	}
	if len(layers) == 0 {
		return "No guard retries, so the further attempts are hedges or a proxy's failover."
	}
	return "For each call, " + list(layers) + "."
}
