package transparent

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A proxy is a program, with the file that makes it listen on one address and forward to another.
type proxy struct {
	name    string
	config  string
	command func(t *testing.T, dir, config string) *exec.Cmd
}

// Nothing may be refused, and a retry would only add its backoff.
var seawall = proxy{"Seawall", `
inbound: {a: {shed: off}}
outbound: {b: {breaker: off, retry: off}}
proxy: [{listen: "%s", to: "http://%s", inbound: a, outbound: b}]
`, func(t *testing.T, dir, config string) *exec.Cmd {
	program := filepath.Join(dir, "seawall")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", program, "./cmd/seawall").CombinedOutput(); err != nil {
		t.Fatalf("building the command: %v\n%s", err, out)
	}
	return exec.Command(program, "proxy", "--policy", config)
}}

// The peers are set to change and hold back as little as they can.
var peers = []proxy{
	{"nginx", `
daemon off; master_process off; pid nginx.pid; events {}
http {
	access_log off; client_max_body_size 0; ignore_invalid_headers off; underscores_in_headers on; merge_slashes off;
	client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
	map $http_upgrade $connection_upgrade { default upgrade; "" ""; }
	upstream one { server %[2]s; keepalive 8; }
	server {
		listen %[1]s;
		location / {
			proxy_pass http://one; proxy_http_version 1.1; proxy_redirect off; proxy_buffer_size 16k; proxy_buffers 4 16k;
			proxy_buffering off; proxy_request_buffering off; proxy_pass_header Server; proxy_pass_header Date;
			proxy_set_header Host $http_host; proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $connection_upgrade;
		}
	}
}`, func(_ *testing.T, dir, config string) *exec.Cmd {
		return exec.Command(installed("nginx"), "-e", "stderr", "-p", dir, "-c", config)
	}},
	{"haproxy", `
global
	maxconn 100
defaults
	mode http
	option http-no-delay
	timeout connect 1m
	timeout client 1m
	timeout server 1m
listen one
	bind %s
	server one %s
`, func(_ *testing.T, _, config string) *exec.Cmd {
		return exec.Command(installed("haproxy"), "-db", "-f", config)
	}},
}

func installed(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return "/usr/sbin/" + name // which is not on every user's path
}

// start returns the address of p, in front of to.
func (p proxy) start(t *testing.T, to string) string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	dir, address := t.TempDir(), l.Addr().String()
	config, log := filepath.Join(dir, "config.yaml"), must(os.Create(filepath.Join(dir, "log")))
	defer log.Close()
	if err := os.WriteFile(config, fmt.Appendf(nil, p.config, address, to), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := p.command(t, dir, config)
	cmd.Stderr = log
	l.Close()
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; `make proxies` installs nginx and haproxy", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended.
		_ = cmd.Wait()         // It was killed.
	})
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return address
		}
	}
	t.Fatalf("%s did not begin to listen:\n%s", p.name, must(os.ReadFile(log.Name())))
	return ""
}
