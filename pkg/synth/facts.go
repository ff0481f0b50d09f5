package synth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/synth/internal/conv"
	"tokpipe/pkg/synth/internal/lang"
)

// factFields are the keys of a fact, and the variables of rag.synth that take them.
var factFields = [...]string{"topic", "passage", "question", "answer"}

const (
	factTopic = iota
	factPassage
	factQuestion
	factAnswer
)

type fact [len(factFields)][]byte

// hookFacts puts the user's facts in the place of the built-in ones.
func hookFacts(ctx context.Context, p *lang.Program, in Inputs) (jsonl.Counts, error) {
	facts, counts, err := readFacts(ctx, in)
	if err != nil {
		return counts, err
	}
	var fields [len(factFields)]lang.Shared
	for i, name := range factFields {
		fields[i] = p.Shared(name)
	}
	draw := func(m *lang.Machine) *fact {
		f := &facts[m.Below(len(facts))]
		for i, v := range fields {
			*m.Text(v) = append((*m.Text(v))[:0], f[i]...)
		}
		return f
	}
	other, another := p.Shared("other"), p.Shared("another")
	p.Hook("known_fact", func(m *lang.Machine) { draw(m) })
	p.Hook("fact", func(m *lang.Machine) {
		f := draw(m)
		first := distractor(m, facts, f, nil)
		*m.Text(other) = append((*m.Text(other))[:0], first...)
		*m.Text(another) = append((*m.Text(another))[:0], distractor(m, facts, f, first)...)
	})
	return counts, nil
}

// distractor draws a passage that does not bear on f, or nil if a few draws find none.
func distractor(m *lang.Machine, facts []fact, f *fact, taken []byte) []byte {
	for range 8 {
		g := &facts[m.Below(len(facts))]
		passage := g[factPassage]
		related := bytes.EqualFold(g[factTopic], f[factTopic]) || bytes.Equal(passage, f[factPassage]) ||
			bytes.Equal(g[factQuestion], f[factQuestion]) || bytes.Contains(passage, f[factAnswer])
		if !related && !bytes.Equal(passage, taken) {
			return passage
		}
	}
	return nil
}

func readFacts(ctx context.Context, in Inputs) (facts []fact, counts jsonl.Counts, err error) {
	r, err := jsonl.Open(ctx, []string{in.Facts}, jsonl.ReadOptions{SkipBad: in.SkipBad})
	if err != nil {
		return nil, counts, err
	}
	var batch jsonl.Batch
	scanner := jsonl.Scanner{NoText: true}
	for err = r.Next(&batch); err == nil; err = r.Next(&batch) {
		more, err := scanner.Scan(&batch, func(record *jsonl.Record) error {
			f, err := parseFact(record)
			if err != nil {
				return jsonl.Bad(err)
			}
			facts = append(facts, f)
			return nil
		})
		counts.Add(more)
		if err != nil {
			return nil, counts, err
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, counts, err
	case len(facts) == 0:
		return nil, counts, fmt.Errorf("%s has no facts that can be used", in.Facts)
	}
	return facts, counts, nil
}

func parseFact(record *jsonl.Record) (f fact, err error) {

	for i, key := range factFields {
		v := rawjson.Value(record.Get(key))
		text := v.Text()
		if len(v) > 0 && (v[0] == '-' || '0' <= v[0] && v[0] <= '9') { // an answer is often a bare number
			text = bytes.Clone(v)
		}
		if f[i] = bytes.TrimSpace(text); len(f[i]) == 0 {
			return f, fmt.Errorf("no text in %q: a fact has a topic, a passage, a question and an answer", key)
		}
		if err := conv.CheckText("the "+key, f[i]); err != nil {
			return f, err
		}
	}
	return f, nil
}
