//go:build !linux

package shuffle

import "os"

func createNameless() (*os.File, error) { return createUnlinked() }
