package pipe

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	// Atomic is PIPE_BUF: a write of at most this many bytes is never cut.
	Atomic = 4096
	// CutsAtPages says that a longer write, if its length is a multiple of
	// Atomic, can be cut only at a multiple of Atomic.
	CutsAtPages = true

	unreadRequest = unix.TIOCINQ // FIONREAD
	closedEvents  = 0            // errors are reported unasked

	// An ordinary user's pipes may hold 64 MiB in all, after which new ones get
	// two pages. This size leaves room for make -j32.
	capacity = 256 << 10
)

// Grow enlarges a pipe's buffer, so that its two ends switch less often.
func Grow(f *os.File) {
	if size, err := unix.FcntlInt(f.Fd(), unix.F_GETPIPE_SZ, 0); err == nil && size < capacity {
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, capacity) // refused: merely slower
	}
}
