package folder

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback is a hint: a failure shows when the file is synced.
func startWriteback(f *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
