package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/seawall-go/seawall/e2e/internal/built"
)

// command is the path of the built seawall.
var command string

func TestMain(m *testing.M) {
	defer built.Command("..", &command)()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A proxy is a running seawall proxy.
type proxy struct {
	address string
	// startUp is what it logged before it listened.
	startUp string
	kill    func()

	mu  sync.Mutex
	log []string
}

// logged returns the lines since startUp that hold text.
func (p *proxy) logged(text string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.log), func(line string) bool { return !strings.Contains(line, text) })
}

func (p *proxy) follow(lines *bufio.Scanner) {
	for lines.Scan() {
		p.mu.Lock()
		p.log = append(p.log, lines.Text())
		p.mu.Unlock()
	}
}

// policy writes a file with one listener before upstream, and the settings of its gate.
func policy(t *testing.T, store, gate, upstream string) string {
	path := filepath.Join(t.TempDir(), "seawall.yaml")
	text := fmt.Sprintf("store: %q\ninbound: {api: {%s}}\nproxy: [{listen: 127.0.0.1:0, to: %q, inbound: api}]\n", store, gate, upstream)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func startProxy(t *testing.T, policy string) *proxy {
	t.Helper()
	return startCommand(t, exec.Command(command, "proxy", "--policy", policy, "--log", "json"))
}

// startCommand starts a proxy whose log is JSON.
func startCommand(t *testing.T, cmd *exec.Cmd) *proxy {
	t.Helper()
	stderr := must(cmd.StderrPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &proxy{kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It may have ended.
		_ = cmd.Wait()         // It was killed.
	})}
	t.Cleanup(p.kill)
	for lines := bufio.NewScanner(stderr); lines.Scan(); p.startUp += lines.Text() + "\n" {
		var entry struct{ Msg, Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
			go p.follow(lines)
			p.address = entry.Address
			return p
		}
	}
	t.Fatalf("the proxy did not start:\n%s", p.startUp)
	return nil
}

// A bank is a payment service that knows nothing of keys: it charges for every
// request, and no two of its receipts are alike.
type bank struct {
	url     string
	mu      sync.Mutex
	charges map[string]int // by order
}

func newBank(t *testing.T) *bank {
	b := &bank{charges: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		order, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, b.charge(string(order)))
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

// charge returns the receipt.
func (b *bank) charge(order string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.charges[order]++
	return receipt(order, b.charges[order])
}

func receipt(order string, charge int) string { return fmt.Sprintf("charge %d for %s", charge, order) }

func (b *bank) charged(order string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.charges[order]
}

// An answer is a whole response. Its status is zero if none came.
type answer struct {
	status   int
	body     string
	replayed bool
}

func newClient(t *testing.T) *http.Client {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

// pay sends an order once, with itself as the key.
func pay(client *http.Client, address, order string) answer {
	req := must(http.NewRequest(http.MethodPost, "http://"+address+"/pay", strings.NewReader(order)))
	req.Header.Set("Idempotency-Key", order)
	req.GetBody = nil // or net/http would send it again by itself
	return send(client, req)
}

func send(client *http.Client, req *http.Request) answer {
	resp, err := client.Do(req)
	if err != nil {
		return answer{}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return answer{}
	}
	return answer{resp.StatusCode, string(body), resp.Header.Get("Idempotent-Replayed") == "true"}
}

// inParallel shares the numbers below n between callers.
func inParallel(callers, n int, f func(i int)) {
	var running sync.WaitGroup
	for first := range callers {
		running.Go(func() {
			for i := first; i < n; i += callers {
				f(i)
			}
		})
	}
	running.Wait()
}
