package mix

import (
	"cmp"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
)

const commandPrefix = "cmd:"

// Source is one ingredient of a mix. It has a Path or a Command.
type Source struct {
	// Name becomes the "_source" of each document. Without one, a document keeps
	// the name that it has, or gets the file's base name, "stdin" or "cmdN".
	Name string
	// Weight is relative to the others'. Give every source one, or none.
	Weight *big.Rat
	// Path is a file, a named pipe, a glob, or "-" for stdin.
	Path string
	// Command is run by bash with pipefail.
	Command string
}

// ParseSource reads [NAME[:WEIGHT]=]SOURCE, where SOURCE is a path or cmd:COMMAND.
func ParseSource(arg string) (s Source, err error) {
	where := arg
	if label, rest, found := strings.Cut(arg, "="); found && !isBare(arg, rest) {
		s.Name, where = label, rest
		if i := strings.LastIndexByte(label, ':'); i >= 0 {
			s.Name = label[:i]
			if s.Weight, err = ParseRatio(label[i+1:]); err != nil {
				return s, fmt.Errorf("the weight of %q: %w", s.Name, err)
			}
		}
		if s.Name == "" {
			return s, fmt.Errorf("%q has no name: write NAME=SOURCE or NAME:WEIGHT=SOURCE", arg)
		}
	}
	if command, ok := strings.CutPrefix(where, commandPrefix); ok {
		s.Command = command
	} else {
		s.Path = expandHome(where)
	}
	if s.Path == "" && strings.TrimSpace(s.Command) == "" {
		return s, fmt.Errorf("%q names no file and no command", arg)
	}
	if s.Command == "hfstream" || s.Command == "synthgen" { // The shell has taken its arguments for ours.
		return s, fmt.Errorf("%s has no arguments; put the whole source in quotes, as in '%s ...'", s.Command, arg)
	}
	return s, nil
}

// expandHome does for the tilde of web:3=~/a.jsonl what a shell does only at the start of a word.
func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// isBare reports whether the "=" before rest belongs to a command or a path, as in lang=hi/a.jsonl.
func isBare(arg, rest string) bool {
	for _, start := range []string{commandPrefix, "/", "./", "../", "~/"} {
		if strings.HasPrefix(arg, start) {
			return true
		}
	}
	if rest == "-" || strings.HasPrefix(rest, commandPrefix) {
		return false
	}
	if _, err := expand(arg); err == nil {
		return true
	}
	// A command that lacks its cmd: is kept in one piece, so that listFiles can say what is wrong.
	label, _, _ := strings.Cut(arg, "=")
	_, err := expand(expandHome(rest))
	return err != nil && looksLikeCommand(label)
}

// ParseRatio reads a number above zero, exactly: 3, 0.75, 1e-3, 75%, 1/3 or 900M.
func ParseRatio(s string) (*big.Rat, error) {
	x := human.Ratio(s)
	if x == nil || x.Sign() == 0 {
		return nil, fmt.Errorf("%q is not a number above zero, such as 3, 0.75, 75%% or 1/3", s)
	}
	return x, nil
}

// ParseBudgets reads a list of NAME=N.
func ParseBudgets(args []string) (map[string]int64, error) {
	budgets := map[string]int64{}
	for _, arg := range args {
		i := strings.LastIndexByte(arg, '=')
		if i <= 0 {
			return nil, fmt.Errorf("--budget takes NAME=N, such as web=900M, not %q", arg)
		}
		name := arg[:i]
		if _, twice := budgets[name]; twice {
			return nil, fmt.Errorf("%q has two budgets; keep one", name)
		}
		var err error
		if budgets[name], err = human.ParseCount(arg[i+1:]); err != nil {
			return nil, fmt.Errorf("the budget of %q: %w", name, err)
		}
	}
	return budgets, nil
}

// names returns what each source is called in flags, messages and Stats.
func names(sources []Source) []string {
	list := make([]string, len(sources))
	commands := 0
	for i, s := range sources {
		fallback := strings.ToValidUTF8(filepath.Base(s.Path), "\uFFFD")
		if s.Command != "" {
			commands++
			fallback = fmt.Sprintf("cmd%d", commands)
		} else if s.Path == "-" {
			fallback = "stdin"
		}
		list[i] = cmp.Or(s.Name, fallback)
	}
	return list
}

// expand returns the file at path, or else the files that it matches as a glob.
func expand(path string) ([]string, error) {
	_, err := os.Stat(path)
	switch {
	case err == nil || path == "-":
		return []string{path}, nil
	case !store.IsGlob(path):
		return nil, store.Check(path)
	}
	return store.Glob(path)
}

// withoutFolder takes the folder of an absolute path or glob out of a message,
// since Stats must not depend on where the files lie.
func withoutFolder(message, path string) string {
	if !filepath.IsAbs(path) {
		return message
	}
	for _, spelling := range []string{path, filepath.Clean(path)} {
		if _, err := os.Stat(spelling); err != nil && store.IsGlob(spelling) {
			spelling = spelling[:strings.IndexAny(spelling, "*?[{")]
		}
		if folder, _ := filepath.Split(spelling); folder != "/" {
			message = strings.ReplaceAll(message, folder, "")
		}
	}
	return message
}
