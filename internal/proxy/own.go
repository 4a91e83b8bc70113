package proxy

import (
	"iter"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
)

// ownPolicies are those of a proxy that the file's set does not hold. They come and go with reloads.
type ownPolicies struct{ proxy *Proxy }

// Observe adds an observer of them all, and of the listeners' fallbacks.
func (o ownPolicies) Observe(observer seawall.Observer) { o.proxy.observers.Add(observer) }

// Gates lists the listeners' own gates, while those serve.
func (o ownPolicies) Gates() iter.Seq2[string, *inbound.Gate] {
	return func(yield func(string, *inbound.Gate) bool) {
		for _, l := range o.proxy.current() {
			if l.gate.Load() == l.ownGate && !yield(l.ownGate.Config().Name, l.ownGate) {
				return
			}
		}
	}
}

// Guards lists the backends' own guards, while those serve.
func (o ownPolicies) Guards() iter.Seq2[string, *outbound.Guard] {
	return func(yield func(string, *outbound.Guard) bool) {
		for _, b := range o.backends() {
			if b.guard.Load() == b.ownGuard && !yield(b.ownGuard.Config().Name, b.ownGuard) {
				return
			}
		}
	}
}

// Parts lists the backends' resolvers and checkers.
func (o ownPolicies) Parts() (parts []observable) {
	for _, b := range o.backends() {
		parts = append(parts, b.pool.resolver, b.pool.checker)
	}
	return parts
}

func (o ownPolicies) backends() (all []*backend) {
	for _, l := range o.proxy.current() {
		all = append(all, l.backends()...)
	}
	return all
}
