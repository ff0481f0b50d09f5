// Package pipe holds what the tools need to know about Unix pipes.
package pipe

import (
	"context"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pollMillis is how long a wait lasts before it looks at its context again.
const pollMillis = 50

// Is reports whether f is a pipe or a socket, where a write can block half done.
func Is(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// Open opens path for reading. Opening a named pipe waits for a writer, or for ctx.
func Open(ctx context.Context, path string) (*os.File, error) {
	type result struct {
		f   *os.File
		err error
	}
	opened := make(chan result)
	go func() {
		f, err := os.Open(path)
		select {
		case opened <- result{f, err}:
		case <-ctx.Done():
			_ = f.Close()
		}
	}()
	select {
	case r := <-opened:
		return r.f, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Interruptible returns a reader of f that fails with ctx's cause once ctx is
// done, even while it waits on an idle pipe.
func Interruptible(ctx context.Context, f *os.File) io.Reader {
	r := &reader{ctx: ctx, f: f, fd: -1}
	if Is(f) {
		Grow(f)
		r.fd = int32(f.Fd())
	}
	return r
}

type reader struct {
	ctx context.Context
	f   *os.File
	fd  int32 // -1 if reads never wait
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ctx.Err() == nil {
		if r.fd < 0 || poll(r.fd, unix.POLLIN, pollMillis) != 0 {
			return r.f.Read(p)
		}
	}
	return 0, context.Cause(r.ctx)
}

// WaitClosed waits until the pipe that f writes to has no reader, and reports
// true, or until ctx is done.
func WaitClosed(ctx context.Context, f *os.File) bool {
	// Fd would race with a Close of f, which a short run may have come to already.
	var fd int32
	conn, err := f.SyscallConn()
	if err != nil || conn.Control(func(raw uintptr) { fd = int32(raw) }) != nil {
		return false
	}
	for ctx.Err() == nil {
		events := poll(fd, closedEvents, pollMillis)
		if events&(unix.POLLERR|unix.POLLHUP) != 0 {
			return true
		}
		if events != 0 {
			time.Sleep(pollMillis * time.Millisecond)
		}
	}
	return false
}

func poll(fd int32, events int16, millis int) int16 {
	fds := [1]unix.PollFd{{Fd: fd, Events: events}}
	if _, err := unix.Poll(fds[:], millis); err != nil && err != unix.EINTR { //nolint:errorlint // a bare errno
		return unix.POLLNVAL
	}
	return fds[0].Revents
}

// WaitDrained waits until all that was written to the pipe f has been read, and
// reports whether it still has a reader a moment later.
func WaitDrained(ctx context.Context, f *os.File) bool {
	const momentMillis = 2
	for ctx.Err() == nil {
		unread, err := unix.IoctlGetInt(int(f.Fd()), unreadRequest)
		if poll(int32(f.Fd()), 0, momentMillis)&(unix.POLLERR|unix.POLLHUP) != 0 {
			return false
		}
		if err != nil || unread == 0 {
			return true
		}
	}
	return false
}
