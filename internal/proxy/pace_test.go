package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	slowUpload   = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 8\r\n\r\nhalf"
	slowDownload = "GET /endless HTTP/1.1\r\nHost: a\r\n\r\n"
)

// beforeBodies runs a proxy whose gate and guard have the given settings.
func beforeBodies(t *testing.T, gate, guard string) *rig {
	return start(t, "{inbound: {a: {%s}}, outbound: {b: {%s}}, proxy: [{listen: 0, to: %q, inbound: a, outbound: b}]}", gate, guard,
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			switch r.URL.Path {
			case "/endless":
				_, _ = io.Copy(w, zeros{})
			case "/hang":
				hangs(w, r)
			}
			fmt.Fprintf(w, "got %s.", body)
		}).URL)
}

func statusLine(conn io.Reader) string {
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return line
}

func TestASlowClientHoldsNoSlotAndTeachesNoLatency(t *testing.T) {
	t.Parallel()
	r := beforeBodies(t, "shed: {limit: 1}", "bulkhead: {limit: 1}")
	upload := r.dial(slowUpload)
	await(t, "the upload to be a stream", func() bool { return r.guard().Streams == 1 })
	download := r.dial(slowDownload)
	await(t, "the download to be a stream", func() bool { return r.guard().Streams == 2 })
	fmt.Fprint(upload, "rest")
	if line := statusLine(upload); !strings.Contains(line, "200") {
		t.Error(line)
	}
	await(t, "the upload to end", func() bool { return r.gate().Streams == 1 })
	if gate, guard := r.gate(), r.guard(); gate.Latency.P99 != 0 || guard.Latency.P99 != 0 {
		t.Errorf("the latencies are %v and %v", gate.Latency, guard.Latency)
	}
	r.get("/").want(t, 200, "got .")
	download.Close()
	await(t, "the streams to end", func() bool { return r.gate().Streams+r.guard().Streams == 0 })
}

func TestClientsThatStallAreCutOffAndLeaveTheBreakerClosed(t *testing.T) {
	t.Parallel()
	r := beforeBodies(t, "read_timeout: 1s", "breaker: {consecutive: 1}")
	r.dial(slowUpload)
	r.dial(slowDownload)
	await(t, "both to be cut off", func() bool { return r.gate().Failed+r.gate().Ignored == 2 })
	if r.guard().Breaker.Opened != 0 || r.upstream(0).LastFailure() != nil {
		t.Errorf("the upstream was blamed: %+v", r.guard())
	}
}

func TestASlowDownloadDoesNotKeepTheBreakerHalfOpen(t *testing.T) {
	t.Parallel()
	r := beforeBodies(t, "", "breaker: {cooldown: 1ms, probes: 1}")
	guard := r.listeners[0].backends()[0].guard.Load()
	_, _ = guard.Force("open"), guard.Force("")
	await(t, "the cooldown", func() bool { return r.guard().Breaker.State == "half_open" })
	r.dial(slowDownload)
	await(t, "the breaker to close", func() bool { return r.guard().Breaker.State == "closed" })
}

func TestTheTimeoutStartsWhenASlowUploadEnds(t *testing.T) {
	t.Parallel()
	r := beforeBodies(t, "timeout: 1s", "")
	answered, unanswered := r.dial(slowUpload), r.dial(strings.Replace(slowUpload, "/", "/hang", 1))
	time.Sleep(1200 * time.Millisecond)
	fmt.Fprint(answered, "rest")
	fmt.Fprint(unanswered, "rest")
	if first, second := statusLine(answered), statusLine(unanswered); !strings.Contains(first, "200") || !strings.Contains(second, "504") {
		t.Error(first, second)
	}
}

func TestAClientsOwnDeadlineCoversItsSlowUpload(t *testing.T) {
	t.Parallel()
	r := beforeBodies(t, "", "")
	if line := statusLine(r.dial(strings.Replace(slowUpload, "Host", "Seawall-Timeout-Ms: 500\r\nHost", 1))); !strings.Contains(line, "504") {
		t.Error(line)
	}
}

func TestSlowClientsBeyondTheCapOnStreamsAreRefused(t *testing.T) {
	t.Parallel()
	r := beforeBodies(t, "max_streams: 1", "")
	r.dial(slowUpload)
	await(t, "a stream", func() bool { return r.gate().Streams == 1 })
	if line := statusLine(r.dial(slowUpload)); !strings.Contains(line, "503") {
		t.Error(line)
	}
	r.dial(slowDownload)
	await(t, "the download to be cut off", func() bool { return r.gate().Refused.Full == 2 && r.upstream(0).Load() == 1 })
}

func TestAStreamRouteIsOneAtTheGuardToo(t *testing.T) {
	t.Parallel()
	r := beforeBodies(t, "routes: [{match: /hang, stream: true}]", "")
	r.dial("GET /hang HTTP/1.1\r\nHost: a\r\n\r\n")
	await(t, "a stream", func() bool { return r.guard().Streams == 1 })
}

func TestAGuardWaitsAsLongAsTheLongestRouteUnlessItSaysOtherwise(t *testing.T) {
	t.Parallel()
	r := start(t, `{inbound: {a: {timeout: 2s, routes: [{match: /report, timeout: 90s}, {match: /poll, stream: true, timeout: 1h}]}},
		outbound: {unset: {}, set: {timeout: {attempt: 1s}}},
		proxy: [{listen: 0, to: %q, inbound: a}, {listen: 0, to: %[1]q, inbound: a, outbound: unset}, {listen: 0, to: %[1]q, inbound: a, outbound: set}, {listen: 0, to: %[1]q}]}`, dead(t))
	for i, want := range []time.Duration{90 * time.Second, 90 * time.Second, time.Second, 30 * time.Second} {
		if got := r.listeners[i].backends()[0].guard.Load().Config().Timeout; got.Attempt != want || i < 3 && got.Read != time.Hour {
			t.Errorf("listener %d has %+v, want attempts of %v", i, got, want)
		}
	}
}
