package mix

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"tokpipe/internal/lazy"
)

var (
	// misspelledPrefix finds "cmd x" and "CMD:x", and the "web:3:cmd:x" that lacks its "=".
	misspelledPrefix = lazy.Regexp(`(?i)^(cmd|command) |(^|[: ])(cmd|command):`)
	hubDataset       = lazy.Regexp(`^(\w[\w-]*)/\w[\w-]*(\.[0-9][\w-]*)*$`)
)

// explainMissing says what was probably meant by a source that names no file.
// It quotes only the start of a command, since the rest may hold a secret.
func explainMissing(path string, err error) error {
	if misspelledPrefix().MatchString(path) {
		return errors.New("there is no such file; did you mean a command? Write it as 'cmd:COMMAND' or 'NAME:WEIGHT=cmd:COMMAND'")
	}
	if looksLikeCommand(path) {
		return fmt.Errorf("there is no such file; did you mean 'cmd:%s ...', which runs a command?", strings.Fields(path)[0]) //nolint:staticcheck // a question
	}
	if match := hubDataset().FindStringSubmatch(path); match != nil {
		if _, noFolder := os.Stat(match[1]); errors.Is(noFolder, fs.ErrNotExist) {
			return fmt.Errorf("%w; did you mean 'cmd:hfstream %s', which reads a Hub dataset?", err, path) //nolint:staticcheck // a question
		}
	}
	return err
}

// looksLikeCommand reports whether text has several words, of which the first is a program.
func looksLikeCommand(text string) bool {
	words := strings.Fields(text)
	if len(words) < 2 {
		return false
	}
	_, err := exec.LookPath(words[0])
	return err == nil || slices.Contains([]string{"hfstream", "synthgen"}, words[0]) || slices.Contains(words, "|")
}
