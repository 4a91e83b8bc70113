package admin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/admin"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/shed"
)

func clientsOf(t *testing.T, gate *inbound.Gate) (lines []string) {
	t.Helper()
	h := admin.Handler(admin.Config{Gates: maps.All(map[string]*inbound.Gate{"api": gate})})
	var list struct{ Clients []map[string]any }
	if err := json.Unmarshal(ask(h, loopback, "GET", site+"/refusals", "").Body.Bytes(), &list); err != nil {
		t.Fatal(err)
	}
	for _, c := range list.Clients {
		lines = append(lines, fmt.Sprint(c["count"], " ", c["policy"], " ", c["client"], " ", c["reason"]))
	}
	return lines
}

func TestTheClientsRefusedMostStandOutFromACrowd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, _ := inbound.New(inbound.Config{RateLimit: hourly})
		twice := func(client string) {
			for range 2 {
				_ = gate.Do(t.Context(), client, succeed)
			}
		}
		for round := range 20 {
			for range 10 {
				twice("192.0.2.1")
			}
			for range 5 {
				twice("sesame")
			}
			for i := range 300 { // These would push the two out of a list of the latest.
				twice(fmt.Sprint(round, "-", i))
			}
		}
		lines := clientsOf(t, gate)
		if wantLines(t, lines[:2], "399 api 192.0.2.1 rate_limited", "199 api sha256:d0c04f4b1951 rate_limited"); len(lines) > 100 {
			t.Errorf("there are %d", len(lines))
		}
		time.Sleep(11 * time.Minute)
		wantLines(t, clientsOf(t, gate))
		twice("192.0.2.1")
		wantLines(t, clientsOf(t, gate), "2 api 192.0.2.1 rate_limited")
	})
}

func TestAClientThatIsShedIsRankedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, _ := inbound.New(inbound.Config{Shed: shed.Config{Limit: 1}})
		_ = gate.Do(t.Context(), "192.0.2.1", func(context.Context) error {
			_ = gate.Do(t.Context(), "", succeed)
			return gate.Do(t.Context(), "192.0.2.2", succeed)
		})
		wantLines(t, clientsOf(t, gate), "1 api 192.0.2.2 overloaded")
	})
}
