package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/chunk"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/partnote"
	"tokpipe/internal/pipe"
	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/part"
	"tokpipe/pkg/progress"
)

// maxJobs is a guard against -j 1M: each worker owns buffers and a cache.
const maxJobs = 4096

// Run is one run of a tool: its flags, its output and its reports.
type Run struct {
	*cli.Context
	// Ctx is done when the tool is interrupted or its stdout is closed. Progress that is sent to it is drawn.
	Ctx context.Context
	// Part is --part.
	Part part.Part

	stop  context.CancelCauseFunc
	meter *meter
	link  *chunk.Link
	notes *partnote.Book
	// collected says that the notes of the inputs have been looked for.
	collected bool

	mu      sync.Mutex // guards the rest against a clean-up after the grace period
	out     *store.Output
	outPath string
	stats   *store.Output
	rejects *store.Output
	summary string
}

func newRun(c *cli.Context) (*Run, error) {
	r := &Run{Context: c, notes: partnote.New()}
	var err error
	if r.Part, err = part.Parse(c.String("part")); err != nil {
		return nil, Usagef("--part or $TOKPIPE_PART: %w", err)
	}
	if jobs := r.Number("jobs"); jobs > maxJobs {
		return nil, Usagef("-j takes at most %d", maxJobs)
	}
	if err := r.joinChannel(); err != nil {
		return nil, err
	}
	if path := c.String("stats"); path != "" { // It is opened now, so that a bad path does not waste the run.
		if r.stats, err = store.CreateReport(path); err != nil {
			return nil, err
		}
	}
	r.meter = newMeter(c.App.Name, c.Bool("quiet"))
	ctx := partnote.With(chunk.With(c.Context, r.link), r.notes)
	ctx = store.WithWarn(ctx, r.Warn)
	r.Ctx, r.stop = context.WithCancelCause(progress.With(ctx, r.meter.set))
	return r, nil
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
	return jsonl.ReadOptions{SkipBad: r.Bool("skip-bad"), MaxRecord: r.Number("max-record"), Part: r.Part, Stdin: r.stdin()}
}

// Output opens -o, or stdout. It is committed when the action returns nil.
func (r *Run) Output() (io.Writer, error) { return r.OutputTo(r.String("output")) }

// OutputTo is Output for a tool whose -o does not name its stream. "" is stdout.
func (r *Run) OutputTo(path string) (io.Writer, error) {
	out, err := store.Create(path)
	if err != nil {
		return nil, err
	}
	out.OnStart = func(head []byte) { r.checkEnding(path, head) }
	r.mu.Lock()
	r.out, r.outPath = out, path
	r.mu.Unlock()
	if r.stats != nil && out.Overlaps(r.stats) {
		return nil, Usagef("--stats and the output go to one place; give --stats a file of its own, or /dev/stderr")
	}
	if store.IsTerminal(out) {
		r.meter.end()
	}
	if f := store.Pipe(out); f != nil {
		go func() {
			if pipe.WaitClosed(r.Ctx, f) {
				r.stop(store.ErrClosed)
			}
		}()
	}
	return out, nil
}

// RefuseTerminal is an error if binary data written to w would reach a terminal.
func RefuseTerminal(w io.Writer) error {
	if store.IsTerminal(w) {
		return Usagef("the output is binary: pipe it on, or name a file with -o")
	}
	return nil
}

// Warn prints one line on stderr, with or without -q.
func (r *Run) Warn(message string) { printLine(r.App.Name, "warning: "+message) }

// Finish takes the results of the work and returns the action's error. After a
// good run, stats goes to --stats as JSON, and its String is the summary line.
// A run that its reader stopped writes --stats and --rejects too, as far as it came.
func (r *Run) Finish(stats fmt.Stringer, err error) error {
	closed := errors.Is(err, store.ErrClosed) || errors.Is(context.Cause(r.Ctx), store.ErrClosed)
	if err != nil && !closed {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary = stats.String()
	if err := r.commitRejects(); err != nil {
		return err
	}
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

// FinishSilently is Finish for work whose output is its summary.
func (r *Run) FinishSilently(stats fmt.Stringer, err error) error {
	err = r.Finish(stats, err)
	r.summary = ""
	return err
}

func (r *Run) commit() error {
	if r.Ctx.Err() != nil {
		return context.Cause(r.Ctx)
	}
	r.stop(nil)
	if err := r.commitOutput(); err != nil {
		return err
	}
	r.meter.end()
	if r.summary != "" && !r.Bool("quiet") && !r.link.Is(chunk.Survey) && !r.link.Is(chunk.Sample) {
		printLines(r.App.Name, strings.Split(r.summary, "\n")...)
	}
	return nil
}

func (r *Run) cleanUp() {
	r.stop(nil)
	r.meter.end()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range []*store.Output{r.out, r.stats, r.rejects} {
		if f != nil {
			f.Abort()
		}
	}
}
