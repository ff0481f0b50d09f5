package engine

import (
	"slices"
	"strconv"

	"tokpipe/pkg/internal/added"
)

// Decoder turns ids back into text. It is read-only, and may be shared.
type Decoder struct {
	vocab *Vocab
	// A file's decoder works on each token until a step joins them, and then on the whole text.
	each, whole []decodeStep
	texts       *Vocab // what the steps in each make of a token that does not start the text
	// short has those texts again, by id, so that one move copies one.
	short []shortText

	// lists is nil unless a step looks at a token's neighbours. It then has all steps, and the tables are not used.
	lists []listStep
	// respelled has the added tokens that the reference decodes as it finds them, which is normalized.
	respelled map[uint32]string
	// marksWords says that tokens do not simply join, since some mark where words start or end.
	marksWords bool
	// pieces is set for a SentencePiece model, and then does all the work.
	pieces *pieceDecoder
}

// shortText is a token's text, with its length in the last byte. That is 0 if the text is empty or does not fit.
type shortText [16]byte

// NewDecoder fails with an UnsupportedError for a decoder that it lacks.
func NewDecoder(spec *Spec, vocab *Vocab) (*Decoder, error) {
	if spec.Model.SentencePiece {
		return newPieceDecoder(spec, vocab)
	}
	d := &Decoder{vocab: vocab}
	d.respellAdded(spec)
	if err := d.compile(spec.Decoder.Steps()); err != nil {
		return nil, err
	}
	if spec.Decoder == nil { // the reference then puts spaces between tokens
		d.each = append(d.each, func(token string, first bool) string {
			if first {
				return token
			}
			return " " + token
		})
	}
	texts := make([]string, vocab.Len())
	for id := range texts {
		texts[id] = run(d.each, d.token(uint32(id)), false)
	}
	if spec.Tiktoken { // tiktoken keeps its specials out of the byte-level spelling
		for _, token := range spec.Added {
			texts[token.ID] = vocab.Token(token.ID)
		}
		d.each = nil
	}
	d.texts = newVocab(texts)
	d.short = make([]shortText, len(texts))
	for id, text := range texts {
		if short := &d.short[id]; len(text) < len(short) && vocab.Token(uint32(id)) != "" {
			short[len(short)-1] = byte(copy(short[:], text))
		}
	}
	return d, nil
}

func (d *Decoder) respellAdded(spec *Spec) {
	if !slices.ContainsFunc(spec.Added, func(a added.Token) bool { return a.Normalized }) {
		return
	}
	newNormalizer, err := CompileNormalizers(spec.Normalizer.Steps())
	if err != nil {
		return // The hf engine runs this tokenizer, and only Text is asked of us.
	}
	n := newNormalizer()
	d.respelled = map[uint32]string{}
	for _, token := range spec.Added {
		if token.Normalized {
			d.respelled[token.ID] = string(n.Apply([]byte(token.Content)))
		}
	}
}

// token returns what the steps are given for id.
func (d *Decoder) token(id uint32) string {
	if spelling, ok := d.respelled[id]; ok {
		return spelling
	}
	return d.vocab.Token(id)
}

func (d *Decoder) compile(components []Component) error {
	steps, needsLists := &d.each, false
	for i, c := range components {
		step, err := compileDecoder(c)
		if err != nil {
			return err
		}
		if step.each != nil {
			*steps = append(*steps, step.each)
		}
		d.lists = append(d.lists, step.asList())
		d.marksWords = d.marksWords || step.marksWords
		switch c.Type {
		case "Fuse", "ByteLevel":
			steps = &d.whole
		case "ByteFallback": // It joins runs of bytes, which shows unless all is joined next.
			needsLists = needsLists || i+1 < len(components) && components[i+1].Type != "Fuse"
		default:
			needsLists = needsLists || step.list != nil
		}
	}
	if !needsLists {
		d.lists = nil
	}
	return nil
}

func run(steps []decodeStep, text string, first bool) string {
	for _, step := range steps {
		text = step(text, first)
	}
	return text
}

// fallbackByte reads a token such as <0x0A>.
func fallbackByte(token string) (b byte, ok bool) {
	if len(token) != len("<0x00>") || token[:3] != "<0x" || token[5] != '>' {
		return 0, false
	}
	n, err := strconv.ParseUint(token[3:5], 16, 8)
	return byte(n), err == nil
}

// Text returns what id stands for in the middle of a text, without what a normalizer adds to an
// added token. Where tokens mark the starts or ends of words, it is the vocabulary's spelling.
func (d *Decoder) Text(id uint32) string {
	if d.marksWords {
		return d.vocab.Token(id)
	}
	if _, ok := d.respelled[id]; ok {
		return run(d.each, d.vocab.Token(id), false)
	}
	return d.texts.Token(id)
}

// Append appends the text of ids, and reports whether each has a token. If not, it returns dst as it was.
func (d *Decoder) Append(dst []byte, ids []uint32) ([]byte, bool) {
	if d.pieces != nil {
		return d.pieces.append(dst, ids)
	}
	if d.lists != nil {
		return d.appendByLists(dst, ids)
	}
	start := len(dst)
	if len(ids) > 0 && len(d.each) > 0 {
		if d.vocab.Token(ids[0]) == "" {
			return dst, false
		}
		dst, ids = append(dst, run(d.each, d.token(ids[0]), true)...), ids[1:]
	}
	for {
		var taken int
		dst, taken = d.appendShort(dst, ids)
		if taken == len(ids) {
			break
		}
		if d.vocab.Token(ids[taken]) == "" {
			return dst[:start], false
		}
		dst = append(dst, d.texts.Token(ids[taken])...)
		ids = ids[taken+1:]
	}
	if len(d.whole) > 0 {
		dst = append(dst[:start], run(d.whole, string(dst[start:]), true)...)
	}
	return dst, true
}

func (d *Decoder) appendByLists(dst []byte, ids []uint32) ([]byte, bool) {
	tokens := make([]string, len(ids))
	for i, id := range ids {
		if d.vocab.Token(id) == "" {
			return dst, false
		}
		tokens[i] = d.token(id)
	}
	for _, step := range d.lists {
		tokens = step(tokens)
	}
	for _, token := range tokens {
		dst = append(dst, token...)
	}
	return dst, true
}

// appendShort takes ids for as long as their texts are short and dst has room, and returns how many it took.
// It writes beyond the end of what it appends.
func (d *Decoder) appendShort(dst []byte, ids []uint32) ([]byte, int) {
	const size = len(shortText{})
	short, room, end := d.short, dst[:cap(dst)], len(dst)
	for i, id := range ids {
		if int(id) >= len(short) || short[id][size-1] == 0 || end+size > len(room) {
			return room[:end], i
		}
		*(*shortText)(room[end:]) = short[id]
		end += int(short[id][size-1])
	}
	return room[:end], len(ids)
}
