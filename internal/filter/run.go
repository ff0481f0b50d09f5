package filter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/output"
	"tokpipe/internal/pipe"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/part"
)

// maxJobs is a guard against -j 1M: each worker owns buffers and a cache.
const maxJobs = 4096

// Run is one run of a tool: its flags, its output and its reports.
type Run struct {
	*cli.Context
	// Ctx is done when the tool is interrupted or its stdout is closed.
	Ctx context.Context
	// Part is --part.
	Part part.Part

	stop     context.CancelCauseFunc
	progress *progress

	mu      sync.Mutex // guards the rest against a clean-up after the grace period
	out     *output.File
	stats   *output.File
	summary string
}

func newRun(c *cli.Context) (*Run, error) {
	r := &Run{Context: c}
	var err error
	if r.Part, err = part.Parse(c.String("part")); err != nil {
		return nil, Usagef("--part or $TOKPIPE_PART: %w", err)
	}
	if jobs := r.Number("jobs"); jobs > maxJobs {
		return nil, Usagef("-j takes at most %d", maxJobs)
	}
	if path := c.String("stats"); path != "" { // now, so that a bad path does not waste the run
		if r.stats, err = output.Create(path); err != nil {
			return nil, err
		}
	}
	r.Ctx, r.stop = context.WithCancelCause(c.Context)
	r.progress = newProgress(c.App.Name, c.Bool("quiet"))
	return r, nil
}

// Number is the value of a CountFlag or SizeFlag.
func (r *Run) Number(name string) int64 {
	if n, ok := r.Generic(name).(*number); ok {
		return n.value
	}
	return 0
}

// Jobs is -j, or the number of cores that this process may use.
func (r *Run) Jobs() int { return cmp.Or(int(r.Number("jobs")), runtime.GOMAXPROCS(0)) }

// Tokenizer is -t.
func (r *Run) Tokenizer() string { return cmp.Or(r.String("tokenizer"), defaultTokenizer) }

// Files are the arguments, or stdin if there are none.
func (r *Run) Files() []string {
	if r.NArg() == 0 {
		return []string{"-"}
	}
	return r.Args().Slice()
}

// ReadOptions are --skip-bad, --max-record and --part.
func (r *Run) ReadOptions() jsonl.ReadOptions {
	return jsonl.ReadOptions{SkipBad: r.Bool("skip-bad"), MaxRecord: r.Number("max-record"), Part: r.Part}
}

// Output opens -o, or stdout. It is committed when the action returns nil.
func (r *Run) Output() (io.Writer, error) { return r.OutputTo(r.String("output")) }

// OutputTo is Output for a tool whose -o does not name its stream. "" is stdout.
func (r *Run) OutputTo(path string) (io.Writer, error) {
	out, err := output.Create(path)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.out = out
	r.mu.Unlock()
	if output.IsTerminal(out) {
		r.progress.end()
	}
	if f := output.Pipe(out); f != nil {
		go func() {
			if pipe.WaitClosed(r.Ctx, f) {
				r.stop(output.ErrClosed)
			}
		}()
	}
	return out, nil
}

// RefuseTerminal is an error if binary data written to w would reach a terminal.
func RefuseTerminal(w io.Writer) error {
	if output.IsTerminal(w) {
		return Usagef("the output is binary: pipe it on, or name a file with -o")
	}
	return nil
}

// Progress says how far the work has come. It is cheap, and safe from any goroutine.
func (r *Run) Progress(m Meter) { r.progress.set(m) }

// Warn prints one line on stderr, with or without -q.
func (r *Run) Warn(message string) { printLine(r.App.Name, "warning: "+message) }

// Finish takes the results of the work and returns the action's error. After a
// good run, stats goes to --stats as JSON, and its String is the summary line.
// A run that its reader stopped writes --stats too, with the counts so far.
func (r *Run) Finish(stats fmt.Stringer, err error) error {
	closed := errors.Is(err, output.ErrClosed) || errors.Is(context.Cause(r.Ctx), output.ErrClosed)
	if err != nil && !closed {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary = stats.String()
	if r.stats == nil {
		return err
	}
	data, statsErr := jsonx.MarshalIndent(stats)
	if statsErr == nil {
		_, statsErr = r.stats.Write(data)
	}
	if statsErr == nil {
		statsErr = r.stats.Commit()
	}
	return cmp.Or(statsErr, err)
}

func (r *Run) commit() error {
	if r.Ctx.Err() != nil {
		return context.Cause(r.Ctx)
	}
	r.stop(nil)
	if r.out != nil {
		if err := r.out.Commit(); err != nil {
			return err
		}
	}
	r.progress.end()
	if r.summary != "" && !r.Bool("quiet") {
		printLine(r.App.Name, r.summary)
	}
	return nil
}

func (r *Run) cleanUp() {
	r.stop(nil)
	r.progress.end()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range []*output.File{r.out, r.stats} {
		if f != nil {
			f.Abort()
		}
	}
}
