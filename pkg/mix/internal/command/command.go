// Package command runs a source's shell command, and sees to it that nothing it starts outlives us.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"tokpipe/internal/pipe"
	"tokpipe/pkg/part"
)

const (
	// closeGrace lets tools that notice a closed stdout end by themselves, and write their side files.
	closeGrace = 500 * time.Millisecond
	// termGrace is the time from SIGTERM to SIGKILL.
	termGrace = time.Second

	partVariable = "TOKPIPE_PART="
)

// guardScript leads the command's process group, and keeps its id from being
// used again. Its stdin ends only if we die without a chance to clean up.
// A member that asks for a password would stop the group for ever, so that ends it.
const guardScript = `trap '' TERM HUP
trap 'trap "" TTOU; echo "a cmd: source cannot use the terminal; log in beforehand" >&2; kill -s KILL 0' TTIN TTOU
echo
read -r _; kill -s TERM 0; kill -s CONT 0; sleep 1; kill -s KILL 0`

// Process is a running command. Reading it reads its stdout.
type Process struct {
	// Stop ends the command and all its descendants, and waits for that. It is safe to call twice.
	Stop func()

	guard, shell     *exec.Cmd
	stdout, lifeline *os.File
	exited           chan struct{}
	status           error
	stopping         atomic.Bool

	mu    sync.Mutex
	ended bool // the group's id may be another's by now
}

// Start runs script under bash with pipefail, with p in $TOKPIPE_PART, env set, no stdin
// and our stderr. It is stopped when ctx is done, whatever its reader is doing.
func Start(ctx context.Context, script string, p part.Part, env ...string) (*Process, error) {
	c := &Process{exited: make(chan struct{})}
	if err := c.startGuard(); err != nil {
		return nil, fmt.Errorf("cannot run a command: %w", err)
	}
	if err := c.startShell(script, p, env); err != nil {
		c.endGuard()
		return nil, fmt.Errorf("cannot run a command: %w", err)
	}
	go func() {
		// A job that a failed command left behind may hold its stdout, and would hide the failure.
		if c.status = c.shell.Wait(); c.status != nil && !c.stopping.Load() {
			c.signalGroup(syscall.SIGTERM)
		}
		close(c.exited)
	}()
	c.Stop = sync.OnceFunc(c.stop)
	context.AfterFunc(ctx, c.Stop)
	return c, nil
}

func (c *Process) startGuard() error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	c.guard, c.lifeline = exec.Command("/bin/sh", "-c", guardScript), w
	c.guard.Stdin, c.guard.Stderr, c.guard.SysProcAttr = r, os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	ready, err := c.guard.StdoutPipe()
	if err == nil {
		err = c.guard.Start()
	}
	if err != nil {
		_ = w.Close()
		return err
	}
	if _, err = ready.Read(make([]byte, 1)); err != nil { // its traps are set
		c.endGuard()
	}
	return err
}

func (c *Process) startShell(script string, p part.Part, env []string) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer w.Close()
	pipe.Grow(w)
	c.shell, c.stdout = exec.Command("bash", "-o", "pipefail", "-c", "--", script), r
	c.shell.Stdout, c.shell.Stderr = w, os.Stderr
	c.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: c.guard.Process.Pid}
	c.shell.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, partVariable) })
	c.shell.Env = append(c.shell.Env, env...)
	if p.Count > 0 {
		c.shell.Env = append(c.shell.Env, partVariable+p.String())
	}
	if err = c.shell.Start(); err != nil {
		_ = r.Close()
	}
	return err
}

// Read returns io.EOF only once the command has ended well.
func (c *Process) Read(p []byte) (int, error) {
	n, err := c.stdout.Read(p)
	if errors.Is(err, io.EOF) {
		<-c.exited
		if c.status != nil {
			return n, fmt.Errorf("the command failed (%w)", c.status)
		}
	}
	return n, err
}

func (c *Process) stop() {
	c.stopping.Store(true)
	defer c.endGuard()
	// Look first: once a parent has gone, nothing ties a child outside the group to us.
	f := family{group: c.guard.Process.Pid, known: map[int]bool{}}
	select {
	case <-c.exited:
	default:
		f.known[c.shell.Process.Pid] = true
	}
	alive := len(f.living()) > 0
	_ = c.stdout.Close()
	if alive && !f.waitGone(closeGrace) {
		f.signal(syscall.SIGTERM)
		f.signal(syscall.SIGCONT) // one that tried to read the terminal is stopped
		if !f.waitGone(termGrace) {
			f.signal(syscall.SIGKILL)
			f.waitGone(closeGrace)
		}
	}
}

// endGuard kills the whole group, which is enough even where processes cannot be listed.
func (c *Process) endGuard() {
	c.signalGroup(syscall.SIGKILL)
	_ = c.guard.Wait()
	_ = c.lifeline.Close()
}

func (c *Process) signalGroup(s syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended {
		_ = syscall.Kill(-c.guard.Process.Pid, s)
		c.ended = s == syscall.SIGKILL
	}
}
