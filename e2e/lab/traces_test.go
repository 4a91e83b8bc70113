package lab_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// traced has a database that fills first, and a service whose name is a tag.
const traced = `duration: 20s
services:
  <script>: {work: 1ms, calls: [{to: db}]}
  db: {workers: 1, work: 20ms}
load: [{to: <script>, rate: 30/s}]
`

func record(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "traces.jsonl.gz")
	if out, err := exec.Command(command, "sim", write(t, []byte(traced)), "--traces", path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

// drop drags a file from outside the browser, and lets it go over the page.
func (p tab) drop(path string) {
	p.Helper()
	const copying = 1
	data := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{path}, DragOperationsMask: copying}
	for _, event := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		if _, err := chromedp.Call(p.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: event, X: 700, Y: 200, Data: data}); err != nil {
			p.Fatal(err)
		}
	}
}

func (p tab) wantLearned() {
	p.Helper()
	p.await(`editor.source.value.includes("workers: 1 ") && document.querySelector("[data-learned]") != null`)
	p.wantText("#results .system", "<script>")
	p.wantText("#results .system [data-state=strained]", "db")
	p.wantText("#results pre", "db fills first")
}

func TestDroppedTracesAreDrawnAndCanBeRun(t *testing.T) {
	p := open(t, site+"editor", "status of 400")
	before, table := value[string](p, "editor.source.value"), filepath.Join(t.TempDir(), "<script>.csv")
	if err := os.WriteFile(table, []byte(strings.Repeat("time,user\n", 500_000)), 0o600); err != nil {
		t.Fatal(err)
	}
	p.drop(table)
	p.await(`document.querySelector("#results .alert") != null`)
	if p.wantText("#results", "<script>.csv: this seems to be a table"); value[string](p, "editor.source.value") != before {
		t.Error("a file that is no trace changed the text")
	}

	p.drop(record(t))
	p.wantLearned()
	p.press("[value='/run']", kb.Enter)
	p.wantText("#results", "100%")

	p.drop(write(t, []byte(tagged)))
	p.await(`editor.source.value.includes("faults:")`)
}

func TestTracesCanBeChosenWithoutAMouseOrDroppedOnTheFirstPage(t *testing.T) {
	path := record(t)
	p := open(t, site+"editor")
	p.do(chromedp.SetUploadFiles(chromedp.CSS("#traces"), []string{path}))
	p.wantLearned()

	p = open(t, site)
	p.drop(path)
	p.do(chromedp.WaitVisible(chromedp.CSS("[data-learned]")))
	p.wantLearned()
}
