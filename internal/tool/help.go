package tool

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// The headings that the shared flags come under, unless Group gives them another.
const (
	InputGroup   = "Input"
	OutputGroup  = "Output"
	runningGroup = "Running"
)

// fewFlags is the most flags that are listed without headings.
const fewFlags = 8

// Group puts flags under one heading of the help and the man page. Headings come in the order of their first flags.
func Group(heading string, flags ...cli.Flag) []cli.Flag {
	for _, flag := range flags {
		// Every flag type of the library has this field, and none has a setter.
		reflect.ValueOf(flag).Elem().FieldByName("Category").SetString(heading)
	}
	return flags
}

type group struct {
	heading string
	flags   []cli.Flag
}

// groupsOf keeps the order in which the flags were declared. The library would sort both headings and flags by name.
func groupsOf(flags []cli.Flag) []group {
	const plainHeading = "Options"
	if len(flags) <= fewFlags {
		return []group{{plainHeading, flags}}
	}
	groups := []group{{heading: runningGroup}}
	for _, flag := range flags {
		heading := cmp.Or(flag.(cli.CategorizableFlag).GetCategory(), plainHeading)
		i := slices.IndexFunc(groups, func(g group) bool { return g.heading == heading })
		if i < 0 {
			i = len(groups) - 1 // What all tools share stays last.
			groups = slices.Insert(groups, i, group{heading: heading})
		}
		groups[i].flags = append(groups[i].flags, flag)
	}
	return groups
}

// printHelp is the library's help, with groupsOf in place of its list of flags.
func printHelp(w io.Writer, template string, command any) {
	flagList := regexp.MustCompile(`(?s)\{\{if \.VisibleFlagCategories}}.*"visibleFlagTemplate" \.}}\{\{end}}`)
	template = flagList.ReplaceAllLiteralString(template, "{{groups .VisibleFlags}}")
	cli.HelpPrinterCustom(w, template, command, map[string]any{"groups": listGroups})
}

func listGroups(flags []cli.Flag) string {
	var text strings.Builder
	for _, g := range groupsOf(flags) {
		fmt.Fprintf(&text, "\n\n%s:", strings.ToUpper(g.heading))
		for _, flag := range g.flags {
			fmt.Fprintf(&text, "\n   %v", flag)
		}
	}
	return text.String()
}
