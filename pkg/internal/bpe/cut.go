package bpe

import (
	"slices"
	"unicode/utf8"
)

// A model without a pre-tokenizer, such as Llama 2's, sees a whole document as
// one piece. But no merge can cross a place unless its left token ends with the
// byte before that place, and its right token starts with the byte after it.
// Cutting at all other places changes no id, and gives word-sized pieces that
// the cache can hold. m.cuts has a 1 for each pair of bytes that may be parted.

func (m *Model) findCuts(def Definition) {
	// Unknown symbols are fused or dropped, which reaches across a cut.
	if !m.CoversAllText() {
		return
	}
	cuts := make([]byte, 1<<16)
	for i := range cuts {
		if utf8.RuneStart(byte(i >> 8)) {
			cuts[i] = 1
		}
	}
	isFallback := make([]bool, len(def.Tokens))
	for _, id := range def.Fallback {
		if id != NoID {
			isFallback[id] = true
		}
	}
	for _, merge := range def.Merges {
		if isFallback[merge.Left] || isFallback[merge.Right] {
			return
		}
		if left, right := def.Tokens[merge.Left], def.Tokens[merge.Right]; left != "" && right != "" {
			cuts[int(left[len(left)-1])|int(right[0])<<8] = 0
		}
	}
	m.cuts = cuts
}

// pairCutter is the Splitter for text that no pattern splits.
type pairCutter struct{ cuts []byte }

func (c pairCutter) Append(ends []uint32, text []byte, base uint32) (_ []uint32, done int) {
	const span = 4096
	ends = slices.Grow(ends, span+1)
	free, n := ends[len(ends):cap(ends)], 0
	if len(c.cuts) == 0 {
		done = len(text)
	}
	for n == 0 && done < len(text)-1 {
		cuts := (*[1 << 16]byte)(c.cuts)
		stop := min(done+span, len(text)-1)
		pair := uint16(text[done]) << 8
		for i, b := range text[done+1 : stop+1] {
			pair = pair>>8 | uint16(b)<<8
			free[n] = base + uint32(done+1+i)
			n += int(cuts[pair])
		}
		done = stop
	}
	if done >= len(text)-1 {
		free[n] = base + uint32(len(text))
		n++
	}
	return ends[:len(ends)+n], int(free[n-1] - base)
}
