package mix

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/chunk"
	"tokpipe/internal/store"
)

// This file reads what the text of a command shows. It is no shell, and errs
// toward one piece and a new key, which only cost time.

// stageStart matches what comes before the name of a program.
const stageStart = `(?:^|[|;&({\n]|\b(?:exec|then|else|do|command)\s|\s-c\s+['"])\s*`

var (
	variable = regexp.MustCompile(`\$\{?(\w+)\}?`)
	quoted   = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	// word has two groups: a redirection of output, if there is one, and the word with its quotes.
	word        = regexp.MustCompile(`(\d?>[>&|]?\s*)?((?:'[^']*'|"[^"]*"|[^\s'"|;&()<>])+)`)
	program     = regexp.MustCompile(stageStart + `([\w.+-]+)`)
	shellScript = regexp.MustCompile(`^#!.*\b(?:ba|da|k|z)?sh\b`)
	comment     = regexp.MustCompile(`(?m)^\s*#.*`)
	grep        = regexp.MustCompile(stageStart + `(?:\S*/)?([efz]?grep|rg)\s`)

	// stateful matches the usual ways in which a command looks across records. No
	// run could show them all: head passes every chunk that is shorter than its count.
	stateful = regexp.MustCompile(strings.Join([]string{
		stageStart + `(?:\S*/)?(head|tail|sort|uniq|shuf|tac|nl|tee|paste)(?:[\s|;)'"]|$)`,
		`\b(jq)\b[^|\n]*\s(?:-[a-zA-Z]*[sn][a-zA-Z]*|--slurp\w*|--null-input)\s`,
		`\b(jq)\b.*\b(?:inputs|input_line_number)\b`,
		`\b([gm]?awk)\b.*(?:\b(?:F?NR|END|exit)\b|\+\+)`,
		`\b(sed)\b[^|\n]*[\s'";](?:\d+|\$)[,~!pdq]`,
		`\b([efz]?grep|rg)\b[^|\n]*\s(?:-[a-zA-Z]*[mABC]|--max-count|--\S*context)`,
		`(<\()`,
	}, "|"))
)

// spelling is what a command spells out.
type spelling struct {
	// values are those of its variables.
	values []string
	// words have no quotes and no variables. They leave out what output is redirected to.
	words []string
	// programs are the texts of the scripts that it runs from the PATH.
	programs []string
}

func spell(command string) (s spelling) {
	expanded := variable.ReplaceAllStringFunc(command, func(use string) string {
		name := variable.FindStringSubmatch(use)[1]
		if name == "TOKPIPE_PART" { // Commands do not get it, and it must not set a part's chunks apart.
			return ""
		}
		s.values = append(s.values, os.Getenv(name))
		return os.Getenv(name)
	})
	for _, m := range word.FindAllStringSubmatch(expanded, -1) {
		if m[1] != "" {
			continue
		}
		bare := quoted.ReplaceAllString(m[2], "$1$2")
		s.words = append(s.words, expandHome(bare))
		// What is quoted may be a command itself, as for sh -c.
		inner := strings.FieldsFunc(bare, func(c rune) bool { return strings.ContainsRune(" \t\n'\"|;&()<>", c) })
		if len(inner) > 1 {
			s.words = append(s.words, inner...)
		}
	}
	for _, m := range program.FindAllStringSubmatch(expanded, -1) {
		path, _ := exec.LookPath(m[1])
		if text := smallFile(path); strings.HasPrefix(text, "#!") {
			s.programs = append(s.programs, text)
		}
	}
	return s
}

// smallFile is the text at path, or empty if that is not a file of a script's size.
func smallFile(path string) string {
	const largest = 256 << 10
	if size := store.Local(path, nil).Size; size <= 0 || size > largest {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

// namesPipe reports whether a command seems to read a pipe, of which a survey would use up the start.
func namesPipe(command string) bool {
	return slices.ContainsFunc(spell(command).words, func(word string) bool {
		info, err := os.Stat(word)
		return err == nil && info.Mode()&os.ModeNamedPipe != 0 && !strings.HasPrefix(word, "/dev/std")
	})
}

// whyNotByRecord looks through a command, and the scripts that it names, for what chunks would change.
func whyNotByRecord(command string) string {
	s := spell(command)
	scripts := slices.DeleteFunc(s.programs, func(text string) bool { return !shellScript.MatchString(text) })
	for _, word := range s.words {
		text := smallFile(word)
		switch ending := filepath.Ext(word); {
		case ending == ".sh" || shellScript.MatchString(text):
			scripts = append(scripts, text)
		case ending == ".awk" || ending == ".sed" || ending == ".jq":
			oneLine := strings.NewReplacer("\n", " ", "'", " ").Replace(comment.ReplaceAllString(text, ""))
			scripts = append(scripts, ending[1:]+" '"+oneLine+"'")
		}
	}
	why := whyNotByRecordIn(command)
	for _, text := range scripts {
		why = cmp.Or(why, whyNotByRecordIn(comment.ReplaceAllString(text, "")))
	}
	return why
}

func whyNotByRecordIn(script string) string {
	if m := stateful.FindStringSubmatch(script); m != nil {
		return strings.Join(m[1:], "") + " may look at more than one record"
	}
	// The survey does not show this of grep -v, which passes the blank line that stands for no records.
	if m := grep.FindStringSubmatch(script); m != nil && !strings.Contains(script, "||") {
		return m[1] + " fails when it keeps nothing of a chunk"
	}
	for _, m := range word.FindAllStringSubmatch(script, -1) {
		if strings.TrimSpace(m[1]) == ">" && !strings.HasPrefix(m[2], "/dev/") {
			return "its chunks would all write " + m[2]
		}
	}
	return ""
}

// namedBy is a key of the variables, scripts and other files that a command
// spells out. The files that our tools got are in their notes instead.
func namedBy(command string, notes []chunk.Note) string {
	ours := map[string]bool{}
	for _, n := range notes {
		for _, quoted := range n.Args {
			arg, _ := strconv.Unquote(quoted)
			for _, file := range chunk.Named(arg) {
				ours[file] = true
			}
		}
	}
	s := spell(command)
	var stamps []string
	for _, word := range s.words {
		files := slices.DeleteFunc(chunk.Named(word), func(file string) bool { return ours[file] || !store.IsFile(file) })
		sums, _ := contentStamps(files) // The command will report a file that it cannot read.
		stamps = append(stamps, sums...)
	}
	return chunk.Key(s.values, s.programs, stamps)
}

// hashDepends is a key of the files that the paths or globs name.
func hashDepends(patterns []string) (string, error) {
	var stamps []string
	for _, pattern := range patterns {
		files, err := expand(pattern)
		if err == nil {
			err = store.Check(files...)
		}
		if err == nil {
			files, err = contentStamps(files)
		}
		if err != nil {
			return "", fmt.Errorf("--depends: %w", err)
		}
		stamps = append(stamps, files...)
	}
	slices.Sort(stamps)
	return chunk.Key(stamps), nil
}

// contentStamps goes by content, so that a script that is checked out again rebuilds nothing.
// Files that are large together go by size and time, since every job would have to read them.
func contentStamps(paths []string) (stamps []string, err error) {
	const largest = 16 << 20
	var size int64
	for _, path := range paths {
		if !store.IsFile(path) {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		size += store.Local(path, nil).Size
	}
	for _, path := range paths {
		if size > largest {
			stamps = append(stamps, chunk.Stamp(path))
			continue
		}
		content, readErr := os.ReadFile(path)
		err = cmp.Or(err, readErr)
		stamps = append(stamps, fmt.Sprintf("%q %x", path, xxh3.Hash128(content).Bytes()))
	}
	return stamps, err
}

// isAsSurveyed is false if what the command of s depends on was changed during
// the run. What it then gives is not what its key says, and must not be kept.
func (m *mixer) isAsSurveyed(s *lane) bool {
	depends, _ := hashDepends(m.opt.Depends)
	return s.Command == "" || depends == m.depends && namedBy(s.Command, s.survey.notes) == s.survey.named
}
