// Package split cuts text into pieces, the words inside which BPE merges, for
// the split patterns that people train with.
//
// Each pattern has two forms. The scalar form in scalar.go finds one piece at a
// time and defines the answer. The window form in window.go finds all pieces in
// 56 bytes at once, from bit masks of character classes, and leaves to the
// scalar form whatever it cannot settle.
package split

type patternFamily int

const (
	// A space joins the run of letters, digits or signs after it.
	gpt2 patternFamily = iota
	// Any one sign or blank joins the letters after it, and newlines join the signs before them.
	llama3
	// As llama3, but a capital starts a word, and a contraction ends one.
	o200k
	// Digits and Chinese or Japanese are cut out first, and the rest is near llama3.
	deepSeek
)

// Pattern is a way to split that has a fast path.
type Pattern struct {
	// Name is what --split and --pattern call it.
	Name string
	// Regex is its spelling in a tokenizer.json. It is empty for a chain of several steps.
	Regex string
	// Tiktoken is its spelling for tiktoken, if that differs.
	Tiktoken string

	family          patternFamily
	digits          int  // the most in a piece; 0 for any number
	marksAreLetters bool // combining marks belong to words
	noContractions  bool
	digitsCutText   bool // a digit is a text of its own, so its neighbours cannot see it
	keepsLastBlanks bool // the whitespace that ends the text is one piece
}

const (
	contractions = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	blanks       = `|\s*[\r\n]+|\s+(?!\S)|\s+`
	upperSet     = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lowerSet     = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	prefix       = `[^\r\n\p{L}\p{N}]?`
	lowerWord    = prefix + upperSet + `*` + lowerSet + `+`
	upperWord    = prefix + upperSet + `+` + lowerSet + `*`
)

// The patterns that other packages name.
var (
	GPT2 = &Pattern{Name: "gpt2", family: gpt2,
		Regex:    `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`,
		Tiktoken: `'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s`}
	// In a tokenizer.json, {1,3}+ would be a repeat and $ the end of a line.
	CL100K = &Pattern{Name: "cl100k", family: llama3, digits: 3, keepsLastBlanks: true,
		Regex:    `'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++\z|\s*[\r\n]|\s+(?!\S)|\s`,
		Tiktoken: `'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s`}
	O200K = &Pattern{Name: "o200k", family: o200k, digits: 3,
		Regex: lowerWord + contractions + `?|` + upperWord + contractions + `?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*` + blanks}
	// SmolLM is the Digits pre-tokenizer, digit by digit, and then GPT2.
	SmolLM = &Pattern{family: gpt2, digits: 1, digitsCutText: true}
	// DeepSeek is the three splits of DeepSeekSteps in turn.
	DeepSeek = &Pattern{family: deepSeek, digits: 3, marksAreLetters: true, noContractions: true}
)

// DeepSeekSteps are spelled as in DeepSeek V3's file, which holds real line ends.
var DeepSeekSteps = []string{
	`\p{N}{1,3}`,
	"[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
	"[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
}

// Kimi is the pattern of Moonshot's models. It has no fast path, and means the same to tiktoken as to Hugging Face.
const Kimi = `[\p{Han}]+|` + prefix + kimiUpper + `*` + kimiLower + `+` + contractions + `?|` +
	prefix + kimiUpper + `+` + kimiLower + `*` + contractions + `?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*` + blanks

const (
	kimiUpper = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]`
	kimiLower = `[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]`
)

// Named lists the patterns that are one regex.
var Named = []*Pattern{
	GPT2, CL100K, O200K,
	{Name: "llama3", family: llama3, digits: 3,
		Regex: contractions + `|` + prefix + `\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*` + blanks},
	{Name: "qwen", family: llama3, digits: 1,
		Regex: contractions + `|` + prefix + `\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*` + blanks},
	{Name: "qwen3.5", family: llama3, digits: 1, marksAreLetters: true,
		Regex: contractions + `|` + prefix + `[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*` + blanks},
	{Name: "indic", family: llama3, digits: 3, marksAreLetters: true,
		Regex: contractions + `|` + prefix + `[\p{L}\p{M}]+|\p{N}{1,3}| ?[^\s\p{L}\p{N}\p{M}]+[\r\n]*` + blanks},
	{Name: "tekken", family: o200k, digits: 1, noContractions: true,
		Regex: lowerWord + `|` + upperWord + `|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*` + blanks},
}

// Names lists the names of Named.
func Names() (names []string) {
	for _, p := range Named {
		names = append(names, p.Name)
	}
	return names
}

// ByName returns the pattern called name, or nil.
func ByName(name string) *Pattern { return find(func(p *Pattern) bool { return p.Name == name }) }

// ByRegex returns the pattern that a tokenizer.json spells exactly so, or nil.
func ByRegex(regex string) *Pattern { return find(func(p *Pattern) bool { return p.Regex == regex }) }

// ByTiktoken returns the pattern that regex means to tiktoken, or nil.
func ByTiktoken(regex string) *Pattern {
	return find(func(p *Pattern) bool { return p.Regex == regex || p.Tiktoken != "" && p.Tiktoken == regex })
}

func find(match func(*Pattern) bool) *Pattern {
	for _, p := range Named {
		if match(p) {
			return p
		}
	}
	return nil
}
