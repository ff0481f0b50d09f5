package synth

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/synth/internal/conv"
	"tokpipe/pkg/synth/internal/lang"
)

//go:embed data
var data embed.FS

// builtinFiles has the data files of each generator, beside common.synth and lexicon.synth.
var builtinFiles = map[string][]string{
	"tools":     {"tools", "settings", "calc", "python", "files"},
	"reasoning": {"reasoning", "settings"},
	"memory":    {"memory", "details"},
	"rag":       {"rag", "invented", "facts", "glossary"},
	"routing":   {"routing", "requests", "values"},
}

// Generator makes conversations. It is safe for concurrent use.
type Generator struct {
	name    string
	stream  string // what the random choices depend on, beside the seed
	program *lang.Program
	tools   []byte // the definitions of the tools that every record offers
	outside bool   // some of the text is the user's
	bounded bool   // the program is the user's
	routes  bool
	counts  jsonl.Counts // of reading the user's facts
	// noMessages says why the calls cannot be written beside their tools' schemas.
	noMessages error
}

// Inputs are the user's own material for a built-in generator.
type Inputs struct {
	// Facts is a JSONL file of topic, passage, question and answer, for rag.
	Facts string
	// Tools is a file of tool names or JSON definitions, for routing.
	Tools string
	// SkipBad skips and counts the facts that cannot be used.
	SkipBad bool
}

// Builtin returns the generator tools, reasoning, memory, rag or routing.
func Builtin(ctx context.Context, name string, in Inputs) (*Generator, error) {
	switch {
	case builtinFiles[name] == nil:
		return nil, fmt.Errorf("there is no generator %q%s", name, human.Suggest(name, slices.Sorted(maps.Keys(builtinFiles))))
	case in.Facts != "" && name != "rag":
		return nil, errors.New("only rag takes facts")
	case in.Tools != "" && name != "routing":
		return nil, errors.New("only routing takes tools")
	}
	p, err := lang.Parse(embedded(append([]string{"lexicon"}, builtinFiles[name]...)...)...)
	if err != nil {
		return nil, err
	}
	g := &Generator{name: name, stream: name, program: p, outside: in.Facts+in.Tools != "", routes: name == "routing"}
	var omit []string
	switch {
	case name == "tools":
		hookFiles(p)
	case name == "routing":
		omit, err = g.hookRouting(ctx, in.Tools)
	case in.Facts != "":
		g.counts, err = hookFacts(ctx, p, in)
	}
	if err != nil {
		return nil, err
	}
	if !g.routes {
		for _, t := range builtinTools(p) {
			g.tools = conv.AppendItem(g.tools, ",", t.Definition())
		}
	}
	return g, p.Compile(omit...)
}

// Template returns the generator in a template file; "-" is stdin. warn, if not
// nil, is told of lists and scenes that nothing uses.
func Template(ctx context.Context, path string, warn func(string)) (*Generator, error) {
	file := store.Local(path, nil)
	text, err := file.ReadText(ctx)
	if err != nil {
		return nil, err
	}
	p, err := lang.Parse(append(embedded(), lang.TemplateFile{Name: file.Name, Text: string(text)})...)
	if err != nil {
		return nil, err
	}
	if err := p.Compile(); err != nil {
		return nil, err
	}
	if warn != nil {
		for _, note := range p.Unused(file.Name) {
			warn(note)
		}
	}
	trial := p.NewMachine()
	trial.Guard = true
	trial.Bound()
	if err := trial.Try(); err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(file.Name), "."), ".")
	return &Generator{name: strings.ToValidUTF8(name, "_"), stream: "template", program: p, outside: true, bounded: true}, nil
}

func embedded(names ...string) (sources []lang.TemplateFile) {
	for _, name := range append([]string{"common"}, names...) {
		text, err := data.ReadFile("data/" + name + ".synth")
		if err != nil {
			panic(err)
		}
		sources = append(sources, lang.TemplateFile{Name: "built-in " + name + ".synth", Text: string(text)})
	}
	return sources
}
