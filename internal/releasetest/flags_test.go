package releasetest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestFlags(t *testing.T) {
	now := today(t).flags(t)
	eachRelease(t, func(t *testing.T, release string) {
		for _, fact := range without(lines(read(t, filepath.Join(release, "flags.txt"))), now) {
			t.Errorf("no longer true: %s", fact)
		}
	})
}

var (
	subcommandLine = regexp.MustCompile(`(?m)^   (\w[\w-]*)`)
	flagLine       = regexp.MustCompile(`(?m)^   (--.*?)  +(.*)`)
	choiceList     = regexp.MustCompile(`: ([\w.-]+(?:\|[\w.-]+)+)`)
	// A default of several words is a description, which may be reworded. The samples hold those.
	defaultWord = regexp.MustCompile(`\(default: "?([^ ")]+)"?\)`)
	envVariable = regexp.MustCompile(`\$(\w+)[],]`)
	settingLine = regexp.MustCompile(`(?m)^  (--[\w-]+)(?: (.*))?$`)
)

// flags states what the help of each command and recipe offers, one fact a line, so that an addition disturbs none.
func (b build) flags(t *testing.T) []string {
	var facts []string
	for _, name := range b.tools {
		facts = append(facts, b.commandFlags(t, name)...)
	}
	for _, name := range namesIn(t, b.scripts) {
		if strings.HasSuffix(name, ".sh") && name != "settings.sh" {
			facts = append(facts, b.recipeSettings(t, name)...)
		}
	}
	return facts
}

func (b build) commandFlags(t *testing.T, command string) []string {
	help := b.run(t, t.TempDir(), command+" --help")
	facts := []string{command + " is a command"}
	everyFlag := command
	for _, line := range flagLine.FindAllStringSubmatch(help, -1) {
		spellings, _, repeats := strings.Cut(line[1], " [")
		name, _, _ := strings.Cut(strings.ReplaceAll(spellings, ",", ""), " ")
		var traits []string
		for spelling := range strings.SplitSeq(spellings, ", ") {
			spelling, _, takesValue := strings.Cut(spelling, " ")
			everyFlag += " " + spelling
			switch {
			case spelling != name:
				traits = append(traits, "is also "+spelling)
			case takesValue:
				traits = append(traits, "takes a value")
			default:
				traits = append(traits, "is a switch")
			}
			if takesValue {
				everyFlag += " 1"
			}
		}
		if repeats {
			traits = append(traits, "repeats")
		}
		for _, trait := range slices.Concat(traits, usageTraits(line[2])) {
			facts = append(facts, command+" "+name+" "+trait)
		}
	}
	// The parser has to accept what the help lists. One of the flags is --help, so no work is done.
	b.run(t, t.TempDir(), everyFlag)

	_, subcommands, _ := strings.Cut(help, "\nCOMMANDS:\n")
	subcommands, _, _ = strings.Cut(subcommands, "\n\n")
	for _, line := range subcommandLine.FindAllStringSubmatch(subcommands, -1) {
		facts = append(facts, b.commandFlags(t, command+" "+line[1])...)
	}
	return facts
}

func usageTraits(usage string) []string {
	var traits []string
	if match := choiceList.FindStringSubmatch(usage); match != nil {
		for choice := range strings.SplitSeq(match[1], "|") {
			traits = append(traits, "takes "+choice)
		}
	}
	if match := defaultWord.FindStringSubmatch(usage); match != nil {
		traits = append(traits, "defaults to "+match[1])
	}
	for _, match := range envVariable.FindAllStringSubmatch(usage, -1) {
		traits = append(traits, "reads $"+match[1])
	}
	return traits
}

func (b build) recipeSettings(t *testing.T, recipe string) []string {
	command := `"$SCRIPTS"/` + recipe
	help := b.run(t, t.TempDir(), command+" --help")
	var facts []string
	for _, line := range settingLine.FindAllStringSubmatch(help, -1) {
		name, byDefault := line[1], line[2]
		command += " " + name
		if byDefault == "" {
			facts = append(facts, recipe+" "+name+" is a switch")
			continue
		}
		command += " 1"
		facts = append(facts, recipe+" "+name+" defaults to "+byDefault)
	}
	b.run(t, t.TempDir(), command+" --help")
	return facts
}
