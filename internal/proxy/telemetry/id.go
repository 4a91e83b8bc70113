package telemetry

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"strings"

	"github.com/seawall-go/seawall/internal/adapter/routing"
)

const (
	idHeader  = "X-Request-Id"
	longestID = 128
)

// requestID returns the id that a trusted proxy has given r, or a new one.
func requestID(r *http.Request, trusted []netip.Prefix) string {
	if given := r.Header[idHeader]; len(given) == 1 && isID(given[0]) && routing.ComesFrom(trusted, r.RemoteAddr) {
		return given[0]
	}
	var random [16]byte
	var text [32]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	binary.LittleEndian.PutUint64(random[8:], rand.Uint64())
	hex.Encode(text[:], random[:])
	return string(text[:])
}

func isID(text string) bool {
	return text != "" && len(text) <= longestID && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
