// Package socketio reads and writes a TCP socket as package net does, with less work for the scheduler.
//
// Package net announces each system call as one that may block. A write that takes the kernel some
// tens of microseconds then has its processor handed to another thread, and the runtime's monitor
// keeps waking to look for more. Go's sockets never block, so these calls need no announcement.
package socketio

import "errors"

// ErrOutOfTurn says that the peer closed the connection, or spoke, before it was asked.
var ErrOutOfTurn = errors.New("the server closed the connection, or spoke, before the request")

// An Asker is what [New] returns where it can.
type Asker interface {
	// Ask makes sure that the peer is silent, writes question, and reads the start of the answer. That takes
	// three system calls, where the three steps alone take four. If the socket does not take the whole
	// question at once, it returns what was written, and no error.
	Ask(question, answer []byte) (wrote, read int, err error)
}
