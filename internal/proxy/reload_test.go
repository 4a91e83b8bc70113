package proxy

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// reload writes a policy and waits until it is in force.
func (r *rig) reload(format string, args ...any) {
	r.t.Helper()
	before := strings.Count(r.log.String(), "msg=reloaded")
	r.write(format, args...)
	await(r.t, "the reload", func() bool { return strings.Count(r.log.String(), "msg=reloaded") > before })
}

func refuses(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err != nil
}

func TestListenersComeAndGoAndNoRequestFails(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	old := serve(t, func(w http.ResponseWriter, r *http.Request) { <-finish; says("old")(w, r) }).URL
	kept, added := serve(t, says("kept")).URL, serve(t, says("added")).URL
	r := start(t, "admin: 0\nproxy: [{listen: '127.0.0.7:0', to: %q}, {listen: 0, to: %q}]", old, kept)
	going, staying := r.listeners[0], r.listeners[1]
	slow := together(1, func(int) { r.get("/").want(t, 200, "old") })
	await(t, "the slow request", func() bool { return going.requests.Load() == 1 })
	var done atomic.Bool
	steady := together(1, func(int) {
		for n := 0; !done.Load() && n < 2000; n++ {
			r.get("http://"+staying.address()).want(t, 200, "kept")
		}
	})

	r.reload("admin: 0\nproxy: [{listen: 'localhost:0', to: %q}, {listen: '127.0.0.8:0', to: %q}]", kept, added)
	now := r.current()
	if now[0] != staying || !refuses(going.address()) {
		t.Errorf("the one that stays is the same: %v; the one that goes refuses: %v", now[0] == staying, refuses(going.address()))
	}
	r.get("http://"+now[1].address()).want(t, 200, "added")
	r.get(r.adminURL("/state")).want(t, 200, now[1].address())
	r.get(r.adminURL("/metrics")).want(t, 200, now[1].address())
	close(finish)
	done.Store(true)
	slow()
	steady()
	r.awaitLog("stopped listening")
}

func TestAReloadWithATakenAddressOrNoListenerChangesNothing(t *testing.T) {
	t.Parallel()
	upstream := serve(t, says("old"))
	r := start(t, "proxy: {listen: 0, to: %q}", upstream.URL)
	taken, err := net.Listen("tcp", "127.0.0.9:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	// The file is tried again and again. If the second entry stayed bound, it would be the one to fail.
	r.write("proxy: [{listen: 0, to: %q}, {listen: %q, to: %[1]q}, {listen: %[3]q, to: %[1]q}]",
		serve(t, says("new")).URL, strings.Replace(taken.Addr().String(), ".9:", ".10:", 1), taken.Addr())
	r.awaitLog("cannot listen on " + taken.Addr().String())
	r.get("/").want(t, 200, "old")
	taken.Close()
	r.awaitLog("msg=reloaded")
	r.get("http://"+taken.Addr().String()).want(t, 200, "new")
	r.write("outbound: {db: {}}")
	r.awaitLog("has no listeners")
	r.get("/").want(t, 200, "new")
}

func TestARemovedListenerIsCutOffWhenItsDrainEnds(t *testing.T) {
	t.Parallel()
	const policy = "shutdown: {drain: 50ms}\nproxy: {listen: '%s:0', to: %q}"
	upstream := serve(t, hangs).URL
	r := start(t, policy, "127.0.0.1", upstream)
	going := r.listeners[0]
	defer together(1, func(int) {
		if got := r.get("/"); got.err == nil {
			t.Errorf("got %d", got.status)
		}
	})()
	await(t, "the request", func() bool { return going.requests.Load() == 1 })
	r.reload(policy, "127.0.0.2", upstream)
	r.awaitLog("cutting off what has not drained")
}

func TestBackendsComeAndGoAndThoseThatStayKeepTheirState(t *testing.T) {
	t.Parallel()
	a, b := serve(t, says("a")).URL, serve(t, says("b")).URL
	r := start(t, "proxy: {listen: 0, to: %q, backends: {match: /a/, to: %[1]q}}", a)
	_ = r.listeners[0].backends()[1].guard.Load().Force("open")
	r.reload("proxy: {listen: 0, backends: [{match: /b/, to: %q}, {match: /a/, to: %q}]}", b, a)
	r.get("/a/").want(t, 503, "open")
	r.get("/b/").want(t, 200, "b")
	r.get("/").want(t, 404, "no backend")
}
