package partnote

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// bootID is empty on systems other than Linux.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
})

// keyOf is the same for the writer and the reader of a pipe or a file, and empty for anything else.
func keyOf(info fs.FileInfo) string {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return ""
	}
	// An inode's number means something on one machine and until it restarts, while $TMPDIR may be shared and last.
	machine := bootID()
	if machine == "" {
		machine, _ = os.Hostname()
	}
	switch {
	case info.Mode().IsRegular():
		return hash("file", machine, stat.Dev, stat.Ino, info.Size(), info.ModTime().UnixNano())
	case info.Mode()&fs.ModeNamedPipe != 0:
		return hash("pipe", machine, stat.Dev, stat.Ino)
	}
	return ""
}

// isUniquePipe reports whether no earlier pipe had the key of this one. Linux
// numbers nameless pipes from a counter, on a device of their own.
func isUniquePipe(info fs.FileInfo) bool {
	r, w, err := os.Pipe()
	if err != nil {
		return false
	}
	defer r.Close()
	defer w.Close()
	nameless, err := r.Stat()
	return err == nil && bootID() != "" && device(nameless) == device(info)
}

func device(info fs.FileInfo) any { return info.Sys().(*syscall.Stat_t).Dev }

func hash(facts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, facts...))
	return fmt.Sprintf("%x", sum[:16])
}
