package seawall_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/constantwork"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/outbound"
)

func TestAnUpdateKeepsTheName(t *testing.T) {
	guard, _ := outbound.New(outbound.Config{Name: "a"})
	gate, _ := inbound.New(inbound.Config{Name: "a"})
	page, _ := fallback.New(fallback.Config{Name: "a"})
	poller, _ := constantwork.NewPoller(constantwork.PollerConfig{Name: "a"}, constantwork.File("unread"), func([]byte) error { return nil })
	resolver, _ := constantwork.NewResolver(constantwork.ResolverConfig{Name: "a"}, nil)
	checker, _ := constantwork.NewChecker(constantwork.CheckerConfig{Name: "a"}, func(context.Context, string) error { return nil })
	for name, refusals := range map[string]int{"": 0, "a": 0, "b": 6} {
		err := errors.Join(
			errors.New("updated"),
			guard.Update(outbound.Config{Name: name}),
			gate.Update(inbound.Config{Name: name}),
			page.Update(fallback.Config{Name: name}),
			poller.Update(constantwork.PollerConfig{Name: name}),
			resolver.Update(constantwork.ResolverConfig{Name: name}),
			checker.Update(constantwork.CheckerConfig{Name: name}),
		)
		names := guard.Stats().Name + gate.Stats().Name + page.Stats().Name + poller.Stats().Name + resolver.Stats().Name + checker.Stats().Name
		if want := "updated" + strings.Repeat("\n"+`Name: an update cannot change "a" to "b"; leave it out`, refusals); err.Error() != want || names != "aaaaaa" {
			t.Errorf("after %q the names are %q: %v", name, names, err)
		}
	}
	err := guard.Update(outbound.Config{Name: "b", MaxHosts: -1})
	if err == nil || !strings.Contains(err.Error(), "Name:") || !strings.Contains(err.Error(), "MaxHosts:") {
		t.Errorf("a wrong name and a wrong number gave %v", err)
	}
}
