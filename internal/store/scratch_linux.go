package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// Scratch returns a file in $TMPDIR that has no name, so it is gone when the process is.
func Scratch() (*os.File, error) {
	if file, err := os.OpenFile(os.TempDir(), os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600); err == nil {
		return file, nil
	}
	return createUnlinked()
}
