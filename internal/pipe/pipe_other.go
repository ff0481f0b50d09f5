//go:build !linux

package pipe

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	// Atomic is PIPE_BUF: a write of at most this many bytes is never cut.
	Atomic = 512
	// CutsAtPages is false where a longer write can be cut anywhere.
	CutsAtPages = false

	unreadRequest = 0x4004667f   // FIONREAD
	closedEvents  = unix.POLLOUT // a hang-up is reported only beside another event
)

// Grow does nothing: this system sizes pipes by itself.
func Grow(*os.File) {}
