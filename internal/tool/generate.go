package tool

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"
)

// generate writes a tool's man page or its completions for a shell, for make install.
func generate(w io.Writer, app *cli.App, kind string) error {
	write := map[string]func(*strings.Builder, []usage){"man": manPage, "bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[kind]
	if write == nil {
		return Usagef("--generate takes man, bash, zsh or fish")
	}
	usages := []usage{{app.Name, app.Usage, app.UsageText, app.Description, optionsOf(append(app.Flags, cli.VersionFlag))}}
	for _, c := range app.Commands {
		usages = append(usages, usage{c.Name, c.Usage, c.UsageText, c.Description, optionsOf(c.Flags)})
	}
	var text strings.Builder
	write(&text, usages)
	_, err := io.WriteString(w, text.String())
	return err
}

// usage describes a tool, or after the first of a list one of its subcommands.
type usage struct {
	name, purpose, examples, notes string
	options                        []option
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
	for _, flag := range append(flags[:len(flags):len(flags)], cli.HelpFlag) {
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

func manPage(w *strings.Builder, usages []usage) {
	roff := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.").Replace
	tool := usages[0].name
	fmt.Fprintf(w, ".TH %s 1 \"\" \"tokpipe %s\"\n.SH NAME\n%s \\- %s\n", strings.ToUpper(tool), Version(), tool, roff(usages[0].purpose))
	for i, u := range usages {
		if i == 0 {
			w.WriteString(".SH SYNOPSIS\n")
		} else {
			fmt.Fprintf(w, ".SH %s %s\n%s\n.PP\n", strings.ToUpper(tool), strings.ToUpper(u.name), roff(u.purpose))
		}
		fmt.Fprintf(w, ".nf\n%s\n.fi\n.PP\n%s\n.SS Options\n", roff(u.examples), roff(u.notes))
		for _, o := range u.options {
			fmt.Fprintf(w, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", roff(strings.Join(o.spellings, ", ")), roff(o.value), roff(o.help))
			if o.byDefault != "" && o.byDefault != "0" {
				fmt.Fprintf(w, " (default: %s)", roff(o.byDefault))
			}
			w.WriteString("\n")
		}
	}
	w.WriteString(".SH EXIT STATUS\n0 for success or a closed stdout, 1 for a failure, 2 for misuse.\n")
	fmt.Fprintf(w, ".SH SEE ALSO\nhfstream(1), synthgen(1), bpetrain(1), tokenize(1), mixjsonl(1), packbin(1), and %s.md in share/doc/tokpipe.\n", tool)
}

func subcommands(usages []usage) string {
	var names []string
	for _, u := range usages[1:] {
		names = append(names, u.name)
	}
	return strings.Join(names, " ")
}

// eachCase calls write for the branches of a shell's case on the first argument.
func eachCase(usages []usage, write func(pattern string, u usage)) {
	for _, u := range usages[1:] {
		write(u.name, u)
	}
	write("*", usages[0])
}

func bashCompletion(w *strings.Builder, usages []usage) {
	fmt.Fprintf(w, "_%s() {\n  local word=${COMP_WORDS[COMP_CWORD]} flags words=\n  case ${COMP_WORDS[1]} in\n", usages[0].name)
	eachCase(usages, func(pattern string, u usage) {
		var flags []string
		fmt.Fprintf(w, "  %s)\n    case ${COMP_WORDS[COMP_CWORD-1]} in\n", pattern)
		for _, o := range u.options {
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
`, subcommands(usages), usages[0].name)
}

func zshCompletion(w *strings.Builder, usages []usage) {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`, "'", `'\''`).Replace
	fmt.Fprintf(w, "#compdef %s\ncase $words[2] in\n", usages[0].name)
	eachCase(usages, func(pattern string, u usage) {
		fmt.Fprintf(w, "%s)\n  _arguments", pattern)
		for _, o := range u.options {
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
		if pattern == "*" && len(usages) > 1 {
			fmt.Fprintf(w, " \\\n    '1: :{compadd %s; _files}'", subcommands(usages))
		}
		w.WriteString(" \\\n    '*:file:_files' ;;\n")
	})
	w.WriteString("esac\n")
}

func fishCompletion(w *strings.Builder, usages []usage) {
	escape, tool := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace, usages[0].name
	for i, u := range usages {
		when := "not __fish_seen_subcommand_from " + subcommands(usages)
		if i > 0 {
			fmt.Fprintf(w, "complete -c %s -n __fish_use_subcommand -a %s -d '%s'\n", tool, u.name, escape(u.purpose))
			when = "__fish_seen_subcommand_from " + u.name
		}
		for _, o := range u.options {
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
