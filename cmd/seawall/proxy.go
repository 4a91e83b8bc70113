package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/proxy"
	"github.com/seawall-go/seawall/internal/proxy/backends"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
	"github.com/seawall-go/seawall/outbound"
)

// heapFloor is a block that the proxy allocates and never touches. The collector runs
// whenever the heap doubles, and a proxy's is so small that this would be dozens of
// times a second. Go has no setting for a least heap, and a higher GOGC would also
// multiply a large one. An operator who sets GOGC gets no floor.
const heapFloor = 12 << 20

type proxyCommand struct {
	Listen string   `placeholder:"ADDR" help:"Address to listen on (default 8080). A bare port is on loopback."`
	To     []string `placeholder:"URL" sep:"none" help:"Service to protect, such as http://127.0.0.1:9000. Repeat it for several upstreams."`
	DryRun bool     `help:"Refuse, cut, delay and repeat nothing, and log what would have been."`
	Policy string   `placeholder:"FILE" help:"Take everything from a policy file, and follow its changes."`
	Log    string   `enum:"text,json" default:"text" help:"Format of the log: text or json."`
}

// Run writes to standard error only through a log that never waits for its reader.
func (c *proxyCommand) Run(ctx context.Context) error {
	// Go ends a program whose log has lost its reader.
	signal.Ignore(syscall.SIGPIPE)
	log := telemetry.NewLog(os.Stderr, c.format)
	defer log.Flush()
	slog.SetDefault(slog.New(log)) // for net/http and the other libraries, which use the default loggers
	switch err := c.serve(ctx, slog.Default()); {
	case err == nil:
		return nil
	case errors.Is(err, idempotency.ErrUnrecorded): // The proxy has logged it.
		return errFailed
	default:
		printError(log, err)
		return errReported
	}
}

func (c *proxyCommand) format(w io.Writer) slog.Handler {
	if c.Log == "json" {
		return slog.NewJSONHandler(w, nil)
	}
	return slog.NewTextHandler(w, nil)
}

func (c *proxyCommand) serve(ctx context.Context, logger *slog.Logger) error {
	p, err := c.open(logger)
	if err != nil {
		return err
	}
	if c.Policy != "" { // Other proxies reload on this signal, so scripts send it after an edit.
		signal.Ignore(syscall.SIGHUP)
	}
	if os.Getenv("GOGC") == "" {
		defer runtime.KeepAlive(make([]byte, heapFloor))
	}
	limitGarbage()
	return p.Run(ctx)
}

func (c *proxyCommand) open(logger *slog.Logger) (*proxy.Proxy, error) {
	all := proxy.Backends{Stores: backends.Stores, Metrics: backends.Metrics, Tracer: backends.Tracer}
	switch {
	case c.Policy != "" && (c.Listen != "" || c.To != nil || c.DryRun):
		return nil, errors.New("--policy cannot go with --listen, --to or --dry-run; write listen, to and dry_run in the file")
	case c.Policy != "":
		return proxy.Load(c.Policy, logger, all)
	case c.To == nil:
		return nil, errors.New("name the service to protect with --to URL, or a policy file with --policy FILE")
	}
	listener := policyfile.Listener{Listen: cmp.Or(c.Listen, "8080"), Inbound: "proxy", Service: policyfile.Service{To: policyfile.Upstreams(c.To...), Outbound: "upstream"}}
	_, err := listener.Resolve()
	if problems, ok := errors.AsType[check.Problems](err); ok {
		flag, _, _ := strings.Cut(strings.ToLower(problems[0].Field), "[")
		return nil, errors.New("--" + flag + ": " + problems[0].Text)
	}
	return proxy.New(policyfile.File{
		DryRun:   c.DryRun,
		Inbound:  map[string]inbound.Config{listener.Inbound: {}},
		Outbound: map[string]outbound.Config{listener.Outbound: {}},
		Proxy:    []policyfile.Listener{listener},
	}, logger, all)
}
