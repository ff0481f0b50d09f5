package pipelinetest

import (
	"bytes"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

// command is a tool or one of its subcommands, as its help describes it.
type command struct {
	words       []string
	flags       []flag
	subcommands []string
}

type flag struct{ heading, name, placeholder, usage string }

var (
	headingLine    = regexp.MustCompile(`^([A-Z][A-Z ,-]*):$`)
	flagLine       = regexp.MustCompile(`^   (--[\w-]+)(?: ([^ ,]+))?.*?  +(.*)`)
	subcommandLine = regexp.MustCompile(`^   (\w+)  `)
	choiceList     = regexp.MustCompile(`: ([\w.-]+(?:\|[\w.-]+)+)`)
)

// run needs no shell, since there are many of these runs.
func (c command) run(t *testing.T, args ...string) clitest.Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(clitest.Tool(t, c.words[0]), slices.Concat(c.words[1:], args)...)
	cmd.Dir = t.TempDir()
	cmd.Env = clitest.Env(cmd.Dir)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return clitest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// describe returns the command of these words, and then its subcommands.
func describe(t *testing.T, words ...string) []command {
	c := command{words: words}
	heading := ""
	for line := range strings.Lines(c.run(t, "--help").Stdout) {
		line = strings.TrimSuffix(line, "\n")
		if m := headingLine.FindStringSubmatch(line); m != nil {
			heading = m[1]
		} else if m := flagLine.FindStringSubmatch(line); m != nil {
			c.flags = append(c.flags, flag{heading, m[1], m[2], m[3]})
		} else if m := subcommandLine.FindStringSubmatch(line); m != nil && heading == "COMMANDS" {
			c.subcommands = append(c.subcommands, m[1])
		}
	}
	if len(c.flags) == 0 {
		t.Fatalf("the help of %v lists no flags", words)
	}
	all := []command{c}
	for _, name := range c.subcommands {
		all = append(all, describe(t, words[0], name)...)
	}
	return all
}

// mistype doubles the second letter from the end.
func mistype(word string) string { return word[:len(word)-1] + word[len(word)-2:] }

func (c command) wantSuggestion(t *testing.T, meant string, args ...string) {
	t.Helper()
	r := c.run(t, args...)
	if r.Status != 2 || !strings.Contains(r.Stderr, "; did you mean "+meant+"?") || strings.Count(r.Stderr, "\n") != 1 {
		t.Errorf("%v %v: status %d, %s", c.words, args, r.Status, r.Stderr)
	}
}

// The flags come from each tool's help, so a new one is tested without being named here.
func TestEveryFlagOfEveryTool(t *testing.T) {
	for _, tool := range clitest.Tools() {
		t.Run(tool, func(t *testing.T) {
			commands := describe(t, tool)
			manPage := strings.ToUpper(commands[0].run(t, "--generate", "man").Stdout)
			seen := map[flag]bool{} // Most of a tool's subcommands share their flags.
			for _, c := range commands {
				checkGroups(t, c, manPage)
				checkNumbers(t, c)
				// One piece of code suggests for all flags. test_messages.py, in conformance, takes the time to mistype each.
				c.wantSuggestion(t, c.flags[0].name, mistype(c.flags[0].name))
				for _, name := range c.subcommands {
					c.wantSuggestion(t, name, mistype(name), "--json", "x")
				}
				for _, f := range c.flags {
					if !seen[f] {
						checkChoices(t, c, f)
					}
					seen[f] = true
				}
			}
		})
	}
}

func checkGroups(t *testing.T, c command, manPage string) {
	const fewFlags = 8
	for _, f := range c.flags {
		if len(c.flags) > fewFlags && f.heading == "OPTIONS" {
			t.Errorf("%v %s is in no tool.Group", c.words, f.name)
		}
		if !strings.Contains(manPage, ".SS "+strings.ReplaceAll(f.heading, "-", `\-`)+"\n") {
			t.Errorf("the man page of %v lacks the heading %s", c.words, f.heading)
		}
	}
}

// checkNumbers gives 50k to every flag with a value, which only a parser of plain numbers refuses. With --help no work is done.
func checkNumbers(t *testing.T, c command) {
	isShare := regexp.MustCompile("the (share|fraction) [A-Z]")
	args := []string{"--help"}
	for _, f := range c.flags {
		if isShare.MatchString(f.usage) {
			args = append(args, f.name+"=10%")
		} else if f.placeholder != "" {
			args = append(args, f.name+"=50k")
		}
	}
	if r := c.run(t, args...); r.Status != 0 {
		t.Errorf("%v: %s", c.words, r.Stderr)
	}
}

func checkChoices(t *testing.T, c command, f flag) {
	if m := choiceList.FindStringSubmatch(f.usage); m != nil {
		choice, _, _ := strings.Cut(m[1], "|")
		c.wantSuggestion(t, choice, f.name, mistype(choice))
	}
}

// These numbers are inside a value, where the walk above does not see them.
func TestCountsAndSharesMeanWhatThePlainNumbersDo(t *testing.T) {
	dir := folder(t, 32, 3000)
	clitest.MustShell(t, dir, `
		same() { # same COMMAND SHORT PLAIN
			eval "${1//@/$2}" >short; eval "${1//@/$3}" >plain
			[ "$(wc -c <plain)" -gt 1 ] && cmp short plain || { echo "$1" >&2; exit 1; }
		}
		same 'hfstream -q in.jsonl --part @' 1k/2k 1000/2000
		same 'seq 1002 | hfstream -q --format csv --header-row @' 1k 1000
		same 'seq 1002 | sed "s/.*/{\"n\":&}/" | hfstream -q --where "n>@"' 1k 1000
		same '(echo n; seq 1002) | hfstream -q --format csv --where "n>=@"' 1k 1000
		same 'mixjsonl -q --by docs a=in.jsonl --budget a=@' 1k 1000
		same 'mixjsonl -q --by docs in.jsonl --total 1k --scale @' 10% 0.1
		same 'mixjsonl -q --by docs --total 99 a:@=in.jsonl b:0.9=in.jsonl' 10% 0.1
		same 'mixjsonl -q --by docs --total 99 a:@=in.jsonl b:500=in.jsonl' 2k 2000
		same 'printf "base: gopher\nmax_doc_words: %s\ndup_line_frac: %s\n" @ >r.yaml; siftjsonl -q --annotate --rules r.yaml in.jsonl' '50k 30%' '50000 0.3'
		echo '{"size":"7B"}' | hfstream -q --where size=7B | grep -q 7B`)
}

func TestPercentagesThatAreNotTheSharesGetAWarning(t *testing.T) {
	dir := folder(t, 32, 100)
	for weights, want := range map[string]string{
		"a:30%=in.jsonl b:70=in.jsonl":                 "a gets 0.427% and not 30%",
		"a:30%=in.jsonl b:30%=in.jsonl":                "add up to 60%, so a gets 50% and not 30%",
		"a:30%=in.jsonl b:0.7=in.jsonl":                "",
		"a:33%=in.jsonl b:33%=in.jsonl c:33%=in.jsonl": "",
		"a:30=in.jsonl b:30=in.jsonl":                  "",
	} {
		r := clitest.Shell(t, dir, "mixjsonl -q --by docs --total 9 "+weights)
		if r.Status != 0 || !strings.Contains(r.Stderr, want) || want == "" && r.Stderr != "" {
			t.Errorf("%s: status %d, %s", weights, r.Status, r.Stderr)
		}
	}
}

func TestTheUsersGOGCStands(t *testing.T) {
	// Any percentage of ours would turn the collector back on, and it would trace its runs.
	r := clitest.Shell(t, folder(t, 128, 20_000), `export GOGC=off GODEBUG=gctrace=1
		mixjsonl -q --to stream --shuffle in.jsonl | tokenize -q | packbin -q >ids`)
	if r.Status != 0 || r.Stderr != "" {
		t.Errorf("status %d, %s", r.Status, r.Stderr)
	}
}
