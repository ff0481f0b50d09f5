package tokenize

import (
	"bytes"
	"io"
	"iter"
	"os"
	"unicode/utf8"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/mask"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokenizer"
)

// What is trained is green on a terminal. Elsewhere it is listed once more, under trainedKey.
const (
	green      = "\x1b[32m"
	noColour   = "\x1b[0m"
	trainedKey = "_trained"
)

func showsColour(w io.Writer) bool {
	return store.IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// trainedRuns yields the start and end of each run that carries loss, among the tokens from first up to stop.
func trainedRuns(loss []byte, first, stop int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := first; start < stop; start++ {
			end := start
			for end < stop && mask.Has(loss, end) {
				end++
			}
			if end > start && !yield(start, end) {
				return
			}
			start = end
		}
	}
}

// appendPieces appends the text of each token of d, and shows which are trained.
func (s *Scheme) appendPieces(dst []byte, d *Document, inColour bool) []byte {
	ids := d.AppendIDs(nil)
	isMasked := len(d.Loss) > 0
	dst = append(jsonl.AppendKey(dst, "pieces"), '[')
	for i, id := range ids {
		piece := readable(s.t.Piece(id))
		if inColour && isMasked && mask.Has(d.Loss, i) {
			dst = append(jsonl.AppendString(append(dst, green...), piece), noColour...)
		} else {
			dst = jsonl.AppendString(dst, piece)
		}
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = ']'
	if inColour || !isMasked {
		return dst
	}
	var text []byte
	var spans []jsonl.Span
	for start, end := range trainedRuns(d.Loss, 0, len(ids)) {
		var run []byte
		for _, id := range ids[start:end] {
			run = append(run, s.t.Piece(id)...)
		}
		from := len(text)
		text = append(text, readable(string(run))...)
		spans = append(spans, jsonl.Span{Start: from, End: len(text)})
	}
	return appendTrained(dst, text, spans)
}

func appendTrained(dst, text []byte, spans []jsonl.Span) []byte {
	dst = append(jsonl.AppendKey(dst, trainedKey), '[')
	for i, span := range spans {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsonl.AppendString(dst, text[span.Start:span.End])
	}
	return append(dst, ']')
}

// appendColoured appends text as a JSON string with green spans.
func appendColoured(dst, text []byte, spans []jsonl.Span) []byte {
	appendPart := func(part []byte, then string) {
		quoted := jsonl.AppendString(nil, part)
		dst = append(append(dst, quoted[1:len(quoted)-1]...), then...)
	}
	dst = append(dst, '"')
	done := 0
	for _, span := range spans {
		appendPart(text[done:span.Start], green)
		appendPart(text[span.Start:span.End], noColour)
		done = span.End
	}
	appendPart(text[done:], `"`)
	return dst
}

// trainedSpans finds what carries loss in the text that ids decode to. The first of them is token number first of the mask.
func trainedSpans(t *tokenizer.Tokenizer, ids []uint32, loss []byte, first int, text []byte) []jsonl.Span {
	lengthOf := prefixLengths(t, ids, text)
	spans := []jsonl.Span{}
	for start, end := range trainedRuns(loss, first, first+len(ids)) {
		span := jsonl.Span{Start: lengthOf(start - first), End: lengthOf(end - first)}
		for span.Start > 0 && span.Start < len(text) && !utf8.RuneStart(text[span.Start]) {
			span.Start--
		}
		for span.End < len(text) && !utf8.RuneStart(text[span.End]) {
			span.End++
		}
		switch last := len(spans) - 1; {
		case last >= 0 && span.Start <= spans[last].End:
			spans[last].End = max(spans[last].End, span.End)
		case span.Start < span.End:
			spans = append(spans, span)
		}
	}
	return spans
}

// prefixLengths returns a function that says how much of text comes from the first n ids.
func prefixLengths(t *tokenizer.Tokenizer, ids []uint32, text []byte) func(n int) int {
	size := len(text)
	var joined []byte
	sums := make([]int, len(ids)+1)
	for i, id := range ids {
		joined = append(joined, t.Piece(id)...)
		sums[i+1] = len(joined)
	}
	// Pieces simply join, but for a space that the first may lose.
	if lost := sums[len(ids)] - size; lost >= 0 && lost <= sums[1] && bytes.HasSuffix(text, joined[sums[1]:]) {
		return func(n int) int { return max(sums[n]-lost, 0) }
	}
	return func(n int) int {
		prefix, _ := t.Decode(nil, ids[:n]) // All of them have been decoded.
		return min(len(prefix), size)
	}
}

// mendText replaces what is not UTF-8 in text, and moves spans along.
func mendText(text []byte, spans []jsonl.Span) (mended []byte) {
	done := 0
	mendTo := func(place int) int {
		mended = append(mended, bytes.ToValidUTF8(text[done:place], []byte("\uFFFD"))...)
		done = place
		return len(mended)
	}
	for i := range spans {
		spans[i].Start = mendTo(spans[i].Start)
		spans[i].End = mendTo(spans[i].End)
	}
	mendTo(len(text))
	return mended
}
