package idempotency

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/seawall-go/seawall/internal/digest"
)

// A record is what a store holds for one key. Version 1 is these fields in order,
// after a byte for the version and before a CRC-32 of it all.
type record struct {
	state       state
	fingerprint [digest.Size]byte
	// token fences off earlier owners: no two claims have the same one, and an
	// owner can replace only a record that holds its own.
	token  [tokenSize]byte
	result []byte
}

type state byte

const (
	claimed  state = 'c'
	finished state = 'f'
	notKept  state = 'n'
)

const (
	version   = 1
	tokenSize = 12
	headSize  = 2 + digest.Size + tokenSize
)

func (r record) encode() []byte {
	b := append(make([]byte, 0, headSize+len(r.result)+crc32.Size), version, byte(r.state))
	b = append(append(append(b, r.fingerprint[:]...), r.token[:]...), r.result...)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// decode reads a value that is not empty.
func decode(b []byte) (r record, err error) {
	if b[0] > version {
		return r, fmt.Errorf("%w: it has format %d, and this release of Seawall reads format %d", ErrUnreadable, b[0], version)
	}
	end := len(b) - crc32.Size
	if end < headSize || binary.BigEndian.Uint32(b[end:]) != crc32.ChecksumIEEE(b[:end]) {
		return r, fmt.Errorf("%w: it is damaged", ErrUnreadable)
	}
	r.state, r.result = state(b[1]), b[headSize:end:end]
	copy(r.fingerprint[:], b[2:])
	copy(r.token[:], b[2+digest.Size:])
	return r, nil
}
