package observe

import (
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"strings"
)

// A longer key of a client is kept as its hash.
const longestClient = 64

// A clientKey names a client in bounded room.
type clientKey struct {
	text   string
	hashed bool
}

func keyOf(client string) clientKey {
	if len(client) > longestClient {
		return clientKey{hash(client), true}
	}
	return clientKey{text: client}
}

// String returns an address, or the hash of any other key, since that may be a secret.
func (k clientKey) String() string {
	address := strings.TrimPrefix(k.text, "\x00") // which marks a client that lacks the usual key
	if _, err := netip.ParseAddr(strings.TrimSuffix(address, "/64")); err == nil || k.hashed || address == "" {
		return address
	}
	return hash(k.text)
}

// ClientName returns what a [Refusal] calls client.
func ClientName(client string) string { return keyOf(client).String() }

func hash(key string) string {
	sum := sha256.Sum256([]byte(key))
	return "sha256:" + hex.EncodeToString(sum[:6])
}
