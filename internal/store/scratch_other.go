//go:build !linux

package store

import "os"

// Scratch returns a file in $TMPDIR that has no name, so it is gone when the process is.
func Scratch() (*os.File, error) { return createUnlinked() }
