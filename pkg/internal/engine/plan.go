package engine

import (
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/regex"
	"tokpipe/pkg/internal/split"
	"tokpipe/pkg/internal/wordcache"
)

// plan is what happens to a text before the model. It does less than the file
// says wherever the ids come out the same.
type plan struct {
	kind            modelKind
	raw, normalized *added.Cutter
	normalizers     []Component
	rewrites
	stages []stage
	// splitter cuts what the stages leave. It may be nil.
	splitter *split.Pattern

	// Rather than spell all text as the vocabulary does, we spell the vocabulary
	// as text: bytes in place of their stand-ins, or a space in place of mark.
	bytes bool
	mark  string
	// onlyReplaces is the mark, if a text without it goes to the model as it is.
	onlyReplaces []byte
	// late is nil if the steps come before the cache.
	late *late
}

func newPlan(spec *Spec, vocab *Vocab) (*plan, error) {
	kind, err := kindOf(&spec.Model)
	if err != nil {
		return nil, err
	}
	p := &plan{kind: kind}
	normalizers, preTokenizers := p.findMark(spec, vocab)
	p.normalizers = normalizers
	if p.rewrites, err = compileRewrites(normalizers); err != nil {
		return nil, err
	}
	dialect := regex.Oniguruma
	if spec.Tiktoken {
		dialect = regex.Tiktoken
	}
	for i, c := range preTokenizers {
		if c.Type == "Metaspace" && c.prependScheme() == "first" && !p.knowsFirst(spec, c.Replacement) {
			return nil, unsupported(lacksFirstPrefix)
		}
		stages, err := compilePreTokenizer(c, dialect, p.mark != "" && i == len(preTokenizers)-1)
		if err != nil {
			return nil, err
		}
		p.stages = append(p.stages, stages...)
	}
	p.fuse(spec, vocab)
	if err := p.findAdded(spec); err != nil {
		return nil, err
	}
	if p.mark != "" && len(normalizers) == 1 && len(preTokenizers) == 0 && p.normalized == nil {
		p.onlyReplaces = []byte(p.mark)
	}
	p.late = p.findLate(preTokenizers)
	return p, nil
}

// findMark sets p.mark if the last thing done to a text is to put a mark for each
// space. It returns the steps to take then, which put a space for each mark.
func (p *plan) findMark(spec *Spec, vocab *Vocab) (normalizers, preTokenizers []Component) {
	normalizers, preTokenizers = spec.Normalizer.Steps(), spec.PreTokenizer.Steps()
	usable := func(mark string) bool {
		id, known := vocab.Find(mark)
		return p.kind.takesSpaces && known && utf8.RuneCountInString(mark) == 1 &&
			!slices.ContainsFunc(spec.Added, func(a added.Token) bool { return a.ID == id && a.New })
	}
	if n := len(preTokenizers) - 1; n >= 0 && preTokenizers[n].Type == "Metaspace" {
		if usable(preTokenizers[n].Replacement) {
			p.mark = preTokenizers[n].Replacement
		}
		return normalizers, preTokenizers
	}
	n := len(normalizers) - 1
	replacesSpaces := n >= 0 && normalizers[n].Type == "Replace" && normalizers[n].Pattern.isLiteral(" ")
	if !replacesSpaces || !usable(normalizers[n].Content) {
		return normalizers, preTokenizers
	}
	// A Split at spaces, as Gemma has, does nothing once every space has become a mark.
	mark := normalizers[n].Content
	idle := func(c Component) bool {
		return c.Type == "Split" && c.Pattern.isLiteral(" ") && joins[c.Behavior] != nil && !c.Invert && mark != " "
	}
	tellsSpaceFromMark := func(a added.Token) bool { return a.Normalized && (a.LStrip || a.RStrip || a.SingleWord) }
	if len(slices.DeleteFunc(slices.Clone(preTokenizers), idle)) > 0 || slices.ContainsFunc(spec.Added, tellsSpaceFromMark) {
		return normalizers, preTokenizers
	}
	p.mark = mark
	normalizers[n] = Component{Type: "Replace", Pattern: Pattern{String: &mark}, Content: " "}
	// A mark that is put in front only to be replaced would cost every text a second copy.
	if n > 0 && normalizers[n-1].Type == "Prepend" && normalizers[n-1].Prepend == mark {
		normalizers[n-1].Prepend = " "
	}
	return normalizers, nil
}

// knowsFirst reports whether we can tell which piece gets a "first" prefix. The
// reference gives it to any piece at offset 0 of the original text. We keep no
// offsets, so that must be the first piece and no other.
func (p *plan) knowsFirst(spec *Spec, mark string) bool {
	steps := spec.Normalizer.Steps()
	if len(steps) == 0 {
		return !slices.ContainsFunc(p.stages, func(s stage) bool { return s.newMover != nil })
	}
	// If a last step replaces the start of a text by a space or the mark, it gets no prefix wherever it lies.
	last := steps[len(steps)-1]
	if last.Type == "Replace" && (last.Content == " " || last.Content == mark) {
		steps = steps[:len(steps)-1]
	}
	return len(p.stages) == 0 &&
		!slices.ContainsFunc(steps, func(c Component) bool { return !keepsStart(c) }) &&
		!slices.ContainsFunc(spec.Added, func(a added.Token) bool { return a.Normalized })
}

// fuse takes the last stages off, and leaves their work to the model and a vector splitter.
func (p *plan) fuse(spec *Spec, vocab *Vocab) {
	last := func(back int) stage {
		if back > len(p.stages) {
			return stage{}
		}
		return p.stages[len(p.stages)-back]
	}
	drop := func(n int) { p.stages = p.stages[:len(p.stages)-n] }
	// Byte fallback would spell a missing stand-in, not the byte that it stands for.
	if p.kind.takesBytes && last(1).toStandIns && (!spec.Model.ByteFallback || hasAllStandIns(vocab)) {
		p.bytes = true
		drop(1)
	}
	switch {
	case last(1).fast == split.GPT2 && last(2).eachDigit:
		p.splitter = split.SmolLM
		drop(2)
	case last(1).fast != nil:
		p.splitter = last(1).fast
		drop(1)
	case slices.Equal([]string{last(3).regex, last(2).regex, last(1).regex}, split.DeepSeekSteps):
		p.splitter = split.DeepSeek
		drop(3)
	}
}

// connectStages returns the stages for one goroutine. They end in last.
func (p *plan) connectStages(last pieceSink) pieceSink {
	for _, s := range slices.Backward(p.stages) {
		last = s.connect(last)
	}
	return last
}

// newSplitter returns the splitter for one goroutine, or nil if the plan has none.
func (p *plan) newSplitter() wordcache.Splitter {
	if p.splitter == nil {
		return nil
	}
	return p.splitter.NewSplitter()
}

func hasAllStandIns(vocab *Vocab) bool {
	return bpe.CheckBytes(func(b byte) bool {
		_, ok := vocab.Find(string(standIns[b]))
		return ok
	}) == nil
}

func (p *plan) findAdded(spec *Spec) error {
	var raw, normalized []added.Spelled
	n, byText := p.newNormalizer(), map[string]string{}
	for i := range spec.Added {
		token := &spec.Added[i]
		if !token.Normalized {
			raw = append(raw, added.Spelled{Text: token.Content, Token: token})
			continue
		}
		text := string(n.Apply([]byte(token.Content)))
		if text == "" {
			return unsupported(lacksEmptyAdded, token.Content)
		}
		if other, taken := byText[text]; taken {
			return unsupported(lacksAlikeAdded, other, token.Content)
		}
		byText[text] = token.Content
		normalized = append(normalized, added.Spelled{Text: text, Token: token})
	}
	p.raw, p.normalized = added.NewCutter(raw, !spec.Tiktoken), added.NewCutter(normalized, true)
	return nil
}

// textLength is the length of asText, for a token that pieces can spell.
func (p *plan) textLength(token string) int {
	switch {
	case p.bytes:
		return utf8.RuneCountInString(token)
	case p.mark == "":
		return len(token)
	}
	return len(token) - strings.Count(token, p.mark)*(len(p.mark)-len(" "))
}

// asText returns a token as pieces will spell it, or "" if none can.
func (p *plan) asText(token string) string {
	switch {
	case p.bytes:
		raw, _ := AppendStoodFor(make([]byte, 0, 64), token)
		return string(raw)
	case p.mark == "" || p.mark == " ":
		return token
	case strings.Contains(token, " "):
		return ""
	}
	return strings.ReplaceAll(token, p.mark, " ")
}
