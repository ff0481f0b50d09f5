// Package filelock lets processes take turns at a file. The kernel frees the lock of one that dies.
package filelock

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// ErrUnsupported means that the file system has no locks.
var ErrUnsupported = errors.New("the file system does not support locks")

// Lock waits until it holds the file at path, which it makes if need be, or until ctx is done.
// The holder may replace or remove the file.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	for {
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return nil, err
		}
		err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil && stillNamed(f, path) {
			return func() { _ = f.Close() }, nil
		}
		_ = f.Close()
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR) {
			return nil, ErrUnsupported
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func stillNamed(f *os.File, path string) bool {
	held, err1 := f.Stat()
	named, err2 := os.Stat(path)
	return err1 == nil && err2 == nil && os.SameFile(held, named)
}
