package engine

import (
	"slices"
	"strings"
	"sync"

	"tokpipe/pkg/internal/norm"
	"tokpipe/pkg/internal/regex"
)

// A decodeStep changes a token or the whole text. first says that it starts the text.
type decodeStep func(text string, first bool) string

// A listStep changes all tokens of a text at once, and may reuse the list.
type listStep func(tokens []string) []string

// decoding is a compiled decoder.
type decoding struct {
	// each is what it does to a token that does not end the text. It is nil if that is nothing.
	each decodeStep
	// list is nil if the decoder only applies each to every token.
	list       listStep
	marksWords bool
}

func (d decoding) asList() listStep {
	if d.list != nil {
		return d.list
	}
	return d.each.toAll
}

func (step decodeStep) toAll(tokens []string) []string {
	for i, token := range tokens {
		tokens[i] = step(token, i == 0)
	}
	return tokens
}

// compileDecoder is the table of decoders.
func compileDecoder(c Component) (decoding, error) {
	switch c.Type {
	case "Fuse":
		return decoding{list: fuse}, nil
	case "ByteLevel":
		each := decodeStep(decodeStandIns)
		return decoding{each: each, list: func(tokens []string) []string { return fuse(each.toAll(tokens)) }}, nil
	case "ByteFallback":
		return decoding{each: decodeFallback, list: joinFallbacks}, nil
	case "Replace":
		each, err := replaceDecoder(c)
		return decoding{each: each}, err
	case "Metaspace":
		return decoding{each: metaspaceDecoder(c)}, nil
	case "Strip":
		return decoding{each: stripDecoder(c)}, nil
	case "WordPiece":
		return decoding{each: wordPieceDecoder(c), marksWords: true}, nil
	case "BPEDecoder":
		return suffixDecoder(c.Suffix), nil
	case "CTC":
		return ctcDecoder(c), nil
	}
	return decoding{}, unsupported(lacksType, "decoder", c.Type)
}

func fuse(tokens []string) []string { return []string{strings.Join(tokens, "")} }

func decodeStandIns(token string, _ bool) string {
	if raw, ok := AppendStoodFor(make([]byte, 0, 64), token); ok {
		return string(raw)
	}
	return token
}

func decodeFallback(token string, _ bool) string {
	if b, ok := fallbackByte(token); ok {
		return string([]byte{b})
	}
	return token
}

// joinFallbacks makes one token of each run of bytes.
func joinFallbacks(tokens []string) []string {
	var raw []byte
	joined := tokens[:0]
	flush := func() {
		if len(raw) > 0 {
			joined = append(joined, string(raw))
			raw = raw[:0]
		}
	}
	for _, token := range tokens {
		if b, ok := fallbackByte(token); ok {
			raw = append(raw, b)
			continue
		}
		flush()
		joined = append(joined, token)
	}
	flush()
	return joined
}

func replaceDecoder(c Component) (decodeStep, error) {
	if literal := c.Pattern.String; literal != nil && *literal != "" {
		return func(text string, _ bool) string { return strings.ReplaceAll(text, *literal, c.Content) }, nil
	}
	newFinder, err := c.Pattern.compile(regex.Oniguruma)
	if err != nil {
		return nil, err
	}
	replacers := &sync.Pool{New: func() any { return replacer(newFinder(), c.Content) }}
	return func(text string, _ bool) string {
		if text == "" { // The reference finds no match here, not even an empty one.
			return text
		}
		replace, _ := replacers.Get().(norm.Step)
		defer replacers.Put(replace)
		if out, changed := replace(nil, []byte(strings.ToValidUTF8(text, "\uFFFD"))); changed {
			return string(out)
		}
		return text
	}, nil
}

func metaspaceDecoder(c Component) decodeStep {
	return func(token string, first bool) string {
		if first && c.prependScheme() != "never" {
			return strings.ReplaceAll(token, c.Replacement, "")
		}
		return strings.ReplaceAll(token, c.Replacement, " ")
	}
}

func stripDecoder(c Component) decodeStep {
	return func(text string, _ bool) string {
		for range min(c.Start, len(text)) {
			text = strings.TrimPrefix(text, c.Content)
		}
		for range min(c.Stop, len(text)) {
			text = strings.TrimSuffix(text, c.Content)
		}
		return text
	}
}

func wordPieceDecoder(c Component) decodeStep {
	return func(token string, first bool) string {
		if !first {
			var goesOn bool
			if token, goesOn = strings.CutPrefix(token, c.Prefix); !goesOn {
				token = " " + token
			}
		}
		if c.Cleanup {
			return cleanUp(token)
		}
		return token
	}
}

// cleanUp takes out the spaces before English punctuation and contractions. The order counts.
func cleanUp(token string) string {
	for _, pair := range [...][2]string{
		{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"},
		{" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
	} {
		token = strings.ReplaceAll(token, pair[0], pair[1])
	}
	return token
}

// suffixDecoder puts a space for each suffix, but nothing for one in the last token.
func suffixDecoder(suffix string) decoding {
	each := decodeStep(func(token string, _ bool) string { return strings.ReplaceAll(token, suffix, " ") })
	return decoding{each: each, marksWords: true, list: func(tokens []string) []string {
		if last := len(tokens) - 1; last >= 0 {
			each.toAll(tokens[:last])
			tokens[last] = strings.ReplaceAll(tokens[last], suffix, "")
		}
		return tokens
	}}
}

// ctcDecoder drops repeats, and then the padding that kept true repeats apart.
func ctcDecoder(c Component) decoding {
	each := decodeStep(func(token string, _ bool) string {
		token = strings.ReplaceAll(token, c.PadToken, "")
		if c.Cleanup {
			return strings.ReplaceAll(cleanUp(token), c.WordDelimiter, " ")
		}
		return token
	})
	return decoding{each: each, marksWords: true, list: func(tokens []string) []string {
		return slices.DeleteFunc(each.toAll(slices.Compact(tokens)), func(token string) bool { return token == "" })
	}}
}
