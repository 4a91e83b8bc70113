package postgres

import (
	"encoding/binary"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// Values travel in binary, since as text a result would be twice its size.
var binaryFormat = []int16{pgtype.BinaryFormatCode}

func encodeInt(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func notNull(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

// decodeSwap reads the row of swapStatement, which is the third of four.
func decodeSwap(results []*pgconn.Result) (found []byte, micros int64, err error) {
	if len(results) == 4 && len(results[2].Rows) == 1 {
		if row := results[2].Rows[0]; len(row) == 2 && len(row[1]) == 8 {
			return row[0], int64(binary.BigEndian.Uint64(row[1])), nil
		}
	}
	return nil, 0, errors.New("its reply is not one that Postgres would give")
}
