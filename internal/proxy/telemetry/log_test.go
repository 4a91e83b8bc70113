package telemetry

import (
	"io"
	"log/slog"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

// A stuckWriter takes a line only when it is told what to answer.
type stuckWriter struct {
	answers chan error
	strings.Builder
}

func (w *stuckWriter) Write(p []byte) (int, error) {
	if err := <-w.answers; err != nil {
		return 0, err
	}
	return w.Builder.Write(p)
}

func TestALogSaysWhereItDroppedLinesAndHowMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		to := &stuckWriter{answers: make(chan error)}
		log := NewLog(to, func(w io.Writer) slog.Handler { return slog.NewTextHandler(w, nil) })
		logger, long := slog.New(log), strings.Repeat("x", logRoom/2-1000)
		for _, text := range []string{"refused", "a " + long, "b " + long, "c " + long, "d " + long, "e", "f " + long} {
			logger.Info(text)
		}
		log.Flush() // It gives up.
		to.answers <- syscall.ENOSPC
		close(to.answers)
		log.Flush()
		got := strings.Join(regexp.MustCompile(`msg="?\w\b|lines=\d+`).FindAllString(to.String(), -1), " ")
		if want := `lines=1 msg="a msg="b lines=2 msg=e lines=1`; got != want || DroppedBy(logger) != 4 {
			t.Errorf("the log has %s, and counts %d dropped; want %s", got, DroppedBy(logger), want)
		}
	})
}

// A fullDisk takes as many bytes as it has room for.
type fullDisk struct {
	room int
	strings.Builder
}

func (d *fullDisk) Write(p []byte) (n int, err error) {
	n, _ = d.Builder.Write(p[:min(len(p), d.room)])
	if d.room -= n; n < len(p) {
		err = syscall.ENOSPC
	}
	return n, err
}

func TestALineThatAFullDiskHasTornSpoilsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &fullDisk{room: len("one\ntw")}
		log := NewLog(disk, func(w io.Writer) slog.Handler { return slog.NewTextHandler(w, nil) })
		log.linger = accessLinger
		for _, lines := range []string{"one two three", "four", "five"} {
			if lines == "five" {
				disk.room = 1000
			}
			for line := range strings.FieldsSeq(lines) {
				_, _ = log.Write([]byte(line + "\n"))
			}
			log.Flush()
		}
		if !regexp.MustCompile(`^one\ntw\ntime=.* lines=3\nfive\n$`).MatchString(disk.String()) || log.dropped.Load() != 3 {
			t.Errorf("%d lines are dropped, and the disk has %q", log.dropped.Load(), disk.String())
		}
	})
}
