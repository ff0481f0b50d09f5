//go:build !linux

package folder

import "os"

func startWriteback(*os.File, int64, int64) {}
