package bolt_test

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/store/bolt"
)

// The fuzzer writes over part of a page.
func FuzzADamagedFileIsRefusedOrLosesNothing(f *testing.F) {
	// The file is a fixed one, since bbolt picks pages at random. Its keys are enough for branch pages, and live for centuries.
	const keys, size = 60, 4096
	good := must(os.ReadFile("testdata/sixty-keys.db"))
	for page := range uint8(len(good)/size - 2) {
		f.Add(page, uint16(15), []byte{48}) // its length
		f.Add(page, uint16(16), []byte{2})  // its first entry
		f.Add(page, uint16(31), []byte{48}) // the length of its first value
	}
	f.Fuzz(func(t *testing.T, page uint8, offset uint16, damage []byte) {
		// The first two pages are copies for a crash: with one of them torn, the last write never happened.
		bad := bytes.Clone(good)
		copy(bad[(2+int(page)%(len(good)/size-2))*size+int(offset)%size:], damage)
		path := file(t, bad)
		s, err := bolt.Open(path)
		if err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Fatalf("%v does not name the file", err)
			}
			return
		}
		defer s.Close()
		// A write would spoil records if the list of free pages were wrong.
		if _, err := s.Swap(t.Context(), key(keys), nil, make([]byte, 3*size), time.Hour); err != nil {
			t.Fatalf("it was opened, and takes no new key: %v", err)
		}
		for i := range keys {
			if found, err := s.Swap(t.Context(), key(i), nil, nil, 0); err != nil || string(found) != key(i) {
				t.Fatalf("it was opened, and key %d holds %q, %v", i, found, err)
			}
		}
		s.Close()
		again, err := bolt.Open(path)
		if err != nil {
			t.Fatalf("it was opened, and a write spoiled it: %v", err)
		}
		again.Close()
	})
}
