package routing

import (
	"strings"

	"github.com/seawall-go/seawall/idempotency"
	"github.com/seawall-go/seawall/internal/adapter/header"
	"github.com/seawall-go/seawall/internal/adapter/problem"
	"github.com/seawall-go/seawall/internal/call/once"
)

// NeedsClaim reports whether a request that may have an effect must pass the idempotency stage.
func (r *Route) NeedsClaim(fields header.Fields) bool {
	c := r.Idempotency
	return c != nil && !c.Off && (c.Required && !r.dryRun || fields.Keys() != nil)
}

// ReadKey returns the key of a request that needs a claim.
func ReadKey(fields header.Fields) (string, error) {
	if fields.Keys() == nil {
		return "", problem.ErrNoKey
	}
	key := fields.Key()
	if bare := key == fields.Keys()[0]; once.ValidKey(key) && (!bare || !strings.Contains(key, " ")) {
		return key, nil
	}
	return "", idempotency.ErrBadKey
}

// Scope returns whose idempotency key a request to host carries.
func (r *Route) Scope(host string, fields header.Fields) string {
	name := strings.TrimPrefix(r.Idempotency.Scope, "header:")
	if strings.EqualFold(name, "Host") {
		return host
	}
	return joined(fields, header.Named(name))
}

func joined(fields header.Fields, name header.Name) string {
	return strings.Join(fields.Values(name), "; ")
}
