package bolt

import (
	"cmp"
	"fmt"

	"go.etcd.io/bbolt"
)

// verifyPages checks that each page is either free or in use once. Otherwise a write would spoil records.
// bbolt checks on a goroutine where a memory fault is fatal, so every key must have been looked up before.
func verifyPages(tx *bbolt.Tx) (err error) {
	// bbolt's check would believe a page that claims to be billions long.
	pages, free := int(tx.Size()/int64(tx.DB().Info().PageSize)), 0
	for id := 2; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type == "free" {
			free++
		} else if id += page.OverflowCount; page.OverflowCount < 0 || id >= pages {
			return fmt.Errorf("page %d runs past its end", page.ID)
		}
	}
	if listed := tx.DB().Stats().FreePageN; listed != free {
		return fmt.Errorf("it lists %d free pages, and has %d", listed, free)
	}
	for problem := range tx.Check(bbolt.WithKVStringer(unread{})) {
		err = cmp.Or(err, problem)
	}
	return err
}

// unread keeps bbolt from printing a key or value, whose length may be damaged.
type unread struct{}

func (unread) KeyToString([]byte) string   { return "…" }
func (unread) ValueToString([]byte) string { return "…" }
