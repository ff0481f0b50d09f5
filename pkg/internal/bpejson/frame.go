package bpejson

import (
	"fmt"
	"strings"

	"tokpipe/pkg/internal/added"
)

// Frame is the post-processor that puts a BOS before each text and an EOS after it. One without Content is left out.
func Frame(bos, eos added.Token) string {
	if bos.Content == "" && eos.Content == "" {
		return ""
	}
	framed := func(text string, typeID int) string {
		var parts []string
		for i, name := range []string{bos.Content, text, eos.Content} {
			kind := "SpecialToken"
			if i == 1 {
				kind = "Sequence"
			}
			if name != "" {
				parts = append(parts, fmt.Sprintf(`{%q:{"id":%s,"type_id":%d}}`, kind, Quote(name), typeID))
			}
		}
		return strings.Join(parts, ",")
	}
	specials := map[string]any{}
	for _, token := range []added.Token{bos, eos} {
		if token.Content != "" {
			specials[token.Content] = map[string]any{"id": token.Content, "ids": []uint32{token.ID}, "tokens": []string{token.Content}}
		}
	}
	return fmt.Sprintf(`{"type":"TemplateProcessing","single":[%[1]s],"pair":[%[1]s,%s],"special_tokens":%s}`,
		framed("A", 0), framed("B", 1), asJSON(specials))
}
