package lang

import (
	"maps"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/pkg/synth/internal/conv"
)

var partKinds = map[string]conv.Kind{
	"system": conv.System, "legend": conv.Legend, "user": conv.User, "think": conv.Think,
	"context": conv.Context, "result": conv.Result, "assistant": conv.Say,
}

// statement compiles the rest of a line. Under if or maybe it may bring in no variable.
func (p *lineParser) statement(conditional bool) (run step) {
	at, word := p.at, p.word()
	kind, isPart := partKinds[word]
	switch {
	case isPart && p.accept(":"):
		return p.partStep(kind)
	case word != "" && p.accept("="):
		run = p.assign(word, p.expression(), conditional)
	case word == "call":
		return p.callStep()
	case word == "calc":
		run = p.calc(conditional)
	case word == "write", word == "read", word == "evict", word == "stored":
		run = p.memory(word, conditional)
	case word == "require":
		run = p.truth(p.expression())
	case word == "use":
		run = p.use()
	case word == "if":
		holds := p.truth(p.expression())
		p.expect("then")
		then := p.statement(true)
		run = func(m *Machine) bool { return !holds(m) || then(m) }
	case word == "maybe":
		percent := p.atom()
		if !percent.literal || !p.accept("%") || compare(percent.number(nil), whole(100)) > 0 {
			panic(at.errorf(`write a chance from 0%% to 100%%, as in "maybe 30%% think: ..."`))
		}
		chance, then := percent.number(nil), p.statement(true)
		run = func(m *Machine) bool { return int64(m.Below(100*int(chance.d))) >= chance.n || then(m) }
	default:
		panic(at.errorf("unknown line %q: expected NAME = VALUE, system:, user:, think:, context:, call NAME:, result:, assistant:, calc, write, read, evict, stored, require, use, if or maybe", word))
	}
	p.rest = strings.TrimSpace(p.rest)
	if p.rest != "" {
		panic(at.errorf("unexpected %q (text goes in double quotes)", p.rest))
	}
	return run
}

func (p *lineParser) partStep(kind conv.Kind) step {
	p.rest = strings.TrimSpace(p.rest)
	at, content := p.at, p.text(false)
	isSystem := kind == conv.System || kind == conv.Legend
	return func(m *Machine) bool {
		if isSystem && m.System != nil {
			// The text is drawn and dropped, so that --system changes no later draw.
			m.Conv.Text = content.append(m, m.Conv.Text)[:len(m.Conv.Text)]
		} else {
			m.part(at, kind, nil, content)
		}
		return true
	}
}

func (p *lineParser) callStep() step {
	const usage = `write "call NAME: TEXT", with no space, quote or angle bracket in the name`
	at := p.at
	head, rest, found := strings.Cut(p.rest, ":")
	p.rest = strings.TrimSpace(head)
	names := p.text(false)
	if !found || slices.ContainsFunc(names.words(), func(name string) bool { return !conv.ValidName([]byte(name)) }) {
		panic(at.errorf(usage))
	}
	p.rest = strings.TrimSpace(rest)
	tool, content := p.bytesOf(textValue(names)), p.text(false)
	return func(m *Machine) bool {
		name := tool(m)
		if m.Guard && !conv.ValidName(name) {
			m.fail(at, "%q is no name for a tool: %s", name, usage)
		}
		m.part(at, conv.Call, name, content)
		return true
	}
}

func (p *lineParser) assign(name string, v expr, conditional bool) step {
	if slot := slices.Index(p.shared, name); slot >= 0 {
		content, spare := p.textOf(v), p.slot() // the new text may mention the old
		return func(m *Machine) bool {
			text := m.fill(spare, content)
			m.texts[spare], m.texts[slot] = m.texts[slot], text
			return true
		}
	}
	_, exists := p.variables[name]
	switch {
	case !isName(name):
		panic(p.at.errorf("write the name %s in lower case", name))
	case exists:
		panic(p.at.errorf("%s is already set: choose another name", name))
	case conditional:
		panic(p.at.errorf("%s might stay unset after if or maybe: set it with if(TEST, A, B), or inside a scene", name))
	}
	variable, run := p.store(v)
	variable.settled = true
	p.variables[name] = variable
	return run
}

// store returns a variable, and the step that fixes it at one outcome of v.
func (p *lineParser) store(v expr) (expr, step) {
	slot := p.slot()
	switch v.typ {
	case aText:
		content := v.text
		return textVariable(slot), func(m *Machine) bool {
			m.fill(slot, content)
			return true
		}
	case aSeries:
		series := v.series
		return expr{typ: aSeries, series: func(m *Machine) []int64 { return m.series[slot] }}, func(m *Machine) bool {
			m.series[slot] = append(m.series[slot][:0], series(m)...)
			return true
		}
	}
	compute := v.number
	variable := expr{typ: v.typ, list: v.list, number: func(m *Machine) number { return m.numbers[slot] }}
	variable.text = text{{code: opNumber, slot: slot}}
	return variable, func(m *Machine) bool {
		m.numbers[slot] = compute(m)
		return true
	}
}

// calc writes the call and its result from one expression, so they cannot disagree.
func (p *lineParser) calc(conditional bool) step {
	at, name := p.at, p.word()
	p.expect("=")
	v := p.expression()
	p.want(v, aNumber)
	if v.random {
		panic(at.errorf("calc cannot draw at random: give the range a name on a line of its own"))
	}
	call, compute := spelling(v), p.assign(name, v, conditional)
	variable, _ := p.find(name)
	tool, result := []byte("calc"), variable.text
	return func(m *Machine) bool {
		m.part(at, conv.Call, tool, call)
		compute(m)
		m.part(at, conv.Result, nil, result)
		return true
	}
}

func (p *lineParser) memory(verb string, conditional bool) step {
	at, name := p.at, ""
	if verb == "read" {
		name = p.word()
		p.expect("=")
	}
	key := p.textOf(p.expression())
	switch verb {
	case "write":
		p.expect(",")
		content := p.textOf(p.expression())
		return func(m *Machine) bool {
			written := m.part(at, conv.MemWrite, nil, key)
			m.remember(written, m.part(at, conv.MemValue, nil, content))
			return true
		}
	case "stored":
		p.expect(",")
		name, content := p.bytesOf(textValue(key)), p.bytesOf(p.expression())
		return func(m *Machine) bool {
			m.remember(name(m), content(m))
			return true
		}
	case "evict":
		return func(m *Machine) bool {
			m.remember(m.part(at, conv.MemEvict, nil, key), nil)
			return true
		}
	}
	found := p.slot()
	value := textVariable(found).text
	keep := p.assign(name, textVariable(found), conditional)
	return func(m *Machine) bool {
		m.texts[found] = append(m.texts[found][:0], m.lookUp(m.part(at, conv.MemRead, nil, key))...)
		m.part(at, conv.MemValue, nil, value)
		return keep(m)
	}
}

func (p *lineParser) use() step {
	name := p.word()
	if hook := p.hooks[name]; hook != nil {
		return func(m *Machine) bool { hook(m); return true }
	}
	if p.scenes[name] == nil {
		panic(p.at.errorf("there is no scene %q%s", name, human.Suggest(name, slices.Sorted(maps.Keys(p.scenes)))))
	}
	var arguments []expr
	var settle []step
	if p.accept("(") {
		arguments = p.arguments()
	}
	for i, v := range arguments {
		isFixed := v.settled || v.literal || v.typ == aText && len(v.text.words()) == 1
		if !isFixed {
			var run step
			arguments[i], run = p.store(v)
			arguments[i].settled = true
			settle = append(settle, run)
		}
	}
	for _, b := range p.scenes[name] {
		if len(b.columns) != len(arguments) {
			panic(p.at.errorf("scene %s on line %d takes %d values, not %d", name, b.at.line, len(b.columns), len(arguments)))
		}
	}
	scene := p.bodies(p.scenes[name], arguments)
	return func(m *Machine) bool {
		for _, run := range settle {
			run(m)
		}
		m.Play(scene)
		return true
	}
}
