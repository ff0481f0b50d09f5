// Package bpe turns pieces of text into ids. A Model is the merge rules as flat
// tables. A Merger encodes many pieces at once.
package bpe

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/huge"
	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/simd"
	"tokpipe/pkg/internal/wordcache"
)

const (
	idBits = 21
	// NoID is above every id. It stands for a token that is absent.
	NoID = 1<<idBits - 1
)

// Merge joins two neighbours into Result. A lower Rank goes first. Merges may
// share a Rank if they share the Result.
type Merge struct{ Left, Right, Rank, Result uint32 }

// Definition is a model as its file describes it.
type Definition struct {
	// Tokens holds, by id, each token's text in the form that pieces will have.
	// It is empty for an id that no text can reach.
	Tokens []string
	// Merges may repeat a pair. The last counts.
	Merges []Merge
	// Bytes says that a piece starts as bytes, rather than as characters.
	Bytes bool
	// Fallback holds the ids of <0x00> to <0xFF>, or NoID. It is nil without byte fallback.
	Fallback []uint32
	// Unknown is the id for a symbol outside the vocabulary, or NoID to drop such symbols.
	Unknown     uint32
	FuseUnknown bool
	// WholePieces says that a piece which is a token is that token, whatever the merges say.
	WholePieces bool
}

// Model is read-only, and may be shared.
type Model struct {
	settings
	pairs     pairTable
	results   []uint32 // by rank; nil if a rank is its result
	symbolIDs []uint32 // by byte, or by character up to the last that is a token
	fallback  []uint32
	// A word starts as its bytes in a model of bytes, and in the others if it is ASCII. These
	// have each byte's symbol, and the rank of each two. They are nil if a byte may have none.
	byteSymbols, byteRanks []uint32
	ids                    []uint32               // by symbol; nil if a symbol is its id
	cutter                 []wordcache.PairCutter // one or none
	// unreachable holds the tokens that merging does not give for their own text,
	// under WholePieces. For all others the merges have the same answer.
	unreachable tokenSet
}

// settings is the part of a Model that is not a table.
type settings struct {
	Seed        uint64 // of the pair table
	Unknown     uint32
	Bytes       bool
	FuseUnknown bool
	// Local says that each token stands for its own text alone. It is false if unknown symbols
	// are fused or dropped, or if fallback tokens merge, since those reach across a cut.
	Local bool
}

// newModel returns a model that can merge, and has no shortcuts.
func newModel(def Definition) (*Model, error) {
	if len(def.Tokens) > NoID || len(def.Merges) >= simd.NoRank {
		return nil, fmt.Errorf("the model is too large: ids must be below %d, and merges fewer than %d", NoID, simd.NoRank)
	}
	m := &Model{settings: settings{Unknown: def.Unknown, Bytes: def.Bytes, FuseUnknown: def.FuseUnknown}, fallback: slices.Clone(def.Fallback)}
	return m, m.setMerges(def.Merges, false)
}

// Compile builds a model's tables.
func Compile(def Definition) (*Model, error) {
	m, err := newModel(def)
	if err != nil {
		return nil, err
	}
	m.findSymbols(def.Tokens)
	used, ok := m.usedMerges(def)
	m.Local = ok && m.CoversAllText()
	if m.Local && !def.WholePieces {
		m.findCuts(def.Tokens, used)
	}
	if ok {
		m.rankByResult(used, len(def.Tokens))
		if err := m.setMerges(used, true); err != nil {
			return nil, err
		}
	}
	if m.CoversAllText() {
		m.rankBytes()
	}
	if def.WholePieces {
		m.findUnreachable(def.Tokens)
	}
	return m, nil
}

func (m *Model) rankBytes() {
	m.byteSymbols = slices.Clone(m.symbolIDs[:256])
	for b, id := range m.fallback {
		if m.byteSymbols[b] == NoID {
			m.byteSymbols[b] = id
		}
	}
	m.byteRanks = make([]uint32, 1<<16)
	for i := range m.byteRanks {
		m.byteRanks[i] = m.pairs.rank(m.byteSymbols[i&0xff], m.byteSymbols[i>>8])
	}
}

// CheckBytes names the first byte that can occur in UTF-8 and has no token.
func CheckBytes(hasToken func(b byte) bool) error {
	for b := range byte(0xf5) {
		if b != 0xc0 && b != 0xc1 && !hasToken(b) {
			return fmt.Errorf("it has no token for the byte 0x%02X", b)
		}
	}
	return nil
}

// CoversAllText reports whether each byte has a token or a fallback.
func (m *Model) CoversAllText() bool {
	return CheckBytes(func(b byte) bool {
		isSymbol := (m.Bytes || b < utf8.RuneSelf) && m.hasSymbol(b)
		return isSymbol || !m.Bytes && m.hasFallback([]byte{b})
	}) == nil
}

func (m *Model) setMerges(merges []Merge, rankIsResult bool) error {
	var ok bool
	if m.pairs, ok = newPairTable(merges); !ok {
		return errors.New("the merges do not fit a table")
	}
	m.Seed, m.results = m.pairs.seed, nil
	if rankIsResult {
		return nil
	}
	ranks := 1
	for _, merge := range merges {
		ranks = max(ranks, int(merge.Rank)+1)
	}
	m.results = huge.Make[uint32](ranks)
	for _, merge := range merges {
		m.results[merge.Rank] = merge.Result
	}
	return nil
}

func (m *Model) result(rank uint32) uint32 {
	if m.results == nil {
		return rank
	}
	return m.results[rank]
}

func (m *Model) hasSymbol(b byte) bool { return m.symbolIDs[b] != NoID }

func (m *Model) findSymbols(tokens []string) {
	m.symbolIDs = slices.Repeat([]uint32{NoID}, 256)
	for id, token := range tokens {
		r, size := utf8.DecodeRuneInString(token)
		if m.Bytes && size > 0 {
			r, size = rune(token[0]), 1
		}
		if size > 0 && size == len(token) {
			for len(m.symbolIDs) <= int(r) {
				m.symbolIDs = append(m.symbolIDs, NoID)
			}
			m.symbolIDs[r] = uint32(id)
		}
	}
}

func (m *Model) findUnreachable(tokens []string) {
	var text strings.Builder
	var pieces []wordcache.Piece
	for id, token := range tokens {
		if token != "" && utf8.ValidString(token) {
			pieces = append(pieces, wordcache.Piece{Index: uint32(id), Start: uint32(text.Len()), End: uint32(text.Len() + len(token))})
			text.WriteString(token)
		}
	}
	var unreachable tokenSet
	m.NewMerger().Encode([]byte(text.String()), pieces, func(p wordcache.Piece, ids []uint32) {
		if len(ids) != 1 || ids[0] != p.Index {
			unreachable.add(tokens[p.Index], p.Index)
		}
	})
	m.unreachable = unreachable
}

// appendSymbols appends the ids that a piece starts as: never more than it has bytes.
func (m *Model) appendSymbols(dst []uint32, text []byte) []uint32 {
	pendingUnknown := false
	for len(text) > 0 {
		if id := m.symbolIDs[text[0]]; text[0] < utf8.RuneSelf && id != NoID && !pendingUnknown {
			dst = append(dst, id)
			text = text[1:]
			continue
		}
		r, size := m.firstSymbol(text)
		symbol := text[:size]
		text = text[size:]
		known := m.knows(r)
		if !known && m.hasFallback(symbol) {
			// As in the reference, a pending unknown token is written after these bytes, not before.
			for _, b := range symbol {
				dst = append(dst, m.fallback[b])
			}
			continue
		}
		if pendingUnknown && (known || !m.FuseUnknown) {
			dst = append(dst, m.Unknown)
		}
		pendingUnknown = !known && m.Unknown != NoID
		if known {
			dst = append(dst, m.symbolIDs[r])
		}
	}
	if pendingUnknown {
		dst = append(dst, m.Unknown)
	}
	return dst
}

func (m *Model) firstSymbol(text []byte) (r rune, size int) {
	if m.Bytes {
		return rune(text[0]), 1
	}
	return utf8.DecodeRune(text)
}

func (m *Model) knows(r rune) bool { return int(r) < len(m.symbolIDs) && m.symbolIDs[r] != NoID }

// toIDs turns symbols into ids, in place.
func (m *Model) toIDs(symbols []uint32) []uint32 {
	if m.ids != nil {
		for i, symbol := range symbols {
			symbols[i] = m.ids[symbol]
		}
	}
	return symbols
}

func (m *Model) hasFallback(symbol []byte) bool {
	for _, b := range symbol {
		if len(m.fallback) == 0 || m.fallback[b] == NoID {
			return false
		}
	}
	return true
}

// tokenSet is a few tokens that nearly every search misses, so a filter stands before the map.
type tokenSet struct {
	ids    map[string]uint32
	filter [1 << 9]uint64
}

// filterBit hashes a word's length and three of its bytes.
func filterBit[T string | []byte](word T) uint32 {
	n := len(word)
	return (uint32(n)<<24 | uint32(word[n/2])<<16 | uint32(word[n/4])<<8 | uint32(word[n-1])) * 0x9e3779b1 >> 17
}

func (s *tokenSet) add(token string, id uint32) {
	if s.ids == nil {
		s.ids = map[string]uint32{}
	}
	bit := filterBit(token)
	s.ids[token] = id
	s.filter[bit/64] |= 1 << (bit % 64)
}

func (s *tokenSet) find(word []byte) (id uint32, ok bool) {
	if s.ids == nil {
		return 0, false
	}
	if bit := filterBit(word); s.filter[bit/64]>>(bit%64)&1 != 0 {
		id, ok = s.ids[string(word)]
	}
	return id, ok
}

// Save appends the model's tables to w.
func (m *Model) Save(w *sections.Writer) {
	sections.Put(w, []settings{m.settings})
	sections.Put(w, m.pairs.pilots)
	sections.Put(w, m.pairs.slots)
	for _, table := range m.tables() {
		sections.Put(w, *table)
	}
	sections.Put(w, m.cutter)
	var text []byte
	var entries []wordcache.Piece
	for _, token := range slices.Sorted(maps.Keys(m.unreachable.ids)) {
		entries = append(entries, wordcache.Piece{Index: m.unreachable.ids[token], Start: uint32(len(text)), End: uint32(len(text) + len(token))})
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
	m.cutter = sections.Get[wordcache.PairCutter](r)
	text := string(sections.Get[byte](r))
	for _, entry := range sections.Get[wordcache.Piece](r) {
		m.unreachable.add(text[entry.Start:entry.End], entry.Index)
	}
	return m
}

func (m *Model) tables() []*[]uint32 {
	return []*[]uint32{&m.results, &m.symbolIDs, &m.fallback, &m.byteSymbols, &m.byteRanks, &m.ids}
}
