package vocabfiles

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tokpipe/internal/plaintext"
	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/tokconfig"
)

const bertNormalizer = `{"type":"BertNormalizer","clean_text":true,"handle_chinese_chars":%t,"strip_accents":%s,"lowercase":%t}`

// FromList makes the tokenizer of a vocab.txt, in which a token's line is its id.
func FromList(vocab []byte, s *Settings) (*bpejson.Document, error) {
	if err := tokconfig.CheckText(vocab); err != nil {
		return nil, err
	}
	d := &bpejson.Document{PreTokenizer: `{"type":"BertPreTokenizer"}`, Decoder: `{"type":"WordPiece","prefix":"##","cleanup":true}`}
	ids := map[string]uint32{}
	for line := range strings.Lines(plaintext.UnixLines(string(vocab))) {
		token := strings.TrimRight(line, " \t\n")
		// Of two lines that are alike the later counts, as in the reference.
		if earlier, repeated := ids[token]; repeated {
			d.Tokens[earlier] = ""
		}
		if token != "" {
			ids[token] = uint32(len(d.Tokens))
		}
		d.Tokens = append(d.Tokens, token)
	}
	usual, err := s.bertSpecials()
	if err != nil {
		return nil, err
	}
	unknown := s.token("unk_token", usual)
	if _, ok := ids[unknown]; !ok {
		return nil, fmt.Errorf("no line is the unknown token %q; is it one token a line, and is \"unk_token\" right in %s?", unknown, tokconfig.File)
	}
	d.Model = engine.ModelSpec{Type: "WordPiece", UnknownToken: &unknown, Prefix: "##"}
	if d.Normalizer, err = s.bertNormalizer(d.Tokens); err != nil {
		return nil, err
	}
	distinct := len(ids)
	d.Added, err = s.addedTokens(ids, usual)
	// Added tokens are numbered from the count of tokens, which would then be the id of a line.
	if len(ids) > distinct && slices.ContainsFunc(d.Tokens[distinct:], func(token string) bool { return token != "" }) {
		return nil, errors.New("some lines are blank or repeated, so the tokens that are added to it would take the ids of others")
	}
	if err != nil {
		return nil, err
	}
	d.PostProcessor = s.wrapper("BertProcessing", "cls_token", "sep_token", ids, usual)
	return d, nil
}

func (s *Settings) bertSpecials() (map[string]string, error) {
	const likeBERT = "bert distilbert electra mobilebert squeezebert convbert layoutlm lxmert ernie megatronbert nomicbert " +
		"dpr dprquestionencoder dprcontextencoder"
	_, saysCase := s.Switches["do_lower_case"]
	switch {
	case s.isOneOf(likeBERT) || s.Class == "" && saysCase:
		return map[string]string{"unk_token": "[UNK]", "sep_token": "[SEP]", "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]"}, nil
	case s.Class == "":
		return nil, errNoCase()
	}
	return nil, s.unknownClass("BertTokenizer and its like")
}

func errNoCase() error {
	return fmt.Errorf(`it does not say whether text is put in lower case; write {"do_lower_case": true} or false into a %s beside it`, tokconfig.File)
}

func (s *Settings) bertNormalizer(tokens []string) (string, error) {
	// transformers lowers the case unless it is told not to, which ruins a vocabulary that has capitals.
	if _, saysCase := s.Switches["do_lower_case"]; !saysCase && slices.Contains(tokens, "A") {
		return "", errNoCase()
	}
	stripsAccents := "null"
	if value, ok := s.Switches["strip_accents"]; ok {
		stripsAccents = strconv.FormatBool(value)
	}
	return fmt.Sprintf(bertNormalizer, s.switchOr("tokenize_chinese_chars", true), stripsAccents, s.switchOr("do_lower_case", true)), nil
}
