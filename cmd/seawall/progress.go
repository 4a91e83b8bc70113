package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// withProgress shows the progress of work once that has taken long enough for anyone to wonder.
func withProgress[R any](work func(show func(done float64, caption string)) (R, error)) (R, error) {
	began, shown := time.Now(), 0
	var bar *progressbar.ProgressBar
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bar = progressbar.NewOptions(100, progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionClearOnFinish(), progressbar.OptionSetPredictTime(false))
		defer bar.Clear() //nolint:errcheck // Progress is a courtesy.
	}
	report, err := work(func(done float64, caption string) {
		switch percent := int(100 * done); {
		case time.Since(began) < 2*time.Second:
		case bar != nil && percent > shown:
			shown = percent
			bar.Describe(caption)
			_ = bar.Set(percent)
		case percent/10 > shown/10:
			shown = percent
			fmt.Fprintf(os.Stderr, "%3d%%  %s\n", percent, caption)
		}
	})
	if errors.Is(err, context.Canceled) {
		err = errInterrupted
	}
	return report, err
}
