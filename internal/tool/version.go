package tool

import "runtime/debug"

// version is set by the Makefile, from git describe.
var version string

// Version is the release or commit that this binary was built from.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "unknown"
}
