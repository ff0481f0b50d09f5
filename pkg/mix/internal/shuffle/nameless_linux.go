package shuffle

import (
	"os"

	"golang.org/x/sys/unix"
)

func createNameless() (*os.File, error) {
	if file, err := os.OpenFile(os.TempDir(), os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600); err == nil {
		return file, nil
	}
	return createUnlinked()
}
