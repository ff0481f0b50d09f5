package tool

import (
	"os"
	"runtime/debug"
)

// TuneCollector sets the garbage collector's percentage, unless the user has done so with $GOGC.
func TuneCollector(percent int) (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	usual := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(usual) }
}
