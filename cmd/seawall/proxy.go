package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"

	"github.com/seawall-go/seawall/internal/proxy"
)

type proxyCommand struct {
	Listen string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Address to listen on."`
	To     string `required:"" placeholder:"URL" help:"Service to protect, such as http://127.0.0.1:9000."`
	DryRun bool   `help:"Refuse, cut, delay and repeat nothing."`
}

func (c *proxyCommand) Run(ctx context.Context) error {
	upstream, err := url.Parse(c.To)
	if err != nil || upstream.Host == "" || upstream.Scheme != "http" && upstream.Scheme != "https" {
		return fmt.Errorf("--to: %q is not an HTTP URL; write one such as http://127.0.0.1:9000", c.To)
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	server, err := proxy.New(upstream, c.DryRun, logger)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return err
	}
	logger.Info("listening", "address", listener.Addr().String(), "to", upstream.Redacted())
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
