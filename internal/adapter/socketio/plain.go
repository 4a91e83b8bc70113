//go:build !linux || race || asan || msan

package socketio

import (
	"io"
	"net"
)

// New returns conn itself. The race detector and the sanitizers learn of reads and writes only from package net's calls.
func New(conn *net.TCPConn) io.ReadWriter { return conn }
