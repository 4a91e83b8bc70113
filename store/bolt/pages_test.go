package bolt_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/store/bolt"
)

func TestDamageToThePagesIsNamedAndARestoredFileOpens(t *testing.T) {
	// In this file page 13 lists the buckets, 6 is the branch above leaves 5 and 4, and 14 lists the free pages.
	const size = 4096
	good := must(os.ReadFile("testdata/sixty-keys.db"))
	for name, damage := range map[string]struct {
		at   int
		with byte
		want string
	}{
		"a key beyond the file":       {5*size + 86, 2, "page 5 has an entry that lies outside it"},
		"a value beyond its page":     {5*size + 29, 16, "page 5 has an entry that lies outside it"},
		"an empty key":                {5*size + 24, 0, "page 5 has keys out of order"},
		"too many entries":            {5*size + 11, 1, "page 5 is neither a branch nor a leaf"},
		"a page that runs on":         {14*size + 15, 1, "page 15 is out of range, or is used twice"},
		"a page under another number": {5 * size, 4, "page 5 has another page's number"},
		"a branch's key cut short":    {6*size + 20, 40, "page 6 has a key that is not the first of its child"},
		"a branch below itself":       {6*size + 24, 6, "page 6 is out of range, or is used twice"},
		"a branch that lost a child":  {6*size + 10, 1, "page 4 is neither free nor in use"},
		"a bucket cut short":          {13*size + 28, 8, "a bucket has no root"},
		"a bucket under another name": {13*size + 64, 'a', "a bucket is missing"},
		"a free list of another kind": {14*size + 8, 2, "page 14 is no list of free pages"},
		"a free list beyond its page": {14*size + 11, 16, "page 14 is no list of free pages"},
		"a free page that is in use":  {14*size + 16, 5, "page 5 is out of range, or is used twice"},
	} {
		t.Run(name, func(t *testing.T) {
			bad := bytes.Clone(good)
			bad[damage.at] = damage.with
			path := file(t, bad)
			if _, err := bolt.Open(path); err == nil || !strings.Contains(err.Error(), damage.want) {
				t.Errorf("got %v, want %q", err, damage.want)
			}
			if !bytes.Equal(must(os.ReadFile(path)), bad) {
				t.Error("the damaged file was written to")
			}
			if err := os.WriteFile(path, good, 0o600); err != nil {
				t.Fatal(err)
			}
			if got := read(t, open(t, path), key(53)); got != key(53) {
				t.Errorf("the restored file holds %q", got)
			}
		})
	}
}

func TestDamageToTheOlderOfTheFirstTwoPagesLosesNothing(t *testing.T) {
	// A transaction with an odd number is recorded in the second page.
	path := file(t, must(os.ReadFile("testdata/sixty-keys.db")))
	inspect(t, path, func(tx *bbolt.Tx) error {
		if tx.ID()%2 == 0 {
			return errors.New("the first page is the newer")
		}
		return must(tx.CreateBucket([]byte("other"))).Put([]byte("big"), make([]byte, 50_000))
	})
	good := must(os.ReadFile(path))
	for at := 16; at < 80; at++ {
		bad := bytes.Clone(good)
		bad[at] ^= 1
		s, err := bolt.Open(file(t, bad))
		if err != nil {
			t.Fatalf("with byte %d damaged: %v", at, err)
		}
		if got := read(t, s, key(59)); got != key(59) {
			t.Errorf("with byte %d damaged, the last key holds %q", at, got)
		}
		s.Close()
	}
}

func TestAnotherProgramsFileIsLeftAsItWas(t *testing.T) {
	path := file(t, nil)
	db := must(bbolt.Open(path, 0o600, &bbolt.Options{NoFreelistSync: true}))
	if err := errors.Join(db.Update(func(tx *bbolt.Tx) error { _, err := tx.CreateBucket([]byte("users")); return err }), db.Close()); err != nil {
		t.Fatal(err)
	}
	before := must(os.ReadFile(path))
	if _, err := bolt.Open(path); err == nil || !bytes.Equal(must(os.ReadFile(path)), before) {
		t.Errorf("it was opened or written to: %v", err)
	}
}

func TestAFileThatLostItsBucketsIsNotTakenForANewOne(t *testing.T) {
	path := file(t, must(os.ReadFile("testdata/version1.db")))
	inspect(t, path, func(tx *bbolt.Tx) error {
		return errors.Join(tx.DeleteBucket([]byte("seawall")), tx.DeleteBucket([]byte("records")), tx.DeleteBucket([]byte("ends")))
	})
	if _, err := bolt.Open(path); err == nil || !strings.Contains(err.Error(), "its buckets are missing") {
		t.Errorf("got %v", err)
	}
}

func TestASoundFileOpensWhateverWasWrittenAndRemoved(t *testing.T) {
	path := file(t, nil)
	open(t, path).Close()
	// The file lives through every case. Long keys make its tree deep, and long values span pages.
	rapid.Check(t, func(rt *rapid.T) {
		from, n := rapid.IntRange(0, 600).Draw(rt, "from"), rapid.IntRange(1, 200).Draw(rt, "keys")
		value := make([]byte, rapid.SampledFrom([]int{0, 0, 1, 300, 5000}).Draw(rt, "value"))
		inspect(t, path, func(tx *bbolt.Tx) error {
			b := must(tx.CreateBucketIfNotExists([]byte("other")))
			for i := from; i < from+n; i++ {
				k := bytes.Repeat([]byte(key(i)), 1+i%9)
				err := b.Delete(k)
				if err == nil && len(value) > 0 {
					err = b.Put(k, value)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		s, err := bolt.Open(path)
		if err != nil {
			rt.Fatal(err)
		}
		s.Close()
	})
}

func TestAFileThatBboltCopiedOrRewroteOpens(t *testing.T) {
	// Small pages make more free ones than a page's header can count.
	const pageSize, manyPages = 1024, 1 << 16
	for name, rewrite := range map[string]func(db *bbolt.DB, to string) error{
		"a backup": func(db *bbolt.DB, to string) error {
			return db.View(func(tx *bbolt.Tx) error { return tx.CopyFile(to, 0o600) })
		},
		"compacted, with no free list": func(db *bbolt.DB, to string) error {
			compact := must(bbolt.Open(to, 0o600, &bbolt.Options{NoFreelistSync: true}))
			defer compact.Close()
			return bbolt.Compact(compact, db, 0)
		},
		"with a long free list": func(db *bbolt.DB, to string) error {
			small := must(bbolt.Open(to, 0o600, &bbolt.Options{PageSize: pageSize, NoSync: true}))
			defer small.Close()
			if err := bbolt.Compact(small, db, 0); err != nil {
				return err
			}
			if err := small.Update(func(tx *bbolt.Tx) error {
				return must(tx.CreateBucket([]byte("other"))).Put([]byte("big"), make([]byte, pageSize*manyPages))
			}); err != nil {
				return err
			}
			return small.Update(func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte("other")) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := file(t, nil), file(t, nil)
			s := open(t, from)
			fill(t, s, 0, 200, time.Hour)
			s.Close()
			db := must(bbolt.Open(from, 0o600, nil))
			defer db.Close()
			if err := rewrite(db, to); err != nil {
				t.Fatal(err)
			}
			if got := read(t, open(t, to), key(7)); got != key(7) {
				t.Errorf("it holds %q", got)
			}
		})
	}
}
