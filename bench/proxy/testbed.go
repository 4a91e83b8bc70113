package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
)

// A testbed starts the proxies of one run, before one upstream.
type testbed struct {
	binary   string
	upstream *process
	clients  int // that the limit on open files leaves room for, in every proxy
}

type process struct {
	name, address string
	cmd           *exec.Cmd
}

func (p *process) url() string { return "http://" + p.address }

func newTestbed(binary string) *testbed {
	if binary == "" {
		binary = harness.Seawall()
	}
	bed := &testbed{binary: binary, clients: min(descriptorLimit()*43/100, 20_000)}
	bed.upstream = bed.nginxWith("upstream", "", `return 200 "Hello, world\n";`)
	return bed
}

// contestants starts the proxies that are loaded. The others are compared with the first.
func (bed *testbed) contestants(earlier string) []*process {
	all := []*process{bed.seawall(bed.upstream), bed.observed()}
	if earlier != "" {
		all = append(all, startSeawall("the earlier seawall", earlier, bed.upstream))
	}
	return append(all, bed.caddy(), bed.nginx(), bed.haproxy(), startRole("buffered", "ReverseProxy with a BufferPool", bed.upstream))
}

// start runs the command for a free address, and waits until it listens.
func start(name string, command func(address string) []string) *process {
	p := &process{name: name, address: harness.FreeAddress()}
	args := command(p.address)
	p.cmd = exec.Command(args[0], args[1:]...)
	p.cmd.Stderr, p.cmd.Env = os.Stderr, append(os.Environ(), "XDG_CONFIG_HOME="+harness.Dir(), "XDG_DATA_HOME="+harness.Dir())
	harness.Start(p.cmd, p.address)
	return p
}

func (bed *testbed) seawall(to *process) *process { return startSeawall("seawall", bed.binary, to) }

func startSeawall(name, binary string, to *process) *process {
	return start(name, func(address string) []string {
		return []string{binary, "proxy", "--listen", address, "--to", to.url()}
	})
}

// observed starts a seawall that logs every request to a file, and counts it for its admin listener.
func (bed *testbed) observed() *process {
	return start("seawall with the access log and metrics", func(address string) []string {
		return []string{bed.binary, "proxy", "--policy", harness.WriteFile("observed.yaml", fmt.Sprintf(
			"{access_log: {to: %q}, admin: %q, proxy: [{listen: %q, to: %q}]}",
			filepath.Join(harness.Dir(), "access.log"), harness.FreeAddress(), address, bed.upstream.url()))}
	})
}

func startRole(role, name string, to *process) *process {
	return start(name, func(address string) []string { return []string{os.Args[0], "-role", role, address, to.url()} })
}

func (bed *testbed) caddy() *process {
	return start("caddy", func(address string) []string {
		return []string{"caddy", "run", "--config", harness.WriteFile("caddy.json", fmt.Sprintf(`{
			"admin": {"disabled": true},
			"logging": {"logs": {"default": {"level": "FATAL"}}},
			"apps": {"http": {"servers": {"bench": {"listen": [%q], "routes": [{"handle": [{
				"handler": "reverse_proxy", "upstreams": [{"dial": %q}],
				"transport": {"protocol": "http", "compression": false, "keep_alive": {"max_idle_conns_per_host": 1024}}
			}]}]}}}}}`, address, bed.upstream.address))}
	})
}

func (bed *testbed) nginx() *process {
	return bed.nginxWith("nginx", "upstream one { server "+bed.upstream.address+"; keepalive 1024; keepalive_requests 1000000000; }",
		`proxy_pass http://one; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header X-Forwarded-For $remote_addr;`)
}

func (bed *testbed) haproxy() *process {
	return start("haproxy", func(address string) []string {
		return []string{installed("haproxy"), "-db", "-f", harness.WriteFile("haproxy.cfg", fmt.Sprintf(`
			global
				maxconn %d
			defaults
				mode http
				option forwardfor
				http-reuse always
				timeout connect 10s
				timeout client 2m
				timeout server 2m
			listen bench
				bind %s
				server one %s
`, bed.clients+64, address, bed.upstream.address))}
	})
}

func installed(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return "/usr/sbin/" + name // which is not on every user's path
}

// nginxWith runs nginx as one process, whose memory is then easy to tell.
func (bed *testbed) nginxWith(name, upstreams, location string) *process {
	return start(name, func(address string) []string {
		return []string{installed("nginx"), "-e", "stderr", "-p", harness.Dir(), "-c", harness.WriteFile(name+".conf", fmt.Sprintf(`
			daemon off; master_process off; pid %s.pid; events { worker_connections %d; }
			http {
				access_log off; keepalive_requests 1000000000;
				client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
				%s
				server { listen %s; location / { %s } }
			}`, name, bed.clients*5/4, upstreams, address, location))}
	})
}

// cpu returns the time that the process has run, in the kernel too.
func (p *process) cpu() time.Duration {
	const tick = 10 * time.Millisecond
	stat := strings.Fields(string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid)))))
	return time.Duration(must.Get(strconv.Atoi(stat[13]))+must.Get(strconv.Atoi(stat[14]))) * tick
}

// memory returns a figure from the process's status in MiB, or 0 if it has ended.
func (p *process) memory(figure string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	found := regexp.MustCompile(figure + `:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		return 0
	}
	kib, _ := strconv.ParseFloat(string(found[1]), 64)
	return kib / 1024
}
