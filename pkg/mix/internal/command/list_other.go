//go:build !linux && !darwin

package command

// listProcesses has no way to look here, which leaves the signal to the group.
func listProcesses() []process { return nil }
