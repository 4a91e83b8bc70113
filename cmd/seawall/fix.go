package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/seawall-go/seawall/cmd/seawall/internal/drill"
)

// fix searches for the policy file of --fix, and saves it and the scenario.
func (c *drillCommand) fix(ctx context.Context, options drill.Options) (*drill.Report, error) {
	if info, err := os.Stat(c.Scenario); err != nil || info.IsDir() {
		return nil, fmt.Errorf("--fix edits the scenario, and %s is built in; save it first, with seawall sim %[1]s --print > %[1]s.yaml", c.Scenario)
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("--fix edits the scenario, and %s is not a regular file; save it first", c.Scenario)
	}
	files, err := drill.ReadFiles(c.Scenario, c.Fix)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Dir(c.Fix)); err != nil { // Better now than after the search.
		return nil, fmt.Errorf("--fix needs a folder that exists: %w", err)
	}
	for _, f := range []drill.File{files.Policy, files.Scenario} {
		if _, _, err := replaceable(f); err != nil {
			return nil, fmt.Errorf("--fix: %w", err)
		}
	}
	report, files, err := drill.Fix(ctx, files, options)
	if err != nil {
		return nil, err
	}
	// The policy file comes first, since the scenario cannot be read without it.
	if err := save(files.Policy, files.Scenario); err != nil {
		return nil, fmt.Errorf("--fix: %w", err)
	}
	return report, nil
}

// save writes the files that differ. It replaces none until all are written in full beside
// their places, so a full disk loses nothing, and a program that reloads one never reads half.
func save(files ...drill.File) error {
	var moves [][2]string
	for _, f := range files {
		if bytes.Equal(f.Was, f.Text) {
			continue
		}
		path, mode, err := replaceable(f)
		if err != nil {
			return err
		}
		draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
		defer os.Remove(draft) // It is gone once it has been moved.
		if err := os.WriteFile(draft, f.Text, mode); err != nil {
			return err
		}
		if f.Was != nil { // The umask may have taken some of them away.
			if err := os.Chmod(draft, mode); err != nil {
				return err
			}
		}
		moves = append(moves, [2]string{draft, path})
	}
	for _, move := range moves {
		if err := os.Rename(move[0], move[1]); err != nil {
			return err
		}
	}
	return nil
}

// replaceable returns where a file really is and its permissions, unless it is read-only or no longer as it was read.
func replaceable(f drill.File) (path string, mode fs.FileMode, err error) {
	now, err := os.ReadFile(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.Was == nil:
		return f.Path, 0o666, nil
	case err != nil:
		return "", 0, err
	case !bytes.Equal(now, f.Was):
		return "", 0, fmt.Errorf("%s was changed during the search, so nothing was written; run it again", f.Path)
	}
	file, err := os.OpenFile(f.Path, os.O_WRONLY, 0) // Moving another file over it would not ask.
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	path, err = filepath.EvalSymlinks(f.Path)
	return path, info.Mode().Perm(), err
}
