package tool

import (
	"io/fs"
	"os"
	"syscall"

	"tokpipe/internal/partnote"
)

// FallsShort warns that this part lacks something that the whole job would have, and passes that on toward the part's manifest.
func (r *Run) FallsShort(note string) {
	if r.link.IsPartial() { // A chunk is meant to be less than its source.
		return
	}
	r.Warn(note)
	r.notes.Add(note)
}

// ReadToEnd is for a tool that may leave some of its Files unfinished. Only the notes of these inputs then count.
func (r *Run) ReadToEnd(paths ...string) {
	r.collected = true
	for _, path := range paths {
		r.notes.Collect(path)
	}
}

// Notes are those that the run will pass on.
func (r *Run) Notes() *partnote.Book { return r.notes }

// commitOutput ends the output, and leaves the notes for whoever reads it.
func (r *Run) commitOutput() error {
	if !r.collected {
		r.ReadToEnd(r.Files()...)
	}
	r.warnIfLost(r.notes.LeaveForMix())
	if r.out == nil {
		return nil
	}
	stat, release := statOutput(r.outPath)
	defer release()
	if info, err := stat(); err == nil && !info.Mode().IsRegular() {
		r.warnIfLost(r.notes.Leave(info))
	}
	if err := r.out.Commit(); err != nil {
		return err
	}
	if info, err := stat(); err == nil && info.Mode().IsRegular() {
		r.warnIfLost(r.notes.Leave(info))
	}
	return nil
}

// statOutput returns a function that describes the output. Of a file it does so also after Commit has closed it.
func statOutput(path string) (stat func() (fs.FileInfo, error), release func()) {
	if path != "" && path != "-" {
		return func() (fs.FileInfo, error) { return os.Stat(path) }, func() {}
	}
	info, err := os.Stdout.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return os.Stdout.Stat, func() {}
	}
	fd, err := syscall.Dup(syscall.Stdout)
	if err != nil {
		return os.Stdout.Stat, func() {}
	}
	copied := os.NewFile(uintptr(fd), "stdout")
	return copied.Stat, func() { _ = copied.Close() }
}

func (r *Run) warnIfLost(err error) {
	if err != nil {
		r.Warn("the part's manifest will not say that it fell short: " + err.Error() + "; set $TMPDIR to a folder of your own")
	}
}
