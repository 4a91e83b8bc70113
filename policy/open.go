package policy

import (
	"errors"
	"io"

	"github.com/seawall-go/seawall/store"
)

type opener func(string) (store.Store, error)

// WithFileStore lets the file name a store such as file:seawall.db. Open is given
// the path, and is usually [github.com/seawall-go/seawall/store/bolt.Open].
func WithFileStore[S store.Store](open func(path string) (S, error)) Option {
	return func(o *options) { o.openFile = func(path string) (store.Store, error) { return open(path) } }
}

// WithServerStore lets the file name a store by its URL. Open is usually
// [github.com/seawall-go/seawall/store/valkey.Open].
func WithServerStore[S store.Store](open func(url string) (S, error)) Option {
	return func(o *options) { o.openServer = func(url string) (store.Store, error) { return open(url) } }
}

// open returns nil for memory.
func (o *options) open(s Store) (store.Store, error) {
	switch u, err := s.URL(); {
	case err != nil || u.Scheme == memory:
		return nil, err
	case u.Scheme == "file" && o.openFile == nil:
		return nil, errors.New("this program cannot open a file; give policy.Load the option policy.WithFileStore(bolt.Open)")
	case u.Scheme == "file":
		return o.openFile(u.Opaque)
	case o.openServer == nil:
		return nil, errors.New("this program cannot open a server; give policy.Load the option policy.WithServerStore(valkey.Open)")
	default:
		return o.openServer(u.String())
	}
}

// openStore opens the file's store for all members, also those that a reload adds.
func (s *Set) openStore(o *options) error {
	opened, err := o.open(s.file.Store)
	if err != nil {
		return Problems{{Place: s.file.reading.Locate("Store"), Text: err.Error()}}
	}
	if opened == nil {
		return nil
	}
	s.store = opened
	return errors.Join(s.gates.useStore(opened), s.guards.useStore(opened))
}

func (r *roster[C, P]) useStore(s store.Store) error {
	build := r.build
	r.build = func(config C) (P, error) {
		m, err := build(config)
		if err == nil {
			err = m.UseStore(s)
		}
		return m, err
	}
	var errs []error
	for _, m := range r.members {
		errs = append(errs, m.UseStore(s))
	}
	return errors.Join(errs...)
}

// Close closes the store that the file names, if any.
func (s *Set) Close() error {
	if closer, ok := s.store.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
