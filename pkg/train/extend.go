package train

import (
	"context"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/wordcache"
	"tokpipe/pkg/train/internal/merge"
)

// Training goes on from the ids that the base gives each word, and the new merges rank after all old ones.
// No new merge makes an old token, so no old merge can follow it. An encoder therefore first does all that the
// base does, and then the new merges in the order of their learning, which is why it reaches each of them.

// newToken is a character that the base lacks, or the result of a new merge.
type newToken struct {
	text string
	// parts are the two ids that it is merged from. A character has none.
	parts []uint32
}

func (p *training) extend(ctx context.Context, parts []merge.Words, stats *Stats) (trained, error) {
	chars := p.missingChars(parts)
	model := p.base.model
	model.Tokens = slices.Clone(model.Tokens)
	for _, c := range chars {
		model.Tokens = append(model.Tokens, c.text)
	}
	compiled, err := bpe.Compile(model)
	if err != nil {
		return trained{}, err
	}
	encoded := make([]merge.EncodedWords, len(parts))
	var wg sync.WaitGroup
	for i, part := range parts {
		wg.Go(func() { encoded[i] = encodeWords(ctx, compiled, part) })
	}
	wg.Wait()

	room := p.VocabSize - len(p.base.tokens)
	learned, err := merge.Continue(ctx, encoded, merge.Config{
		Tokens: p.mergeable(model.Tokens), VocabSize: len(model.Tokens) + room,
		MinCount: p.MinFrequency, LengthLimit: p.MaxTokenLength, Permits: p.newPermits(),
	})
	if err != nil {
		return trained{}, err
	}
	tokens := mostFrequent(chars, learned, room)
	stats.VocabSize = len(p.base.tokens) + len(tokens)
	stats.NewTokens = stats.VocabSize - p.base.file.Vocab.Len()
	for _, token := range tokens {
		if token.parts != nil {
			stats.Merges++
		}
		if p.base.isASCII(token.text) {
			stats.NewASCII++
		}
	}
	return p.writeExtended(tokens)
}

// mergeable returns the tokens without those that stand for something other than their spelling.
func (p *training) mergeable(tokens []string) []string {
	tokens = slices.Clone(tokens)
	standIns := append([]uint32{p.base.model.Unknown}, p.base.model.Fallback...)
	for _, token := range p.added {
		if token.Special {
			standIns = append(standIns, token.ID)
		}
	}
	for _, id := range standIns {
		if id != bpe.NoID {
			tokens[id] = ""
		}
	}
	return tokens
}

// newPermits returns the test of whether two tokens may merge.
func (p *training) newPermits() func(left, right string) bool {
	old := make(map[string]bool, len(p.base.tokens))
	for _, token := range p.base.tokens {
		old[p.pieces.Text(token)] = true
	}
	return func(left, right string) bool {
		text := left + right
		if left == "" || right == "" || old[text] || p.KeepASCII && p.base.isASCII(text) {
			return false
		}
		return p.base.model.Bytes || isWordLike(text)
	}
}

// isASCII reports whether ASCII text can give a token.
func (b *base) isASCII(token string) bool {
	return !strings.ContainsFunc(token, func(r rune) bool { return r >= utf8.RuneSelf && (b.model.Bytes || r != spaceMark) })
}

// encodeWords keeps the words that are more than one id.
func encodeWords(ctx context.Context, model *bpe.Model, words merge.Words) merge.EncodedWords {
	const batchBytes = 64 << 10
	type encodedWord struct {
		end   int // in ids
		count int64
	}
	var (
		ids     []uint32
		encoded []encodedWord
		text    []byte
		batch   []wordcache.Piece
		counts  []int64
	)
	merger := model.NewMerger()
	flush := func() {
		merger.Encode(text, batch, func(piece wordcache.Piece, word []uint32) {
			if len(word) > 1 {
				ids = append(ids, word...)
				encoded = append(encoded, encodedWord{len(ids), counts[piece.Index]})
			}
		})
		text, batch, counts = text[:0], batch[:0], counts[:0]
	}
	for word, count := range words {
		batch = append(batch, wordcache.Piece{Index: uint32(len(batch)), Start: uint32(len(text)), End: uint32(len(text) + len(word))})
		text = append(text, word...)
		counts = append(counts, count)
		if len(text) < batchBytes {
			continue
		}
		if ctx.Err() != nil {
			break // The merging, which comes next, reports it.
		}
		flush()
	}
	flush()
	return func(yield func([]uint32, int64) bool) {
		start := 0
		for _, word := range encoded {
			if !yield(ids[start:word.end], word.count) {
				return
			}
			start = word.end
		}
	}
}

// mostFrequent fills the room from the characters and the merges, which were learned as if every character had a
// place. A character is at least as frequent as any pair that holds it, and wins a tie, so no merge lacks a part.
func mostFrequent(chars []charCount, learned merge.Result, room int) (tokens []newToken) {
	keptChars, keptMerges := 0, 0
	for range min(room, len(chars)+len(learned.Merges)) {
		if keptChars < len(chars) && (keptMerges == len(learned.Merges) || chars[keptChars].count >= learned.Counts[keptMerges]) {
			keptChars++
		} else {
			keptMerges++
		}
	}
	for _, c := range chars[:keptChars] {
		tokens = append(tokens, newToken{text: c.text})
	}
	firstMerged := uint32(len(learned.Tokens) - len(learned.Merges))
	for _, m := range learned.Merges[:keptMerges] {
		parts := []uint32{m.Left, m.Right}
		for i, id := range parts {
			if id >= firstMerged {
				parts[i] -= uint32(len(chars) - keptChars)
			}
		}
		tokens = append(tokens, newToken{learned.Tokens[m.Result], parts})
	}
	return tokens
}
