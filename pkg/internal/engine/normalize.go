package engine

import (
	"bytes"

	"tokpipe/pkg/internal/charsmap"
	"tokpipe/pkg/internal/norm"
	"tokpipe/pkg/internal/regex"
	"tokpipe/pkg/internal/ucd"
)

// A rewrite is a compiled normalizer.
type rewrite struct {
	// newStep returns the step for one goroutine.
	newStep func() norm.Step
	// newMover returns what follows the bounds of a loss mask through the step.
	newMover func() mover
}

// compileNormalizer is the table of normalizers.
func compileNormalizer(c Component) (rewrite, error) {
	if c.Type == "Prepend" && c.Prepend == "" || c.Type == "Replace" && c.Pattern.mayBeEmpty() {
		return rewrite{}, unsupported(lacksEmptyStep, c.Type)
	}
	switch c.Type {
	case "NFC":
		return aligned(norm.NFC, norm.AlignNFC), nil
	case "NFD":
		return aligned(norm.NFD, norm.AlignNFD), nil
	case "NFKC":
		return aligned(norm.NFKC, norm.AlignNFKC), nil
	case "NFKD":
		return aligned(norm.NFKD, norm.AlignNFKD), nil
	case "Lowercase":
		return byChar(norm.Lowercase), nil
	case "Precompiled":
		rules, err := charsmap.Parse(c.Charsmap)
		return aligned(rules.ByClusters, rules.AlignByClusters), err
	case "BertNormalizer":
		return bertNormalizer(c), nil
	case "StripAccents":
		return byChar(norm.Clean(ucd.Accent, nil)), nil
	case "Nmt":
		return byChar(norm.Clean(ucd.NmtControl, ucd.NmtBlank)), nil
	case "ByteLevel":
		return byChar(func(dst, src []byte) ([]byte, bool) { return AppendStandIns(dst, src), true }), nil
	case sentencePiece:
		if c.Rules != nil {
			return sentencePieceRewrite(*c.Rules)
		}
	case "Prepend":
		return rewrite{shared(prepender(c.Prepend)), shared[mover](movePastPrefix)}, nil
	case "Strip":
		return rewrite{shared(stripper(c.StripLeft, c.StripRight)), shared(stripMover(c.StripLeft))}, nil
	case "Replace":
		newFinder, err := c.Pattern.compile(regex.Oniguruma)
		return rewrite{
			newStep:  func() norm.Step { return replacer(newFinder(), c.Content) },
			newMover: func() mover { return replaceMover(newFinder(), c.Content) },
		}, err
	}
	return rewrite{}, unsupported(lacksType, "normalizer", c.Type)
}

// keepsStart reports whether what c makes of a text always starts at offset 0 of that text.
func keepsStart(c Component) bool {
	switch c.Type {
	case "NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Precompiled":
		return true
	case "Strip":
		return !c.StripLeft
	}
	return false
}

func aligned(step norm.Step, align norm.Aligner) rewrite {
	return rewrite{shared(step), shared[mover](func(src, _ []byte, places []int) { align(src, places) })}
}

// byChar is for a step that rewrites each character by itself.
func byChar(step norm.Step) rewrite { return rewrite{shared(step), shared(charMover(step))} }

func prepender(prefix string) norm.Step {
	return func(dst, src []byte) ([]byte, bool) { return append(append(dst, prefix...), src...), true }
}

func stripper(left, right bool) norm.Step {
	return func(dst, src []byte) ([]byte, bool) {
		if left {
			src = bytes.TrimLeftFunc(src, ucd.Space.Has)
		}
		if right {
			src = bytes.TrimRightFunc(src, ucd.Space.Has)
		}
		return append(dst, src...), true
	}
}

func replacer(find finder, content string) norm.Step {
	var matches []int
	return func(dst, src []byte) ([]byte, bool) {
		if matches = find(matches[:0], src); len(matches) == 0 {
			return dst, false
		}
		done := 0
		for i := 0; i < len(matches); i += 2 {
			dst, done = append(append(dst, src[done:matches[i]]...), content...), matches[i+1]
		}
		return append(dst, src[done:]...), true
	}
}

// longText is the size from which a text's copies are worth sizing at once, and letting go.
const longText = 2 << 20

// Normalizer runs steps in turn, on one goroutine.
type Normalizer struct {
	steps       []norm.Step
	spare, used []byte
}

// CompileNormalizers returns a function that makes a Normalizer of steps.
func CompileNormalizers(steps []Component) (newNormalizer func() *Normalizer, err error) {
	compiled, err := compileRewrites(steps)
	return compiled.newNormalizer, err
}

// rewrites are the steps of a normalizer.
type rewrites []rewrite

func compileRewrites(steps []Component) (rewrites, error) {
	compiled := make(rewrites, len(steps))
	for i, c := range steps {
		var err error
		if compiled[i], err = compileNormalizer(c); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func (steps rewrites) newNormalizer() *Normalizer {
	n := new(Normalizer)
	for _, step := range steps {
		n.steps = append(n.steps, step.newStep())
	}
	return n
}

// newMover follows places through all steps, which must each have a mover.
func (steps rewrites) newMover() mover {
	n := steps.newNormalizer()
	movers := make([]mover, len(steps))
	for i, step := range steps {
		movers[i] = step.newMover()
	}
	return func(src, _ []byte, places []int) {
		n.apply(src, func(step int, src, out []byte) { movers[step](src, out, places) })
	}
}

// appendChanged is the whole Normalizer as one norm.Step.
func (n *Normalizer) appendChanged(dst, src []byte) (_ []byte, changed bool) {
	out := n.apply(src, func(int, []byte, []byte) { changed = true })
	if !changed {
		return dst, false
	}
	return append(dst, out...), true
}

// Apply returns the normalized text, which is valid until the next call.
func (n *Normalizer) Apply(text []byte) []byte { return n.apply(text, nil) }

// apply tells onChange, which may be nil, of each step that changes the text.
func (n *Normalizer) apply(text []byte, onChange func(step int, src, out []byte)) []byte {
	for i, step := range n.steps {
		if len(text) == 0 {
			break
		}
		// A buffer that grew by steps would leave copies behind. What a step does not touch takes no memory.
		if len(text) > longText && cap(n.spare) < len(text) {
			n.spare = make([]byte, 0, len(text)+len(text)/8)
		}
		if out, changed := step(n.spare[:0], text); changed {
			if onChange != nil {
				onChange(i, text, out)
			}
			text, n.used, n.spare = out, out, n.used
		}
	}
	return text
}
