// Seawall keeps a service working when its dependencies fail and its traffic surges.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Version kong.VersionFlag `help:"Print the version, and exit."`

	Demo  demoCommand  `cmd:"" help:"Break a chain of real services, with and without protection."`
	Proxy proxyCommand `cmd:"" help:"Protect any HTTP service."`
	Check checkCommand `cmd:"" help:"Validate and lint a policy or scenario file."`
	Sim   simCommand   `cmd:"" help:"Crash-test policies in a simulated outage."`
	Learn learnCommand `cmd:"" help:"Write a scenario from the traces of a real system."`
	Drill drillCommand `cmd:"" help:"Search for the fault that a system does not recover from."`
	Lab   labCommand   `cmd:"" help:"Explore the simulations in a browser."`
}

// errFailed is returned by a command that ran, and has printed a failure: an invalid
// file, a missed expectation or a finding.
var errFailed = errors.New("the command found a failure")

// errReported is returned by a command that could not run, and has said why.
var errReported = errors.New("the error has been reported")

func main() { os.Exit(run(os.Args[1:])) }

// run returns 0, 1 if the command found a failure, or 2 if the command could not run.
func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := newParser(ctx).Parse(args)
	if err == nil {
		err = command.Run()
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFailed):
		return 1
	case !errors.Is(err, errReported):
		printError(os.Stderr, err)
	}
	return 2
}

func printError(to io.Writer, err error) { fmt.Fprintln(to, "seawall:", err) }

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("seawall"),
		kong.Description("Keep a service working when its dependencies fail and its traffic surges."),
		kong.Vars{"version": version()},
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
}

// version names the build as the go command stamped it: by its tag, or else its commit.
func version() string {
	name := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		name = cmp.Or(build.Main.Version, name)
	}
	return fmt.Sprintf("seawall %s %s %s/%s", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
