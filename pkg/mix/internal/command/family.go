package command

import (
	"maps"
	"slices"
	"syscall"
	"time"
)

// process is a line of the system's list of living processes.
type process struct{ id, parent, group int }

// family is a process group, but for its leader, with all its descendants. A
// signal to the group alone would miss those under timeout or setsid.
type family struct {
	group int
	known map[int]bool
}

// living brings the family up to date, and returns its ids.
func (f *family) living() []int {
	all, now := listProcesses(), map[int]bool{}
	for grew := true; grew; {
		grew = false
		for _, p := range all {
			if !now[p.id] && p.id != f.group && (p.group == f.group || f.known[p.id] || now[p.parent]) {
				now[p.id], grew = true, true
			}
		}
	}
	f.known = now
	return slices.Sorted(maps.Keys(now))
}

func (f *family) signal(s syscall.Signal) {
	for _, id := range f.living() {
		_ = syscall.Kill(id, s)
	}
}

func (f *family) waitGone(patience time.Duration) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(pause)
		if len(f.living()) == 0 {
			return true
		}
	}
	return false
}
