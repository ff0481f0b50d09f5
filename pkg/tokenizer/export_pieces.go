package tokenizer

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/spm"
)

// piecesExport is a SentencePiece model on its way to a tokenizer.json.
type piecesExport struct {
	*spm.File
	bpejson.Document
	// caveats are the texts for which the rules of Hugging Face may give other ids.
	caveats []string
}

func exportPieces(file *parsed) (*piecesExport, error) {
	e := &piecesExport{File: file.pieces}
	if e.Rules.DummySpace && e.Rules.Suffix {
		return nil, errors.New("it puts a space after each text, which no step of Hugging Face does")
	}
	e.Model = engine.ModelSpec{Type: file.Model.Type, ByteFallback: e.ByteFallback, FuseUnknown: true,
		UnknownToken: file.Model.UnknownToken, UnknownID: file.Model.UnknownID}
	e.Added = slices.Clone(file.Added)
	for id := range uint32(file.Vocab.Len()) {
		e.Tokens = append(e.Tokens, file.Vocab.Token(id))
	}
	e.LeaveOutNew()
	e.setSteps()
	if e.BPE {
		return e, e.setMerges()
	}
	return e, e.setScores()
}

func (e *piecesExport) setSteps() {
	var steps []string
	space := " "
	if e.Rules.Escape {
		space = spm.Mark
	}
	if len(e.Rules.Charsmap) > 0 {
		steps = append(steps, fmt.Sprintf(`{"type":"Precompiled","precompiled_charsmap":%q}`, base64.StdEncoding.EncodeToString(e.Rules.Charsmap)))
		e.caveats = append(e.caveats, "combining marks, CRLF and other clusters of characters, which it normalizes as one")
	}
	if e.Rules.RemoveExtra {
		// A pattern that takes the first characters away breaks the steps after it, so the dummy space comes first.
		if e.Rules.DummySpace {
			steps = append(steps, `{"type":"Prepend","prepend":" "}`, bpejson.Replace("Regex", " {2,}", " "))
		} else {
			steps = append(steps, bpejson.Replace("Regex", " {2,}", " "), bpejson.Replace("Regex", `\A `, ""))
		}
		steps = append(steps, bpejson.Replace("Regex", fmt.Sprintf(`[ %s]+\z`, strings.TrimSpace(space)), ""))
	} else if e.Rules.DummySpace {
		steps = append(steps, `{"type":"Prepend","prepend":" "}`)
	}
	if e.Rules.Escape {
		steps = append(steps, bpejson.Replace("String", " ", space))
	}
	e.Normalizer = bpejson.Sequence("normalizers", steps...)
	if len(e.Rules.Kept) > 0 && (len(e.Rules.Charsmap) > 0 || e.Rules.RemoveExtra) {
		e.caveats = append(e.caveats, "user-defined pieces that the normalizer would change")
	}

	steps = []string{bpejson.Replace("String", spm.Mark, " ")}
	if e.ByteFallback {
		steps = append(steps, `{"type":"ByteFallback"}`)
	}
	steps = append(steps, `{"type":"Fuse"}`)
	if e.Rules.DummySpace {
		steps = append(steps, `{"type":"Strip","content":" ","start":1,"stop":0}`)
	}
	e.Decoder = bpejson.Sequence("decoders", steps...)
}

func errUnused(piece spm.Piece) error {
	return fmt.Errorf("its piece %.80q is unused, and Hugging Face would use it", piece.Text)
}

func (e *piecesExport) setScores() error {
	for _, piece := range e.Pieces {
		score := float64(piece.Score)
		switch piece.Kind {
		case spm.Unused:
			return errUnused(piece)
		case spm.UserDefined:
			score = float64(float32(0.1 * float64(len(piece.Text)-1)))
		}
		e.Scores = append(e.Scores, score)
	}
	e.caveats = append(e.caveats, "words with two cuts of nearly equal score, which it adds up with more precision",
		"the spellings of control and byte pieces")
	return nil
}

func (e *piecesExport) setMerges() error {
	tokens := make([]string, len(e.Pieces))
	isPiece := map[rune]bool{}
	for id, piece := range e.Pieces {
		if piece.IsUnusedChar() {
			return errUnused(piece)
		}
		if piece.Kind == spm.Normal || piece.Kind == spm.Unused {
			tokens[id] = piece.Text
			if r, size := utf8.DecodeRuneInString(piece.Text); size == len(piece.Text) {
				isPiece[r] = true
			}
		}
	}
	for _, token := range tokens {
		cuts := func(kept string) bool { return strings.Contains(token, kept) }
		if strings.ContainsFunc(token, func(r rune) bool { return !isPiece[r] }) && !slices.ContainsFunc(e.Rules.Kept, cuts) {
			return fmt.Errorf("its piece %.80q has a character that is no piece, so no merge can make it", token)
		}
	}
	for _, merge := range spm.Merges(tokens, func(id int) float32 { return e.Pieces[id].Score }) {
		result := e.Pieces[merge.Result]
		if result.Kind == spm.Unused {
			return errUnused(result)
		}
		e.Merges = append(e.Merges, [2]string{tokens[merge.Left], tokens[merge.Right]})
	}
	e.checkTies(tokens)
	e.keepUserDefined()
	return nil
}

// checkTies lets the runs of spaces share a score, as Llama's do. Merging the longest first is then merging the leftmost first.
func (e *piecesExport) checkTies(tokens []string) {
	sharing := map[float32][]string{}
	for id, token := range tokens {
		if utf8.RuneCountInString(token) > 1 {
			sharing[e.Pieces[id].Score] = append(sharing[e.Pieces[id].Score], token)
		}
	}
	isMoreThanSpaces := func(token string) bool { return strings.Trim(token, spm.Mark) != "" }
	isOpen := func(tied []string) bool { return len(tied) > 1 && slices.ContainsFunc(tied, isMoreThanSpaces) }
	if slices.ContainsFunc(slices.Collect(maps.Values(sharing)), isOpen) {
		e.caveats = append(e.caveats, "words in which two merges have the same score")
	}
}

// keepUserDefined cuts those pieces out of the normalized text.
func (e *piecesExport) keepUserDefined() {
	kept := slices.Clone(e.Rules.Kept)
	isPlain := len(e.Rules.Charsmap) == 0 && !e.Rules.RemoveExtra && !e.Rules.DummySpace
	hasSpace := func(text string) bool { return strings.Contains(text, " ") }
	switch {
	case len(kept) == 0:
	case isPlain && !slices.ContainsFunc(kept, hasSpace):
		for id, piece := range e.Pieces {
			if piece.Kind == spm.UserDefined && !slices.ContainsFunc(e.Added, func(a added.Token) bool { return a.Content == piece.Text }) {
				e.Added = append(e.Added, added.Token{Content: piece.Text, ID: uint32(id), Normalized: true})
			}
		}
	default:
		// An added token would get the dummy space, or give one to the text after it. So they are split off, and looked up whole.
		slices.SortStableFunc(kept, func(a, b string) int { return len(b) - len(a) })
		for i := range kept {
			kept[i] = regexp.QuoteMeta(kept[i])
		}
		e.PreTokenizer = bpejson.Isolate(strings.Join(kept, "|"))
		e.Model.IgnoreMerges = true
		e.caveats = append(e.caveats, "text beside a user-defined piece that spells a control or byte piece")
	}
}
