package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"tokpipe/internal/lazy"
)

// UnfinishedError says that an input ended before its writer can have meant it to.
type UnfinishedError struct {
	// Name is that of the input. The message of Err has it too.
	Name  string
	Empty bool
	Err   error
}

func (e *UnfinishedError) Error() string { return e.Err.Error() }
func (e *UnfinishedError) Unwrap() error { return e.Err }

// IsPiped reports whether the input is a pipe, so that the fault lies with the stage before.
func (e *UnfinishedError) IsPiped() bool {
	info, err := os.Stat(e.Name)
	if e.Name == stdinName {
		info, err = os.Stdin.Stat()
	}
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// EmptyError is for an input of no bytes, which is what a stage leaves that died at once.
func EmptyError(name string) error {
	err := fmt.Errorf("%s: the input is empty, so whatever should have written it failed (no records is one newline)", name)
	return &UnfinishedError{Name: name, Empty: true, Err: err}
}

// CutOff returns a problem that Locate will know for that of an unfinished input.
func CutOff(problem string) error { return cutOff(problem) }

type cutOff string

func (c cutOff) Error() string { return string(c) }

// Locate puts a place in front of its problem. The place is an input's name, or NAME:LINE.
func Locate(place string, problem error) error {
	err := fmt.Errorf("%s: %w", place, problem)
	if _, isCut := errors.AsType[cutOff](problem); isCut {
		return &UnfinishedError{Name: lineSuffix().ReplaceAllString(place, ""), Err: err}
	}
	return err
}

var lineSuffix = lazy.Regexp(`:[0-9]+$`)
