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
	// firstWrite is the number of a new file's first transaction.
	firstWrite = 2
)

var errForeign = errors.New("it is a database of another program; name a file of its own")

type laterFormat string

func (f laterFormat) Error() string {
	return fmt.Sprintf("it has format %q, and this release of Seawall reads format %q", string(f), format)
}

func openFile(path string) (db *bbolt.DB, err error) {
	err = survive(func() (err error) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			if err := verifyFile(path); err != nil {
				return err
			}
		}
		if db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockPatience, FreelistType: bbolt.FreelistMapType}); err != nil {
			return err
		}
		return db.Update(prepare)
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

// verifyFile opens the file for reading only. To open it for writing, bbolt reads the list of free pages,
// and a damaged one would make it panic with the file mapped and locked for good.
func verifyFile(path string) error {
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockPatience, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if info, err := file.Stat(); err == nil && info.Size() < tx.Size() {
			return errors.New("it is cut short")
		}
		return verifyPages(tx, file)
	})
}

// prepare lays out a new file, or checks the records of an old one.
func prepare(tx *bbolt.Tx) error {
	if first, _ := tx.Cursor().First(); first == nil {
		if tx.ID() > firstWrite {
			return errors.New("its buckets are missing")
		}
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
	if t.records == nil || t.ends == nil {
		return errors.New("a bucket is missing")
	}
	return t.verify()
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
