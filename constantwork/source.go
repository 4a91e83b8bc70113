package constantwork

import (
	"context"
	"fmt"
	"io"
	"os"
)

// A Source opens the whole of a state for a [Poller], which reads and closes it.
// Opening and reading should give up when ctx ends.
type Source func(ctx context.Context) (io.ReadCloser, error)

// File reads the file at path. It opens the path afresh each time and trusts no
// timestamp, so it follows a rename or a swapped symlink.
func File(path string) Source {
	return func(context.Context) (io.ReadCloser, error) {
		// Opening a pipe would block, and no context could end that.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		return os.Open(path)
	}
}
