//go:build !unix

package httpsend

import "net"

// Only a goroutine that reads an idle socket can find its end here, so no connection is a direct.
const canPeek = false

type peeker struct{}

func newPeeker(net.Conn) *peeker { return nil }
func (*peeker) hasNews() bool    { return false }
