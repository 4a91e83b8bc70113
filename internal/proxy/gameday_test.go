package proxy

import (
	"net/http"
	"testing"
)

func TestAGameDayFailsAListenersOwnGuardAndBlamesNoUpstream(t *testing.T) {
	r := start(t, "proxy: [{listen: 0, to: %q}]\nadmin: {listen: 'localhost:0', allow_faults: true}", serve(t, says("well")).URL)
	fault := "http://" + r.admin.address() + "/outbound/" + r.guard().Name + "/fault"
	for _, kind := range []string{"error", "lost_reply"} {
		r.send(http.MethodPut, fault, `{"kind": "`+kind+`"}`).want(t, 200, kind)
		for range 4 {
			r.send(http.MethodPost, "/", "order").want(t, 502, `"failed"`)
		}
	}
	r.awaitLog("pattern=fault state=injected")
	r.send(http.MethodDelete, fault, "").want(t, 200, "no fault")
	if r.upstream(0).Aside() || r.guard().Failed != 8 {
		t.Errorf("aside: %v; the guard has %+v", r.upstream(0).Aside(), r.guard().Counts)
	}
	r.get("/").want(t, 200, "well")
}

func TestTheFilesDryRunReachesAListenersOwnGateAndGuard(t *testing.T) {
	r := start(t, "dry_run: true\nproxy: [{listen: 0, to: %q}]", serve(t, says("well")).URL)
	if !r.gate().DryRun || !r.guard().DryRun {
		t.Errorf("the gate's dry run is %v, and the guard's %v", r.gate().DryRun, r.guard().DryRun)
	}
}
