package bolt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	formatKey, format = "format", "1"
	// lockPatience lets a process that is being replaced finish.
	lockPatience = time.Second
)

var errForeign = errors.New("it is a database of another program; name a file of its own")

type laterFormat string

func (f laterFormat) Error() string {
	return fmt.Sprintf("it has format %q, and this release of Seawall reads format %q", string(f), format)
}

func openFile(path string) (db *bbolt.DB, err error) {
	err = survive(func() (err error) {
		// The list of free pages is stored, since bbolt would rebuild it on a goroutine whose panics nobody can catch.
		if db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockPatience, FreelistType: bbolt.FreelistMapType}); err != nil {
			return err
		}
		return db.Update(func(tx *bbolt.Tx) error { return prepare(tx, path) })
	})
	if err == nil {
		return db, nil
	}
	if db != nil {
		db.Close()
	}
	_, later := errors.AsType[laterFormat](err)
	_, system := errors.AsType[syscall.Errno](err)
	if denied, ok := errors.AsType[*fs.PathError](err); ok {
		err = denied.Err
	}
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errors.New("it is locked by another process; stop that one, or use a valkey:// store, which several can share")
	case later, system, errors.Is(err, errForeign):
		return nil, err
	}
	return nil, fmt.Errorf("it is damaged, or is no store (%w); restore it, or remove it and so forget its keys", err)
}

// prepare lays out a new file, or checks an old one.
func prepare(tx *bbolt.Tx, path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() < tx.Size() {
		return errors.New("it is cut short")
	}
	if first, _ := tx.Cursor().First(); first == nil {
		for _, name := range [][]byte{formatBucket, recordsBucket, endsBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return tx.Bucket(formatBucket).Put([]byte(formatKey), []byte(format))
	}
	about := tx.Bucket(formatBucket)
	if about == nil {
		return errForeign
	}
	if found := string(about.Get([]byte(formatKey))); found != format {
		return laterFormat(found)
	}
	t := tables{records: tx.Bucket(recordsBucket), ends: tx.Bucket(endsBucket)}
	if err := t.verify(); err != nil {
		return err
	}
	if err := verifyPages(tx); err != nil {
		return err
	}
	return about.Put([]byte(formatKey), []byte(format)) // Only a write reads all of the page that lists the buckets.
}

// survive turns into an error the panic or memory fault with which bbolt meets a damaged page.
func survive(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a page cannot be read: %v", cause)
		}
	}()
	return f()
}
