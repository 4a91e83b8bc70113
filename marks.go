package seawall

import (
	"slices"
	"time"
)

// Permanent marks err as an answer that asking again will not change, such as
// "no such row". It is not retried, and counts as a success for the dependency.
// Like the other marks it keeps err's text, wraps it, and returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &permanent{mark{err}}
}

// NotStarted marks err as coming before the work had any effect, so that even a
// call that must not run twice is retried.
func NotStarted(err error) error {
	if err == nil {
		return nil
	}
	return &notStarted{mark{err}}
}

// Blameless marks err as no fault of the dependency, such as a conflict between two
// writers. It is retried if the verb allows, and its outcome is [Ignored]. It combines
// with [NotStarted]. Of Blameless and [Permanent], the outer mark counts.
func Blameless(err error) error {
	if err == nil {
		return nil
	}
	return &blameless{mark{err}}
}

// RetryAfter marks err with the least time to wait before a retry.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return &retryAfter{mark{err}, d}
}

// NeverRan reports whether the call that returned err certainly had no effect:
// each of its attempts was refused or marked [NotStarted]. False means that it
// may have had one, as after a timeout.
func NeverRan(err error) bool {
	switch e := err.(type) { //nolint:errorlint // The outermost word counts, on every branch.
	case *Rejection:
		return true
	case interface{ NeverRan() bool }:
		return e.NeverRan()
	case interface{ Unwrap() error }:
		return NeverRan(e.Unwrap())
	case interface{ Unwrap() []error }:
		return all(e.Unwrap(), NeverRan)
	}
	return false
}

type mark struct{ err error }

func (m mark) Error() string { return m.err.Error() }
func (m mark) Unwrap() error { return m.err }

type permanent struct{ mark }

type blameless struct{ mark }

// isBlameless reports whether each branch of err is marked [Blameless], outside any [Permanent].
func isBlameless(err error) bool {
	switch e := err.(type) { //nolint:errorlint // The outermost word counts, on every branch.
	case *blameless:
		return true
	case *permanent:
		return false
	case interface{ Unwrap() error }:
		return isBlameless(e.Unwrap())
	case interface{ Unwrap() []error }:
		return all(e.Unwrap(), isBlameless)
	}
	return false
}

func all(branches []error, is func(error) bool) bool {
	return len(branches) > 0 && !slices.ContainsFunc(branches, func(err error) bool { return !is(err) })
}

type notStarted struct{ mark }

func (*notStarted) NeverRan() bool { return true }

type retryAfter struct {
	mark
	delay time.Duration
}

func (r *retryAfter) RetryAfter() time.Duration { return r.delay }
