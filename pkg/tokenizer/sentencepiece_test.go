package tokenizer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"tokpipe/pkg/internal/spm"
)

// modelFile is a SentencePiece model for a test to write.
type modelFile struct {
	pieces []spm.Piece
	// trainer and normalizer have the settings that are numbers or switches, by field.
	trainer, normalizer map[protowire.Number]uint64
}

const (
	modelType, spaceAsSuffix, byteFallback = 3, 24, 35
	dummyPrefix, removeExtra               = 3, 4
	unigramType, bpeType, wordType         = 1, 2, 3
)

// newModel has <unk>, <s> and </s>, and then the pieces with falling scores.
func newModel(kind uint64, texts ...string) *modelFile {
	m := &modelFile{
		pieces:     []spm.Piece{{Text: "<unk>", Kind: spm.Unknown}, {Text: "<s>", Kind: spm.Control}, {Text: "</s>", Kind: spm.Control}},
		trainer:    map[protowire.Number]uint64{modelType: kind},
		normalizer: map[protowire.Number]uint64{},
	}
	for i, text := range texts {
		m.pieces = append(m.pieces, spm.Piece{Text: text, Score: float32(-1 - i), Kind: spm.Normal})
	}
	return m
}

// usualModel has the ids 3 to 9.
func usualModel(kind uint64) *modelFile {
	return newModel(kind, "bc", "ab", "▁a", "▁", "a", "b", "c")
}

func (m *modelFile) with(change func(*modelFile)) *modelFile {
	change(m)
	return m
}

func addBytes(m *modelFile) {
	m.trainer[byteFallback] = 1
	for b := range 256 {
		m.pieces = append(m.pieces, spm.Piece{Text: fmt.Sprintf("<0x%02X>", b), Kind: spm.Byte})
	}
}

func (m *modelFile) bytes() (file []byte) {
	nested := func(dst []byte, number protowire.Number, data []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(dst, number, protowire.BytesType), data)
	}
	numbers := func(dst []byte, settings map[protowire.Number]uint64) []byte {
		for number, value := range settings {
			dst = protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.VarintType), value)
		}
		return dst
	}
	for _, p := range m.pieces {
		piece := protowire.AppendTag(nested(nil, 1, []byte(p.Text)), 2, protowire.Fixed32Type)
		piece = protowire.AppendFixed32(piece, math.Float32bits(p.Score))
		file = nested(file, 1, numbers(piece, map[protowire.Number]uint64{3: uint64(p.Kind)}))
	}
	return nested(nested(file, 2, numbers(nil, m.trainer)), 3, numbers(nil, m.normalizer))
}

func parseBytes(t *testing.T, file []byte) *Tokenizer {
	t.Helper()
	return mustParse(t, string(file), Options{})
}

// wantEncoded takes the spellings of special tokens as their ids.
func wantEncoded(t *testing.T, tok *Tokenizer, text, want string) []uint32 {
	t.Helper()
	ids, err := tok.EncodeSpecial(nil, text, Specials{All: true})
	if err != nil || spell(ids) != want {
		t.Errorf("%s: %q gives %v, %v; want %s", tok.Name(), text, ids, err, want)
	}
	return ids
}

// wantExported checks the tokenizer and its export.
func wantExported(t *testing.T, tok *Tokenizer, text, want string) {
	t.Helper()
	wantEncoded(t, tok, text, want)
	exported, err := tok.JSON()
	if err != nil {
		t.Fatal(err)
	}
	wantEncoded(t, parseBytes(t, exported), text, want)
}

func TestSentencePieceRules(t *testing.T) {
	for _, c := range []struct {
		model              *modelFile
		text, ids, decoded string
	}{
		{usualModel(bpeType), "  abc  ab ", "5 3 6 4", "abc ab"},
		{usualModel(unigramType), "  abc  ab ", "5 3 6 4", "abc ab"},
		{usualModel(bpeType), "aéé</s>a", "5 0 2 5", "a<unk></s>a"},
		{usualModel(bpeType).with(addBytes), "aé", "5 205 179", "aé"},
		{usualModel(unigramType).with(addBytes), "aé", "5 205 179", "aé"},
		{usualModel(bpeType).with(func(m *modelFile) { m.normalizer[removeExtra] = 0 }), " a ", "6 5 6", " a "},
		{usualModel(bpeType).with(func(m *modelFile) { m.normalizer[dummyPrefix] = 0 }), "a a", "7 5", "a a"},
		{usualModel(bpeType).with(func(m *modelFile) { m.trainer[spaceAsSuffix] = 1 }), "a", "7 6", "a "},
		{usualModel(bpeType).with(func(m *modelFile) { m.pieces[4].Kind = spm.UserDefined }), "abc", "6 4 9", "abc"},
		{usualModel(bpeType).with(func(m *modelFile) { m.pieces[3].Kind = spm.Unused }), "abc", "5 8 9", "abc"},
		{usualModel(bpeType).with(func(m *modelFile) { m.pieces[9].Kind = spm.Unused }), "bcacé", "6 3 7 0", "bca<unk>"},
	} {
		tok := parseBytes(t, c.model.bytes())
		if text, err := tok.Decode(nil, wantEncoded(t, tok, c.text, c.ids)); err != nil || string(text) != c.decoded {
			t.Errorf("%s decode to %q, %v; want %q", c.ids, text, err, c.decoded)
		}
	}
}

// mergeByScores is the library's rule: join the neighbours that spell the best piece, the leftmost of equals.
func mergeByScores(pieces []spm.Piece, text string) (ids []uint32) {
	idOf := func(text string) int {
		return slices.IndexFunc(pieces, func(p spm.Piece) bool { return p.Text == text })
	}
	symbols := strings.Split(text, "")
	for {
		at, best := -1, float32(math.Inf(-1))
		for i := 1; i < len(symbols); i++ {
			if id := idOf(symbols[i-1] + symbols[i]); id >= 0 && pieces[id].Score > best {
				at, best = i, pieces[id].Score
			}
		}
		if at < 0 {
			break
		}
		symbols = slices.Replace(symbols, at-1, at+1, symbols[at-1]+symbols[at])
	}
	for _, symbol := range symbols {
		id := uint32(max(idOf(symbol), 0))
		if id != 0 || len(ids) == 0 || ids[len(ids)-1] != 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestScoredMergesFollowThePlainRule(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	word := func(size int) (text string) {
		for range size {
			text += []string{"a", "a", "b", "é", "▁", "x"}[rng.IntN(6)]
		}
		return text
	}
	for range 40 {
		texts := []string{"a", "b", "é", "▁"}
		for range 40 {
			texts = append(texts, word(2+rng.IntN(3)))
		}
		slices.Sort(texts)
		m := newModel(bpeType, slices.Compact(texts)...)
		m.normalizer[dummyPrefix] = 0
		m.normalizer[removeExtra] = 0
		for i := range m.pieces {
			m.pieces[i].Score = -float32(rng.IntN(100)) // Some share a score.
		}
		tok := parseBytes(t, m.bytes())
		for range 50 {
			text := word(1 + rng.IntN(14))
			wantEncoded(t, tok, text, spell(mergeByScores(m.pieces, text)))
		}
	}
}

func TestDamagedModels(t *testing.T) {
	for want, change := range map[string]func(*modelFile){
		"words or characters": func(m *modelFile) { m.trainer[modelType] = wordType },
		"piece 4 repeats":     func(m *modelFile) { m.pieces[4].Text = "bc" },
		"piece 4 is empty":    func(m *modelFile) { m.pieces[4].Text = "" },
		"the score NaN":       func(m *modelFile) { m.pieces[4].Score = float32(math.NaN()) },
		"0 unknown pieces":    func(m *modelFile) { m.pieces[0].Kind = spm.Normal },
		"0 byte pieces":       func(m *modelFile) { m.trainer[byteFallback] = 1 },
	} {
		if _, err := Parse(usualModel(bpeType).with(change).bytes(), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	whole := usualModel(bpeType).bytes()
	for n := range len(whole) {
		if _, err := Parse(whole[:n], Options{}); err == nil {
			t.Errorf("the first %d bytes load", n)
		}
	}
}

func TestExportsOfModels(t *testing.T) {
	for _, kind := range []uint64{bpeType, unigramType} {
		wantExported(t, parseBytes(t, usualModel(kind).with(addBytes).bytes()), "  abc  abé ", "5 3 6 4 205 179")
	}
	for want, change := range map[string]func(*modelFile){
		"a space after each text": func(m *modelFile) { m.trainer[spaceAsSuffix] = 1 },
		`"bc" is unused`:          func(m *modelFile) { m.pieces[3].Kind = spm.Unused },
		`"c" is unused`:           func(m *modelFile) { m.pieces[9].Kind = spm.Unused },
		"no merge can make it":    func(m *modelFile) { m.pieces[3].Text = "bx" },
	} {
		if _, err := parseBytes(t, usualModel(bpeType).with(change).bytes()).JSON(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestOnlyAFolderAddsTokensToAModel(t *testing.T) {
	dir := newWorld(t, nil).dir
	model := writeFile(t, filepath.Join(dir, "tokenizer.model"), string(usualModel(bpeType).bytes()))
	config := filepath.Join(dir, "tokenizer_config.json")
	writeFile(t, config, `{"added_tokens_decoder": {"10": {"content": "<fill>", "special": true}}, "pad_token": "<fill>"}`)
	whole, alone := wantLoad(t, dir, 11), wantLoad(t, model, 10)
	wantExported(t, whole, "a<fill>", "5 10")
	if pad, _ := whole.PadID(); pad != 10 || whole.SHA256() == alone.SHA256() {
		t.Errorf("the pad token is %d, and the checksums are %s and %s", pad, whole.SHA256(), alone.SHA256())
	}
	writeFile(t, config, `{"added_tokens_decoder": {"4": {"content": "<fill>"}}}`)
	wantRefusal(t, dir, `give "<fill>" the id 4`)
	writeFile(t, config, `{"tokenizer_class": "XLMRobertaTokenizer"}`)
	wantRefusal(t, dir, "other ids than the model file")
}

func TestALargeModelIsRestoredFromItsTables(t *testing.T) {
	dir := newWorld(t, nil).dir
	for _, kind := range []uint64{bpeType, unigramType} {
		m := usualModel(kind)
		for i := range worthKeeping / 100 {
			m.pieces = append(m.pieces, spm.Piece{Text: fmt.Sprintf("%0100d", i), Score: float32(-100 - i), Kind: spm.Normal})
		}
		model := writeFile(t, filepath.Join(dir, "large.model"), string(m.bytes()))
		for range 2 {
			tok := wantLoad(t, model, len(m.pieces))
			if text, err := tok.Decode(nil, wantEncoded(t, tok, " abc  ab", "5 3 6 4")); err != nil || string(text) != "abc ab" {
				t.Errorf("decoded %q, %v", text, err)
			}
		}
	}
	if kept, _ := filepath.Glob(filepath.Join(dir, "TOKPIPE_CACHE", "compiled", "*")); len(kept) != 2 {
		t.Errorf("the kept tables are %v", kept)
	}
}

func FuzzSentencePiece(f *testing.F) {
	for _, kind := range []uint64{bpeType, unigramType} {
		f.Add(usualModel(kind).bytes(), probe)
		f.Add(usualModel(kind).with(func(m *modelFile) {
			m.pieces[3].Kind = spm.Unused
			m.pieces[4].Kind = spm.UserDefined
			m.trainer[spaceAsSuffix] = 1
			m.normalizer[removeExtra] = 0
		}).bytes(), " abc  ab▁")
	}
	f.Add(usualModel(bpeType).with(addBytes).bytes(), probe)
	f.Fuzz(func(t *testing.T, file []byte, text string) { exercise(t, file, "", text) })
}
