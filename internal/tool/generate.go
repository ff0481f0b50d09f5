package tool

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// generate writes a tool's man page or its completions for a shell, for make install.
func generate(w io.Writer, app *cli.App, kind string) error {
	write := map[string]func(*strings.Builder, []*cli.Command){"man": manPage, "bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[kind]
	if write == nil {
		return Usagef("--generate takes man, bash, zsh or fish")
	}
	tool := &cli.Command{Name: app.Name, Usage: app.Usage, UsageText: app.UsageText, Description: app.Description, Flags: append(app.Flags, cli.VersionFlag)}
	commands := append([]*cli.Command{tool}, app.Commands...) // Each writer takes the tool, and then its subcommands.
	for _, c := range commands {
		c.Flags = append(slices.Clone(c.Flags), cli.HelpFlag)
	}
	var text strings.Builder
	write(&text, commands)
	_, err := io.WriteString(w, text.String())
	return err
}

type option struct {
	spellings  []string // the long one first
	value      string   // its placeholder, or "" for a switch
	choices    string   // between spaces
	help       string
	byDefault  string
	repeatable bool
}

func optionsOf(flags []cli.Flag) (options []option) {
	placeholder := regexp.MustCompile("`(.*?)`")
	choiceList := regexp.MustCompile(`: ([\w.-]+(?:\|[\w.-]+)+)$`)
	for _, flag := range flags {
		f := flag.(cli.DocGenerationFlag)
		o := option{help: strings.ReplaceAll(f.GetUsage(), "`", "")}
		for _, name := range f.Names() {
			o.spellings = append(o.spellings, "--"[:min(len(name), 2)]+name)
		}
		m := placeholder.FindStringSubmatch(f.GetUsage() + "`VALUE`")
		if f.TakesValue() {
			o.value, o.byDefault = m[1], f.GetDefaultText()
		}
		if m := choiceList.FindStringSubmatch(o.help); m != nil {
			o.choices = strings.ReplaceAll(m[1], "|", " ")
		}
		_, o.repeatable = flag.(*cli.StringSliceFlag)
		options = append(options, o)
	}
	return options
}

func manPage(w *strings.Builder, commands []*cli.Command) {
	roff := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.").Replace
	tool := commands[0].Name
	fmt.Fprintf(w, ".TH %s 1 \"\" \"tokpipe %s\"\n.SH NAME\n%s \\- %s\n", strings.ToUpper(tool), Version(), tool, roff(commands[0].Usage))
	for i, c := range commands {
		if i == 0 {
			w.WriteString(".SH SYNOPSIS\n")
		} else {
			fmt.Fprintf(w, ".SH %s %s\n%s\n.PP\n", strings.ToUpper(tool), strings.ToUpper(c.Name), roff(c.Usage))
		}
		fmt.Fprintf(w, ".nf\n%s\n.fi\n.PP\n%s\n", roff(c.UsageText), roff(c.Description))
		for _, g := range groupsOf(c.Flags) {
			fmt.Fprintf(w, ".SS %s\n", roff(g.heading))
			for _, o := range optionsOf(g.flags) {
				fmt.Fprintf(w, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", roff(strings.Join(o.spellings, ", ")), roff(o.value), roff(o.help))
				if o.byDefault != "" && o.byDefault != "0" {
					fmt.Fprintf(w, " (default: %s)", roff(o.byDefault))
				}
				w.WriteString("\n")
			}
		}
	}
	w.WriteString(".SH EXIT STATUS\n0 for success or a closed stdout, 1 for a failure, 2 for misuse.\n")
	fmt.Fprintf(w, ".SH SEE ALSO\nhfstream(1), synthgen(1), siftjsonl(1), bpetrain(1), tokenize(1), mixjsonl(1), packbin(1), and %s.md in share/doc/tokpipe.\n", tool)
}

func subcommands(commands []*cli.Command) string {
	var names []string
	for _, c := range commands[1:] {
		names = append(names, c.Name)
	}
	return strings.Join(names, " ")
}

// eachCase calls write for the branches of a shell's case on the first argument.
func eachCase(commands []*cli.Command, write func(pattern string, c *cli.Command)) {
	for _, c := range commands[1:] {
		write(c.Name, c)
	}
	write("*", commands[0])
}

func bashCompletion(w *strings.Builder, commands []*cli.Command) {
	fmt.Fprintf(w, "_%s() {\n  local word=${COMP_WORDS[COMP_CWORD]} flags words=\n  case ${COMP_WORDS[1]} in\n", commands[0].Name)
	eachCase(commands, func(pattern string, c *cli.Command) {
		var flags []string
		fmt.Fprintf(w, "  %s)\n    case ${COMP_WORDS[COMP_CWORD-1]} in\n", pattern)
		for _, o := range optionsOf(c.Flags) {
			flags = append(flags, o.spellings...)
			if o.choices != "" {
				fmt.Fprintf(w, "    %s) words='%s' ;;\n", o.spellings[0], o.choices)
			}
		}
		fmt.Fprintf(w, "    esac\n    flags='%s' ;;\n", strings.Join(flags, " "))
	})
	fmt.Fprintf(w, `  esac
  [[ $COMP_CWORD = 1 ]] && words='%s'
  [[ $word = -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _%[2]s %[2]s
`, subcommands(commands), commands[0].Name)
}

func zshCompletion(w *strings.Builder, commands []*cli.Command) {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`, "'", `'\''`).Replace
	fmt.Fprintf(w, "#compdef %s\ncase $words[2] in\n", commands[0].Name)
	eachCase(commands, func(pattern string, c *cli.Command) {
		fmt.Fprintf(w, "%s)\n  _arguments", pattern)
		for _, o := range optionsOf(c.Flags) {
			value := ""
			if o.choices != "" {
				value = ":" + escape(o.value) + ":(" + o.choices + ")"
			} else if o.value != "" {
				value = ":" + escape(o.value) + ":_files"
			}
			for _, spelling := range o.spellings {
				fmt.Fprintf(w, " \\\n    '%s%s[%s]%s'", map[bool]string{true: "*"}[o.repeatable], spelling, escape(o.help), value)
			}
		}
		if pattern == "*" && len(commands) > 1 {
			fmt.Fprintf(w, " \\\n    '1: :{compadd %s; _files}'", subcommands(commands))
		}
		w.WriteString(" \\\n    '*:file:_files' ;;\n")
	})
	w.WriteString("esac\n")
}

func fishCompletion(w *strings.Builder, commands []*cli.Command) {
	escape, tool := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace, commands[0].Name
	for i, c := range commands {
		when := "not __fish_seen_subcommand_from " + subcommands(commands)
		if i > 0 {
			fmt.Fprintf(w, "complete -c %s -n __fish_use_subcommand -a %s -d '%s'\n", tool, c.Name, escape(c.Usage))
			when = "__fish_seen_subcommand_from " + c.Name
		}
		for _, o := range optionsOf(c.Flags) {
			fmt.Fprintf(w, "complete -c %s -n '%s' -l %s -d '%s'", tool, when, o.spellings[0][2:], escape(o.help))
			for _, short := range o.spellings[1:] {
				w.WriteString(" -s " + short[1:])
			}
			if o.choices != "" {
				fmt.Fprintf(w, " -x -a '%s'", o.choices)
			} else if o.value != "" {
				w.WriteString(" -r")
			}
			w.WriteString("\n")
		}
	}
}
