package filter

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tokpipe/internal/human"
)

// Meter is how far a tool has come.
type Meter struct {
	// Phase names a step of a tool that has several. The rate starts anew with each.
	Phase string
	// Done of Total, which is 0 if unknown, in Unit: "bytes" or a plural noun.
	Done, Total int64
	Unit        string
	// Note follows the figures.
	Note string
}

const (
	terminalEvery = 250 * time.Millisecond
	logEvery      = 30 * time.Second
	maxRows       = 12
	clearBelow    = "\r\x1b[J"
)

// progress draws a Meter on stderr. Each stage that shares a terminal claims a
// row below the cursor, draws there in one write, and leaves the cursor where
// it was. A message clears all the rows, and the next tick draws them again.
type progress struct {
	tool string

	mu      sync.Mutex
	meter   Meter
	since   time.Time
	started bool
	ended   bool
	row     int // -1 until claimed
}

func newProgress(tool string, quiet bool) *progress {
	return &progress{tool: tool, ended: quiet, since: time.Now(), row: -1}
}

func (p *progress) set(m Meter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.started && m.Phase != p.meter.Phase {
		p.since = time.Now()
	}
	p.meter = m
	if !p.started && !p.ended {
		p.started = true
		go p.loop()
	}
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.row >= 0 && !p.ended {
		_, _ = os.Stderr.WriteString(clearBelow)
	}
	p.ended = true
}

func (p *progress) loop() {
	every, show := logEvery, func(line string) { printLine(p.tool, line) }
	if stderrAnimates() {
		every, show = terminalEvery, p.draw
	}
	for ended := false; !ended; {
		time.Sleep(every)
		p.mu.Lock()
		if ended = p.ended; !ended {
			show(p.meter.line(time.Since(p.since)))
		}
		p.mu.Unlock()
	}
}

func (p *progress) draw(line string) {
	// A background job, or a cmd: source in a process group of its own, stays quiet.
	if group, err := unix.IoctlGetInt(unix.Stderr, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return
	}
	if p.row < 0 {
		p.row = claimRow()
	}
	text := []rune(p.tool + ": " + line)
	if width, _, err := term.GetSize(unix.Stderr); err == nil && width > 1 {
		text = text[:min(len(text), width-1)]
	}
	_, _ = os.Stderr.WriteString("\r" + strings.Repeat("\n", p.row) + string(text) + "\x1b[K\r" + strings.Repeat("\x1b[A", p.row))
}

// claimRow locks the first free byte of the terminal device, until the process
// ends. Where that cannot be done, the stages take turns on row 0.
func claimRow() int {
	for row := range maxRows {
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(row), Len: 1}
		if unix.FcntlFlock(uintptr(unix.Stderr), unix.F_SETLK, &lock) == nil {
			return row
		}
	}
	return 0
}

func (m Meter) line(elapsed time.Duration) string {
	amount := func(n int64) string { return human.Count(n) + " " + m.Unit }
	if m.Unit == "bytes" {
		amount = human.Size
	}
	rate := float64(m.Done) / elapsed.Seconds()
	line := fmt.Sprintf("%s, %s/s", amount(m.Done), amount(int64(rate)))
	if m.Done > 0 && m.Total >= m.Done {
		left := time.Duration(float64(m.Total-m.Done)/rate) * time.Second
		line += fmt.Sprintf(", %d%%, %v left", 100*m.Done/m.Total, left)
	}
	if m.Phase != "" {
		line = m.Phase + " " + line
	}
	if m.Note != "" {
		line += "; " + m.Note
	}
	return line
}

func stderrAnimates() bool { return term.IsTerminal(unix.Stderr) && os.Getenv("TERM") != "dumb" }

// printLine writes a message in one write, so that stages cannot interleave.
func printLine(tool, message string) {
	line := tool + ": " + message + "\n"
	if stderrAnimates() {
		line = clearBelow + line
	}
	_, _ = os.Stderr.WriteString(line)
}
