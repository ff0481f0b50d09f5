package tool

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// reorder moves flags in front of arguments, where the flag library wants
// them, and behind the subcommand's name. It also opens up -j4 to -j 4.
func reorder(app *cli.App, args []string) ([]string, error) {
	head, rest := []string{args[0]}, args[1:]
	flags := append(slices.Clone(app.Flags), cli.VersionFlag, cli.HelpFlag)

	// A subcommand is the first argument, and may follow flags of its own.
	for _, command := range app.Commands {
		options, arguments, err := separate(flagsOf(command), rest)
		if err == nil && len(arguments) > 0 && command.HasName(arguments[0]) {
			return slices.Concat(head, arguments[:1], options, []string{"--"}, arguments[1:]), nil
		}
		if len(rest) > 0 && command.HasName(rest[0]) {
			return nil, explainFlag(app, flagsOf(command), err)
		}
	}
	options, arguments, err := separate(flags, rest)
	if len(arguments) > 0 {
		if app.Command(arguments[0]) != nil && err == nil {
			return nil, Usagef("%s does not take all of these flags; for a file of that name write ./%[1]s", arguments[0])
		}
		if err := checkCommand(app, arguments[0]); err != nil {
			return nil, err
		}
	}
	if app.Action == nil && len(options) == 0 && len(arguments) == 0 && (err == nil || isFlagOfSome(app, err)) {
		return nil, Usagef("name a command first: %s", strings.Join(commandNames(app), ", "))
	}
	return slices.Concat(head, options, []string{"--"}, arguments), explainFlag(app, flags, err)
}

func flagsOf(command *cli.Command) []cli.Flag {
	return append(slices.Clone(command.Flags), cli.HelpFlag)
}

// separate returns the arguments that it has come to even if it fails.
func separate(flags []cli.Flag, args []string) (options, arguments []string, err error) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return options, append(arguments, args[i+1:]...), nil
		}
		if len(arg) < 2 || arg[0] != '-' {
			arguments = append(arguments, arg)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		flag := findFlag(flags, name)
		if short := findFlag(flags, arg[1:2]); flag == nil && short != nil && short.TakesValue() && isDigit(arg[2]) {
			flag, value, hasValue = short, arg[2:], true
		}
		if flag == nil {
			typed, _, _ := strings.Cut(arg, "=")
			return nil, arguments, unknownFlag(typed)
		}
		if flag.TakesValue() && !hasValue {
			i++
			if i == len(args) {
				return nil, arguments, Usagef("%s needs a value", arg)
			}
			value, hasValue = args[i], true
		}
		// One spelling for each flag: the library refuses -c beside --config.
		option := "--" + flag.Names()[0]
		if hasValue {
			option += "=" + value
		}
		options = append(options, option)
	}
	return options, arguments, nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func findFlag(flags []cli.Flag, name string) cli.DocGenerationFlag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag.(cli.DocGenerationFlag)
		}
	}
	return nil
}
