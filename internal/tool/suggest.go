package tool

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/human"
)

// unknownFlag is a flag as it was typed.
type unknownFlag string

func (f unknownFlag) Error() string { return "unknown flag " + string(f) }

// commands are those of app that have the flag, as they are typed.
func (f unknownFlag) commands(app *cli.App) (names []string) {
	name := strings.TrimLeft(string(f), "-")
	if findFlag(app.Flags, name) != nil {
		names = append(names, app.Name)
	}
	for _, command := range app.Commands {
		if findFlag(command.Flags, name) != nil {
			names = append(names, app.Name+" "+command.Name)
		}
	}
	return names
}

func isFlagOfSome(app *cli.App, err error) bool {
	unknown, ok := errors.AsType[unknownFlag](err)
	return ok && len(unknown.commands(app)) > 0
}

// explainFlag adds to an unknownFlag the commands that do have it, or else the nearest of flags. Any other error passes.
func explainFlag(app *cli.App, flags []cli.Flag, err error) error {
	unknown, ok := errors.AsType[unknownFlag](err)
	if !ok {
		return err
	}
	if commands := unknown.commands(app); len(commands) > 0 {
		return Usagef("%v here; it belongs to %s", unknown, human.Some(commands, 3))
	}
	var spellings []string
	for _, o := range optionsOf(flags) {
		spellings = append(spellings, o.spellings...)
	}
	return Usagef("%v%s", unknown, human.Suggest(string(unknown), spellings))
}

func commandNames(app *cli.App) (names []string) {
	for _, command := range app.Commands {
		names = append(names, command.Name)
	}
	return names
}

// checkCommand refuses a first argument that can only be meant as a command. Where a
// file may stand there too, that is a bare word which names no file and is like a command.
func checkCommand(app *cli.App, word string) error {
	names := commandNames(app)
	if slices.Contains(names, word) {
		return nil
	}
	suggestion := human.Suggest(word, append(names, "--help", "--version"))
	if app.Action == nil {
		if suggestion == "" {
			suggestion = "; the commands are " + strings.Join(names, ", ")
		}
		return Usagef("unknown command %q%s", word, suggestion)
	}
	if _, err := os.Lstat(word); err == nil || suggestion == "" || len(names) == 0 || strings.ContainsAny(word, "./") {
		return nil
	}
	return Usagef("%s: no such file or command%s", word, suggestion)
}
