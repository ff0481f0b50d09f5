package bpe

import (
	"maps"
	"slices"

	"tokpipe/pkg/internal/sections"
)

// Save appends the model's tables to w.
func (m *Model) Save(w *sections.Writer) {
	sections.Put(w, []settings{m.settings})
	sections.Put(w, m.pairs.pilots)
	sections.Put(w, m.pairs.slots)
	for _, table := range m.tables() {
		sections.Put(w, *table)
	}
	sections.Put(w, m.cuts)
	var text []byte
	var entries []piece
	for _, token := range slices.Sorted(maps.Keys(m.unreachable.ids)) {
		entries = append(entries, piece{m.unreachable.ids[token], uint32(len(text)), uint32(len(text) + len(token))})
		text = append(text, token...)
	}
	sections.Put(w, text)
	sections.Put(w, entries)
}

// Restore is the reverse of Save. The model uses r's memory.
func Restore(r *sections.Reader) *Model {
	m := &Model{settings: sections.Get[settings](r)[0]}
	m.pairs = pairTable{m.Seed, sections.Get[uint16](r), sections.Get[uint64](r)}
	for _, table := range m.tables() {
		*table = sections.Get[uint32](r)
	}
	m.cuts = sections.Get[byte](r)
	text := string(sections.Get[byte](r))
	for _, entry := range sections.Get[piece](r) {
		m.unreachable.add(text[entry.start:entry.end], entry.index)
	}
	return m
}

func (m *Model) tables() []*[]uint32 {
	return []*[]uint32{&m.results, &m.symbolIDs, &m.fallback, &m.byteRanks}
}
