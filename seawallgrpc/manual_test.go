package seawallgrpc_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/policy"
)

func TestThePolicyFileInTheManualNamesMethods(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "seawall.yaml")
	file := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(must(os.ReadFile("../docs/grpc.md")))[1]
	check(os.WriteFile(path, file, 0o600))
	gate := must(must(policy.Load(path)).Gate("api"))
	conn := dial(t, gated(t, gate, cart{unary: priorityOf, stream: obeys.stream}).address())
	says := func(method string, pairs ...string) string {
		got := call(t.Context(), conn, method, "", pairs...)
		return got.reply + got.last("seawall-reason")
	}
	got := strings.Join([]string{says(get), says(put), says(get), says(checkout), says(checkout, key, "k")}, " ")
	if got != "low low rate_limited key_missing critical" {
		t.Error(got)
	}
	if err := drain(must(open(t.Context(), conn, watch))); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a stream of the service: %v", err)
	}
	if err := drain(must(open(t.Context(), conn, chat))); status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("a silent stream: %v", err)
	}
	eventually(t, "its handler returned", func() bool { return gate.Stats().Failed == 1 })

	check(gate.Update(inbound.Config{RateLimit: onceAnHour, Routes: []inbound.Route{{Match: "/shop.Cart/", Exempt: true}}}))
	before := gate.Stats().Counts
	stream := must(open(t.Context(), conn, watch))
	say(stream, "nothing")
	if got, err := says(get)+" "+says(checkout), drain(stream); got != "normal normal" || err != nil || gate.Stats().Counts != before {
		t.Errorf("once exempt: %s and %v, with %+v", got, err, gate.Stats().Counts)
	}
}
