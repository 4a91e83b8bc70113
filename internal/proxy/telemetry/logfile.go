package telemetry

import (
	"log/slog"
	"os"
	"sync/atomic"
	"time"
)

const (
	// rotationPeriod is how often a file that is in use is compared with its path.
	rotationPeriod = time.Second
	// quietAfterFailure is the least time between two lines about a file's trouble.
	quietAfterFailure = time.Minute
)

// A logFile appends to the file at a path, and goes on in a new one when that is renamed or removed.
// One goroutine at a time may write, while another closes it.
type logFile struct {
	path            string
	logger          *slog.Logger
	file            atomic.Pointer[os.File] // nil once it is closed
	checked, warned time.Time
}

func openLogFile(path string, logger *slog.Logger) (*logFile, error) {
	f := &logFile{path: path, logger: logger}
	file, err := f.open()
	f.file.Store(file)
	return f, err
}

// open also asks to read, or it would wait for the reader of a named pipe.
func (f *logFile) open() (*os.File, error) {
	return os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o640)
}

func (f *logFile) Write(lines []byte) (int, error) {
	if time.Since(f.checked) >= rotationPeriod {
		f.checked = time.Now()
		f.warn(f.followRotation())
	}
	n, err := f.file.Load().Write(lines)
	f.warn(err)
	return n, err
}

// followRotation keeps the old file if it cannot open a new one.
func (f *logFile) followRotation() error {
	old := f.file.Load()
	held, err := old.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(f.path); err == nil && os.SameFile(held, named) {
		return nil
	}
	next, err := f.open()
	if err != nil {
		return err
	}
	if !f.file.CompareAndSwap(old, next) {
		return next.Close()
	}
	return old.Close()
}

func (f *logFile) warn(err error) {
	if err != nil && time.Since(f.warned) >= quietAfterFailure {
		f.warned = time.Now()
		f.logger.Warn("cannot write the access log", "file", f.path, "error", err)
	}
}

func (f *logFile) close() { _ = f.file.Swap(nil).Close() } // Each write has reported its own failure.
