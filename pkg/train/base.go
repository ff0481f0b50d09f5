package train

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/wordcache"
	"tokpipe/pkg/tokenizer"
)

// base is the tokenizer that training goes on from.
type base struct {
	json []byte
	file *engine.File
	// model has a place for each id of the file, and for those of reserved.
	model bpe.Definition
	// tokens are spelled as in the file, by id.
	tokens []string
	// reserved are the user's specials and words that are not among the file's added tokens.
	reserved []added.Token
	// promoted are the file's added tokens that are special only by the user's wish.
	promoted []added.Token
	// frame is the post-processor that its configuration asks for, if that was read.
	frame string
}

// readBPE returns t as a tokenizer.json, which must have plain merges.
func readBPE(t *tokenizer.Tokenizer) ([]byte, *engine.File, error) {
	data, err := t.JSON()
	if err != nil {
		return nil, nil, err
	}
	file, err := engine.ParseJSON(data)
	switch {
	case err != nil:
		return nil, nil, err
	case file.Model.Type != "BPE":
		return nil, nil, fmt.Errorf("it is a %s model, and only BPE has merges to go on from", file.Model.Type)
	case file.Model.Prefix+file.Model.Suffix != "":
		return nil, nil, fmt.Errorf("it marks the parts of a word with %q, which new merges would have to follow", file.Model.Prefix+file.Model.Suffix)
	}
	return data, file, nil
}

// openBase reads Options.Base, and refuses one whose ids could not all stay as they are.
func (p *training) openBase() (err error) {
	b := new(base)
	if b.json, b.file, err = readBPE(p.Base); err != nil {
		return err
	}
	for id := range uint32(b.file.Vocab.Len()) {
		b.tokens = append(b.tokens, b.file.Vocab.Token(id))
	}
	if err := b.reserve(p.added); err != nil {
		return err
	}
	if len(b.tokens) > p.VocabSize {
		return fmt.Errorf("with the new specials and words it has %d ids, which is more than --vocab-size", len(b.tokens))
	}
	if p.SplitRegex != "" {
		if err := p.replaceSplit(b.file); err != nil {
			return err
		}
	}
	spec := b.file.Spec
	spec.Added = slices.Concat(spec.Added, b.reserved)
	if p.pieces, err = engine.NewPieces(&spec, b.file.Vocab); err != nil {
		return err
	}
	b.model = p.pieces.Definition(b.file)
	b.model.Tokens = append(b.model.Tokens, make([]string, len(b.tokens)-len(b.model.Tokens))...)
	p.base = b
	p.added = spec.Added
	if !b.model.Bytes {
		p.lastSplitter = newWordSplitter(b.model.Tokens)
	}
	p.warnOfSpaces()
	return p.checkAdded()
}

// warnOfSpaces finds out whether the base starts the text after a new reserved word with a space, as Llama 2 does.
func (p *training) warnOfSpaces() {
	i := slices.IndexFunc(p.base.reserved, func(a added.Token) bool { return !a.Special })
	if i < 0 {
		return
	}
	var rest []byte
	cut := p.pieces.NewCutter(func(piece []byte, _ wordcache.Splitter) { rest = append(rest, piece...) })
	cut([]byte(p.base.reserved[i].Content+"."), added.Specials{})
	if string(rest) != "." {
		p.Warn(fmt.Sprintf("%s puts a space after each reserved word, which decoding keeps; leave such words to the merges", p.Base.Name()))
	}
}

func (p *training) replaceSplit(file *engine.File) error {
	steps := file.PreTokenizer.Steps()
	if len(steps) == 0 || steps[len(steps)-1].Type != "ByteLevel" {
		return errors.New("it is not byte-level, so it cannot take another split; leave out --split and --split-regex")
	}
	file.PreTokenizer = p.preTokenizer()
	p.Warn(fmt.Sprintf("the split of %s is replaced, so text that the two cut differently gets other ids than its model has seen", p.Base.Name()))
	return nil
}

// reserve gives ids to the wanted tokens that are not added ones yet, and makes special those that should be.
func (b *base) reserve(wanted []added.Token) error {
	for _, token := range wanted {
		if i := slices.IndexFunc(b.file.Added, func(a added.Token) bool { return a.Content == token.Content }); i >= 0 {
			switch old := &b.file.Added[i]; {
			case old.Special && !token.Special:
				return fmt.Errorf("%q is one of its special tokens, and cannot be a reserved word too", token.Content)
			case token.Special && !old.Special:
				old.Special = true
				b.promoted = append(b.promoted, *old)
			}
			continue
		}
		id, known := b.file.Vocab.Find(token.Content)
		if !known {
			id = uint32(len(b.tokens))
			b.tokens = append(b.tokens, token.Content)
		}
		token.ID = id
		token.New = !known
		b.reserved = append(b.reserved, token)
	}
	return nil
}

// checkAdded looks at the added tokens that the model's own vocabulary lacks. They have to be entered in it,
// since tokenizers would otherwise number them from its new end. That must not let plain text give their ids.
func (p *training) checkAdded() error {
	b := p.base
	var ordinary []string
	for _, token := range slices.Concat(b.reserved, b.promoted) {
		if err := checkDecodes(token); err != nil && b.model.Bytes {
			return err
		}
		if token.Special && !token.New {
			ordinary = append(ordinary, token.Content)
		}
	}
	if len(ordinary) > 0 {
		p.Warn(fmt.Sprintf("plain text can give the special id of %s, which %s has as an ordinary token", someOf(ordinary), p.Base.Name()))
	}
	for _, token := range p.added {
		text := p.pieces.Text(token.Content)
		isSymbol := len(text) == 1 || !b.model.Bytes && utf8.RuneCountInString(text) == 1
		alwaysCut := !token.Special && !token.SingleWord
		isPiece := token.New && token.Special && b.model.WholePieces && isOnePiece(p.pieces, text)
		if isPiece || token.New && isSymbol && !alwaysCut {
			return fmt.Errorf("the added token %q can keep its id only in the model's vocabulary, where plain text would give it too", token.Content)
		}
	}
	return nil
}

// isOnePiece reports whether the split leaves text whole, and as it is.
func isOnePiece(pieces *engine.Pieces, text string) (whole bool) {
	if !utf8.ValidString(text) {
		return false
	}
	cut := pieces.NewCutter(func(piece []byte, splitter wordcache.Splitter) {
		if splitter != nil {
			ends, _ := splitter.Append(nil, piece, 0)
			piece = piece[:ends[0]]
		}
		whole = whole || string(piece) == text
	})
	cut([]byte(text), added.Specials{})
	return whole
}
