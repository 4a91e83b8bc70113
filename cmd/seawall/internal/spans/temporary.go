package spans

import (
	"fmt"
	"os"
)

// A temporary is a file that is gone once it is closed, or its process is killed.
type temporary struct{ *os.File }

func newTemporary() (*temporary, error) {
	file, err := os.CreateTemp("", "seawall-spans-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Windows refuses while it is open.
	return &temporary{file}, nil
}

// close does nothing to nil.
func (t *temporary) close() error {
	if t == nil {
		return nil
	}
	defer os.Remove(t.Name())
	return t.Close()
}

func noRoom(err error) error {
	return fmt.Errorf("so many spans need a temporary file; set TMPDIR to a folder with room: %w", err)
}
