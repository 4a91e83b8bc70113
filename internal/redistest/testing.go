package redistest

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

// New returns a server that lasts as long as the test. If none is installed the
// test is skipped, or in CI fails.
func New(t testing.TB, args ...string) *Server {
	t.Helper()
	s, err := Start(t.TempDir(), args...)
	if errors.Is(err, ErrMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

// NewCluster returns three servers that share the slots of a cluster.
func NewCluster(t testing.TB) []*Server {
	t.Helper()
	const size, slots = 3, 16384
	var nodes []*Server
	var meetings []string
	for i := range size {
		bus, err := FreePort()
		if err != nil {
			t.Fatal(err)
		}
		node := New(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		for _, command := range append(meetings, fmt.Sprint("CLUSTER ADDSLOTSRANGE ", i*slots/size, (i+1)*slots/size-1)) {
			if _, err := node.Do(command); err != nil {
				t.Fatalf("%s: %v", command, err)
			}
		}
		nodes = append(nodes, node)
		meetings = append(meetings, "CLUSTER MEET "+strings.Replace(node.Address, ":", " ", 1)+" "+bus)
	}
	for _, node := range nodes {
		if err := await(func() bool {
			info, _ := node.Do("CLUSTER INFO")
			return strings.Contains(info, "cluster_state:ok")
		}); err != nil {
			t.Fatalf("the cluster: %v", err)
		}
	}
	return nodes
}
