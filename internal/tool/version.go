package tool

import (
	"runtime/debug"
	"strings"
)

// version is set by the Makefile, from git describe.
var version string

// archived is filled in by git archive, with the description by tags, if there is one, and the commit.
const archived = "$Format:%(describe:tags) %h$"

// lastRelease is for a build that knows no commit: Go stamps none under -buildvcs=false, or without git.
const lastRelease = "b664a77"

// Version is the release or commit that this binary was built from.
func Version() string {
	if version != "" {
		return version
	}
	// An archive comes before Go's stamp, which would be that of any repository around it.
	if !strings.HasPrefix(archived, "$") {
		return strings.Fields(archived)[0]
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return lastRelease + "+dev"
}
