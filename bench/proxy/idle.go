package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"

	"github.com/seawall-go/seawall/bench/internal/harness"
	"github.com/seawall-go/seawall/bench/internal/must"
)

// descriptorLimit is how many files this process, and each that it starts, may open.
func descriptorLimit() int {
	var limit syscall.Rlimit
	must.Do(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	limit.Cur = limit.Max
	must.Do(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) // or the others would get the limit that this one began with
	return int(min(limit.Max, 1<<20))
}

// watchIdle weighs each proxy with clients that have had one response, and stay connected.
func watchIdle(bed *testbed, wanted int) {
	clients := min(wanted, bed.clients)
	fmt.Println()
	if clients < wanted {
		fmt.Printf("The limit on open files allows %d clients. The last column adds the same memory for each of the rest.\n", clients)
	}
	out := harness.NewTable()
	fmt.Fprintf(out, "Proxy\tResident memory with no client\tPeak with %d idle clients\tWith %d\n", clients, wanted)
	for _, p := range []*process{bed.seawall(bed.upstream), bed.caddy(), bed.nginx(), bed.haproxy()} {
		empty := p.memory("VmRSS")
		conns := make([]net.Conn, clients)
		for i := range conns {
			conns[i] = must.Get(net.Dial("tcp", p.address))
			ask(conns[i])
		}
		peak := p.memory("VmHWM")
		ask(conns[0]) // The oldest is the first that a proxy would have closed.
		for _, conn := range conns {
			must.Do(conn.(*net.TCPConn).SetLinger(0)) // so that its port is free at once
			conn.Close()
		}
		fmt.Fprintf(out, "%s\t%.0f MiB\t%.0f MiB\t%.0f MiB\n", p.name, empty, peak, empty+(peak-empty)*float64(wanted)/float64(clients))
	}
	must.Do(out.Flush())
}

func ask(conn net.Conn) {
	must.Get(io.WriteString(conn, "GET / HTTP/1.1\r\nHost: bench\r\n\r\n"))
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must.Do(err)
	defer resp.Body.Close()
	if must.Get(io.Copy(io.Discard, resp.Body)); resp.StatusCode != http.StatusOK {
		must.Do(fmt.Errorf("an idle client's response was %s", resp.Status))
	}
}
