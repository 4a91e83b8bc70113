// Package lab_test drives seawall lab and the admin listener's live page in Chromium, or in the browser that SEAWALL_TEST_BROWSER names.
package lab_test

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seawall-go/seawall/e2e/internal/built"
)

// patience only ends a test that would hang.
const patience = 5 * time.Minute

var (
	command string // the built seawall
	site    string // the running lab, with a slash at the end
	browser context.Context
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMain(m *testing.M) {
	defer built.Command("../..", &command)()
	var stop func() error
	site, stop = startLab()
	defer stop() //nolint:errcheck // One test looks at how it ends.

	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(must(exec.LookPath(cmp.Or(os.Getenv("SEAWALL_TEST_BROWSER"), "chromium")))),
		chromedp.DisableGPU, chromedp.StartTimeout(patience), chromedp.WindowSize(1440, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 { // Otherwise it will not start.
		options = append(options, chromedp.NoSandbox)
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	defer release()
	browser, release = chromedp.NewContext(allocator)
	defer release()
	if err := chromedp.Do(browser); err != nil {
		log.Panicf("starting the browser: %v", err)
	}
	m.Run()
}

func startLab() (address string, stop func() error) {
	lab := exec.Command(command, "lab", "--listen", "0")
	lab.Stderr = os.Stderr
	out := must(lab.StdoutPipe())
	if err := lab.Start(); err != nil {
		panic(err)
	}
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(must(bufio.NewReader(out).ReadString('\n'))), func() error {
		_ = lab.Process.Signal(os.Interrupt) // Wait says how it ended.
		return lab.Wait()
	}
}

// A tab fails its test on an error of the browser's.
type tab struct {
	*testing.T
	ctx context.Context
}

// open fails the test in the end if the console shows anything but the expected messages.
func open(t *testing.T, address string, expected ...string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, patience)
	t.Cleanup(cancel)
	p, messages := tab{t, ctx}, chromedp.Console(ctx)
	t.Cleanup(func() {
		const last = "the test is over"
		p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("console.log(%q)", last)))
		for m, err := range messages {
			if err != nil {
				t.Errorf("reading the console: %v", err)
			}
			if err != nil || m.Text == last {
				return
			}
			if !slices.ContainsFunc(expected, func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(m.Text) }) {
				t.Errorf("the console shows %v", m)
			}
		}
	})
	p.visit(address)
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

func value[T any](p tab, expression string) T {
	p.Helper()
	v, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		p.Fatalf("%s: %v", expression, err)
	}
	return v
}

func (p tab) await(condition string) {
	p.Helper()
	if err := chromedp.Do(p.ctx, chromedp.Poll[chromedp.Void](condition, chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(0))); err != nil {
		p.Fatalf("waiting for %s: %v", condition, err)
	}
}

// settle waits for the run that is going on. A page is marked busy before the event that starts one returns.
func (p tab) settle() {
	p.Helper()
	p.await(`!document.querySelector("[aria-busy=true]")`)
}

func (p tab) visit(address string) {
	p.Helper()
	p.do(chromedp.Navigate(address))
	p.settle()
}

// press presses keys in a control, as a user without a mouse does.
func (p tab) press(selector, keys string) {
	p.Helper()
	p.start(selector, keys)
	p.settle()
}

func (p tab) text(selector string) string {
	p.Helper()
	return value[string](p, fmt.Sprintf("document.querySelector(%q).textContent", selector))
}

func (p tab) has(selector string) bool {
	p.Helper()
	return value[bool](p, fmt.Sprintf("document.querySelector(%q)?.checkVisibility() ?? false", selector))
}

func (p tab) count(selector string) int {
	p.Helper()
	return value[int](p, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// hold keeps each later run from reaching the lab, until release is called in the page.
func (p tab) hold() {
	p.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](`{
		const send = fetch, held = Promise.withResolvers();
		window.release = held.resolve;
		fetch = (url, options) => options?.method === "POST" ? held.promise.then(() => send(url, options)) : send(url, options);
	}`))
}

// start is press without the wait for the run.
func (p tab) start(selector, keys string) {
	p.Helper()
	p.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// figure returns the nth figure, from zero, of the problem or the cure.
func (p tab) figure(side string, n int) float64 {
	p.Helper()
	return value[float64](p, fmt.Sprintf(`Math.min(document.querySelectorAll(".%s data")[%d].value.replace("Inf", "Infinity"), 1e9)`, side, n))
}
