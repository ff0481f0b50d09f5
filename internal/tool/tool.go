// Package tool is what the tools share: common flags, signals, progress,
// the summary line and the one way out.
package tool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/store"
)

// grace is how long an interrupted action may take to clean up.
const grace = 3 * time.Second

type usageError struct{ error }

// Usagef reports misuse of the command line, which ends with status 2.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return "stopped: " + e.signal.String() }

// Main runs app on the process's arguments and exits.
func Main(app *cli.App) {
	configure(app)
	if len(os.Args) == 3 && os.Args[1] == "--generate" {
		os.Exit(report(app.Name, generate(os.Stdout, app, os.Args[2])))
	}
	// Once claimed, SIGPIPE no longer kills us, and a write to a closed pipe returns EPIPE.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := context.WithCancelCause(context.Background())
	go stopOnSignal(stop)

	args, err := reorder(app, os.Args)
	if err == nil {
		err = app.RunContext(ctx, args)
	}
	os.Exit(report(app.Name, err))
}

// Action adapts a tool's work to a command line. The work must return promptly
// once its Run's context is done.
func Action(work func(*Run) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		r, err := newRun(c)
		if err != nil {
			return err
		}
		defer r.cleanUp()
		done := make(chan error, 1)
		go func() { done <- work(r) }()
		select {
		case err = <-done:
		case <-r.Ctx.Done():
			select {
			case err = <-done:
			case <-time.After(grace): // stuck in a write that nobody reads
				err = r.Ctx.Err()
			}
		}
		if err == nil {
			return r.leaveChannel(r.commit)
		}
		if r.Ctx.Err() != nil {
			return context.Cause(r.Ctx)
		}
		return err
	}
}

func stopOnSignal(stop context.CancelCauseFunc) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // nohup
			signal.Notify(signals, s)
		}
	}
	stop(signalError{(<-signals).(syscall.Signal)})
}

// report prints err and returns the exit status.
func report(tool string, err error) int {
	if err == nil || errors.Is(err, store.ErrClosed) {
		return 0
	}
	if stopped, ok := errors.AsType[signalError](err); ok {
		printLine(tool, err.Error())
		// Die by the signal, so that the shell or make above us stops too.
		signal.Reset(stopped.signal)
		_ = syscall.Kill(os.Getpid(), stopped.signal)
		time.Sleep(time.Second)
		return 128 + int(stopped.signal)
	}
	if _, ok := errors.AsType[usageError](err); ok || errors.Is(err, store.ErrTerminal) {
		printLine(tool, fmt.Sprintf("%v (see %s --help)", err, tool))
		return 2
	}
	if unfinished, ok := errors.AsType[*store.UnfinishedError](err); ok && unfinished.IsPiped() {
		printLine(tool, inputDied(unfinished))
		return 1
	}
	if list, ok := err.(interface{ Lines() []string }); ok {
		printLines(tool, list.Lines()...)
		return 1
	}
	printLine(tool, err.Error())
	return 1
}

// inputDied offers no place and no cure, since the stage that failed has given its own.
func inputDied(input *store.UnfinishedError) string {
	otherwise := "its data is cut off"
	if input.Empty {
		otherwise = "wrote nothing"
	}
	return input.Name + ": the stage before this one died, or " + otherwise
}

// configure turns off the habits of the flag library that do not suit a filter.
func configure(app *cli.App) {
	cli.VersionFlag = &cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}
	Group(runningGroup, cli.HelpFlag, cli.VersionFlag)
	cli.HelpPrinter = printHelp
	cli.VersionPrinter = func(c *cli.Context) { fmt.Printf("%s (tokpipe) %s\n", c.App.Name, c.App.Version) }
	onUsageError := func(_ *cli.Context, err error, _ bool) error {
		// The library writes every flag with one dash.
		return Usagef("%s", strings.NewReplacer(" for flag -", " for --", " for -", " for --").Replace(err.Error()))
	}
	app.Version = Version()
	app.HideHelpCommand = true
	app.DisableSliceFlagSeparator = true
	app.OnUsageError = onUsageError
	app.ExitErrHandler = func(*cli.Context, error) {}
	for _, command := range app.Commands {
		command.HideHelpCommand = true
		command.OnUsageError = onUsageError
	}
}
