package vocabfiles

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/plaintext"
	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/split"
	"tokpipe/pkg/internal/tokconfig"
)

const (
	endOfText = "<|endoftext|>"
	nfc       = `{"type":"NFC"}`
)

// FromMerges makes the tokenizer of a vocab.json and its merges.txt.
func FromMerges(vocab, merges []byte, s *Settings) (*bpejson.Document, error) {
	d := &bpejson.Document{Model: engine.ModelSpec{Type: "BPE"}, Decoder: bpejson.ByteLevelDecoder}
	usual, err := s.setSteps(d)
	if err != nil {
		return nil, err
	}
	if err := tokconfig.CheckText(vocab); err != nil {
		return nil, err
	}
	var ids map[string]uint32
	if jsonx.Unmarshal(vocab, &ids) != nil || len(ids) == 0 {
		return nil, engine.SyntaxError(vocab, errors.New("it must be an object that gives each token a whole number"))
	}
	if d.Tokens, err = byID(ids); err != nil {
		return nil, err
	}
	if id, ok := ids[""]; ok {
		d.EmptyID = new(int(id))
	}
	if d.Merges, err = readMerges(merges, ids); err != nil {
		return nil, fmt.Errorf("merges.txt: %w", err)
	}
	if d.Added, err = s.addedTokens(ids, usual); err != nil {
		return nil, err
	}
	if usual["cls_token"] != "" {
		d.PostProcessor = s.wrapper("RobertaProcessing", "cls_token", "sep_token", ids, usual)
	} else if d.Model.Suffix != "" {
		d.PostProcessor = s.wrapper("RobertaProcessing", "bos_token", "eos_token", ids, usual)
	}
	return d, nil
}

// setSteps is the table of classes. It returns the special tokens that the class has unless it is told of others.
func (s *Settings) setSteps(d *bpejson.Document) (usual map[string]string, err error) {
	addsSpace := s.switchOr("add_prefix_space", false)
	d.PreTokenizer = bpejson.ByteLevel(addsSpace, true)
	switch {
	case s.isOneOf("gpt2 gptneo gptj gptbigcode opt codegen phi starcoder2"):
		return map[string]string{"bos_token": endOfText, "eos_token": endOfText, "unk_token": endOfText}, nil
	case s.isOneOf("roberta bart longformer led mvp ibert data2vectext"):
		return map[string]string{"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "sep_token": "</s>",
			"pad_token": "<pad>", "cls_token": "<s>", "mask_token": "<mask>"}, nil
	case s.isOneOf("qwen2 qwen2moe qwen2vl qwen25vl qwen3 qwen3moe"):
		d.Normalizer = nfc
		words := bpejson.Isolate(split.ByName("qwen").Regex)
		d.PreTokenizer = bpejson.Sequence("pretokenizers", words, bpejson.ByteLevel(addsSpace, false))
		return map[string]string{"eos_token": endOfText, "unk_token": endOfText, "pad_token": endOfText}, nil
	case s.isOneOf("clip clipseg cliptextmodel owlvit owlv2 groupvit xclip"):
		usual = map[string]string{"bos_token": "<|startoftext|>", "eos_token": endOfText, "unk_token": endOfText, "pad_token": endOfText}
		d.Model.Suffix = "</w>"
		d.Model.UnknownToken = new(s.token("unk_token", usual))
		d.Normalizer = bpejson.Sequence("normalizers", nfc, bpejson.Replace("Regex", `\s+`, " "), `{"type":"Lowercase"}`)
		words := bpejson.KeepMatches(engine.CLIPSplit)
		d.PreTokenizer = bpejson.Sequence("pretokenizers", words, bpejson.ByteLevel(false, true))
		d.Decoder = bpejson.Sequence("decoders", d.Decoder, bpejson.Replace("String", d.Model.Suffix, " "))
		return usual, nil
	}
	return nil, s.unknownClass("GPT2Tokenizer, RobertaTokenizer, Qwen2Tokenizer and CLIPTokenizer")
}

func (s *Settings) unknownClass(known string) error {
	if s.Class == "" {
		return fmt.Errorf(`it does not say how to split text, and no %s beside it names a "tokenizer_class"; the known ones are %s`, tokconfig.File, known)
	}
	return fmt.Errorf("its ids depend on the code of %.80q, and only %s are known; save it as a tokenizer.json with transformers", s.Class, known)
}

// wrapper is the post-processor that puts two tokens around a text. We never apply it, but an export should.
func (s *Settings) wrapper(kind, firstRole, lastRole string, ids map[string]uint32, usual map[string]string) string {
	first := s.token(firstRole, usual)
	last := s.token(lastRole, usual)
	if first == "" || last == "" {
		return ""
	}
	offsets := ""
	if kind == "RobertaProcessing" {
		offsets = fmt.Sprintf(`,"trim_offsets":%t,"add_prefix_space":%t`, firstRole == "cls_token", s.switchOr("add_prefix_space", false))
	}
	return fmt.Sprintf(`{"type":%q,"sep":[%s,%d],"cls":[%s,%d]%s}`, kind, bpejson.Quote(last), ids[last], bpejson.Quote(first), ids[first], offsets)
}

func byID(ids map[string]uint32) ([]string, error) {
	tokens, err := engine.EmptyTokens(maps.All(ids))
	if err != nil {
		return nil, err
	}
	isTaken := make([]bool, len(tokens))
	for token, id := range ids {
		if isTaken[id] {
			return nil, errors.New("of its tokens, two have one id")
		}
		isTaken[id] = true
		tokens[id] = token
	}
	return tokens, nil
}

func readMerges(data []byte, ids map[string]uint32) (merges [][2]string, err error) {
	if err := tokconfig.CheckText(data); err != nil {
		return nil, err
	}
	number := 0
	for line := range strings.Lines(plaintext.UnixLines(string(data))) {
		number++
		pair := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n", r) })
		if len(pair) == 0 || strings.HasPrefix(line, "#version") {
			continue
		}
		if len(pair) != 2 {
			return nil, fmt.Errorf("line %d is not two tokens with a space between them", number)
		}
		for _, token := range []string{pair[0], pair[1], pair[0] + pair[1]} {
			if _, known := ids[token]; !known {
				return nil, fmt.Errorf("line %d needs the token %.80q, which the vocabulary lacks", number, token)
			}
		}
		merges = append(merges, [2]string(pair))
	}
	return merges, nil
}
