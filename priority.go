package seawall

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// A Priority decides who is served when not everyone can be. A greater one goes first.
type Priority int8

// The priorities. The zero value is Normal.
const (
	Low Priority = iota - 1
	Normal
	High
	Critical
)

// String returns "low", "normal", "high" or "critical".
func (p Priority) String() string {
	if p < Low || p > Critical {
		return strconv.Itoa(int(p))
	}
	return [...]string{"low", "normal", "high", "critical"}[p-Low]
}

// MarshalText returns the name of p.
func (p Priority) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads the name of a priority, in any letter case.
func (p *Priority) UnmarshalText(text []byte) error {
	for q := Low; q <= Critical; q++ {
		if strings.EqualFold(string(text), q.String()) {
			*p = q
			return nil
		}
	}
	return fmt.Errorf("%q is not a priority; write critical, high, normal or low", string(text))
}

type priorityKey struct{}

// WithPriority returns a context whose calls have priority p, here and in the
// services that they reach. A value out of range counts as the nearest one.
func WithPriority(ctx context.Context, p Priority) context.Context {
	return context.WithValue(ctx, priorityKey{}, min(max(p, Low), Critical))
}

// PriorityOf returns the priority that ctx carries, or Normal.
func PriorityOf(ctx context.Context) Priority {
	p, _ := ctx.Value(priorityKey{}).(Priority)
	return p
}
