// Package shareable says which rate limits a store can count, for the limiter that
// asks the store and for the check that warns of the others.
package shareable

// Algorithm reports whether a store can count for the algorithm with that name in
// package ratelimit, where no name means the token bucket.
func Algorithm[T ~string](name T) bool {
	return name == "" || name == "token_bucket" || name == "sliding_counter"
}
