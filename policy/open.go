package policy

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/internal/config/policyfile"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/store"
)

// FileStore lets the file name a store such as file:seawall.db. Open is given
// the path, and is usually [github.com/seawall-go/seawall/store/bolt.Open].
func FileStore[S store.Store](open func(path string) (S, error)) Option {
	return func(o *options) { hidden.Of(o).OpenFile = func(path string) (store.Store, error) { return open(path) } }
}

// ServerStore lets the file name a store by its URL. Open is usually
// [github.com/seawall-go/seawall/store/valkey.Open] or
// [github.com/seawall-go/seawall/store/postgres.Open]. It can be given several times:
// the last one opens the URL, or passes it to the one before with [store.ErrScheme].
func ServerStore[S store.Store](open func(url string) (S, error)) Option {
	return func(o *options) {
		hidden.Of(o).OpenServer = append(hidden.Of(o).OpenServer, func(url string) (store.Store, error) { return open(url) })
	}
}

// open returns nil for memory.
func open(o *policyfile.Options, s policyfile.Store) (store.Store, error) {
	switch u, err := s.URL(); {
	case err != nil || u.Scheme == "memory":
		return nil, err
	case u.Scheme == "file" && o.OpenFile == nil:
		return nil, errors.New("this program cannot open a file; give policy.Load the option policy.FileStore(bolt.Open)")
	case u.Scheme == "file":
		return o.OpenFile(u.Opaque)
	default:
		return openServer(o, u)
	}
}

func openServer(o *policyfile.Options, u *url.URL) (store.Store, error) {
	for _, open := range slices.Backward(o.OpenServer) {
		if opened, err := open(u.String()); !errors.Is(err, store.ErrScheme) {
			return opened, err
		}
	}
	usual := "valkey"
	if policyfile.Store(u.String()).IsPostgres() {
		usual = "postgres"
	}
	return nil, fmt.Errorf("this program cannot open that server; give policy.Load the option policy.ServerStore(%s.Open)", usual)
}

// openStore opens the file's store for all members, also those that a reload adds.
func (s *Set) openStore(o *policyfile.Options) error {
	opened, err := open(o, s.inForce.resolved.Store)
	if err != nil {
		return s.inForce.written.Locate(check.Problems{{Field: "Store", Text: err.Error()}})
	}
	if opened == nil {
		return nil
	}
	s.store = opened
	return errors.Join(useStore(&s.gates, opened), useStore(&s.guards, opened))
}

// Close closes the store that the file names, if any. It waits for nothing, so call
// [Set.Flush] first.
func (s *Set) Close() error {
	if closer, ok := s.store.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
