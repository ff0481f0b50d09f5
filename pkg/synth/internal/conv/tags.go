package conv

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"tokpipe/internal/jsonx"
)

// Tags returns every special token. The order fixes ids, so new ones go last.
func Tags() []string { return tagsOf(1<<kinds - 1) }

func tagsOf(used uint16) []string {
	tags := []string{"<bos>", "<eos>"}
	for kind := System; kind < end; kind++ {
		if used&(1<<kind) == 0 {
			continue
		}
		m := marks[kind]
		for _, tag := range []string{"<" + m.turn + ">", "</" + m.turn + ">", m.open, m.close} {
			if tag != "" && !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

// reserved is what outside text may not spell: our tags, and the ends of a
// document that tokenize knows.
var reserved = append(Tags(), "<|endoftext|>", "<|end_of_text|>", "<|eos|>", "</s>", "<｜end▁of▁sentence｜>")

// Spelled returns the first tag or delimiter that text spells, or "".
func Spelled(text []byte) string {
	for {
		i := bytes.IndexByte(text, '<')
		if i < 0 {
			return ""
		}
		text = text[i:]
		for _, tag := range reserved {
			if len(text) >= len(tag) && string(text[:len(tag)]) == tag {
				return tag
			}
		}
		text = text[1:]
	}
}

// CheckText refuses outside text that would pass for a control token.
func CheckText(what string, text []byte) error {
	if tag := Spelled(text); tag != "" {
		return fmt.Errorf("%s spells %s, which would pass for a control token: write it without the angle brackets", what, tag)
	}
	return nil
}

// specialLists holds "_special" as JSON for each set of kinds, made when first needed.
var specialLists [1 << (end - System)]struct {
	once sync.Once
	json []byte
}

func specialList(used uint16) []byte {
	list := &specialLists[int(used>>System)%len(specialLists)]
	list.once.Do(func() { list.json, _ = jsonx.Marshal(tagsOf(used)) }) // strings cannot fail
	return list.json
}
