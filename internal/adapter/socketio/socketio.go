// Package socketio reads and writes a TCP socket as package net does, with less work for the scheduler.
//
// Package net announces each system call as one that may block. A write that takes the kernel some
// tens of microseconds then has its processor handed to another thread, and the runtime's monitor
// keeps waking to look for more. Go's sockets never block, so these calls need no announcement.
package socketio
