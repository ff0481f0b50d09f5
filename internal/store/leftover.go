package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"tokpipe/internal/filelock"
	"tokpipe/internal/lazy"
)

// A run holds a lock on each file that it stages, so one that can be locked was left by a
// run that was killed. Some network file systems show a lock only on the machine that took
// it. The name therefore says whose it is, and another machine's file must also be stale.
const staleAfter = 24 * time.Hour

var stagedName = lazy.Regexp(`^\.tokpipe-[0-9a-f]{16}\.tmp$`)

// ownPrefix is alike for all processes under one running kernel, whatever their containers.
var ownPrefix = sync.OnceValue(func() string {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		host, _ := os.Hostname()
		id = []byte(host)
	}
	return fmt.Sprintf(".tokpipe-%06x", crc32.ChecksumIEEE(id)>>8)
})

// createLocked makes a hidden file in dir, locked if the file system has locks. The
// name says nothing of the destination, so that no loader's glob matches it.
func createLocked(dir string) (*os.File, error) {
	for {
		path := filepath.Join(dir, fmt.Sprintf("%s%010x.tmp", ownPrefix(), rand.Uint64()>>24))
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return nil, err
		}
		if !errors.Is(filelock.Hold(f), filelock.ErrHeld) {
			return f, nil
		}
		_ = f.Close() // Another run took it for a leftover, in the moment before the lock.
	}
}

// clearLeftovers removes from dir what killed runs had staged. It leaves whatever it is unsure of.
func clearLeftovers(dir string) {
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if stagedName().MatchString(name) {
			clearLeftover(filepath.Join(dir, name))
		}
	}
}

func clearLeftover(path string) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if !strings.HasPrefix(filepath.Base(path), ownPrefix()) && time.Since(info.ModTime()) < staleAfter {
		return
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		f, err = os.Open(path) // It has the permissions of the file that it was to replace.
	}
	if err != nil {
		return
	}
	defer f.Close()
	if filelock.Hold(f) == nil {
		_ = os.RemoveAll(stagedFolder(path))
		_ = os.Remove(path)
	}
}
