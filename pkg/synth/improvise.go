package synth

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/synth/internal/conv"
	"tokpipe/pkg/synth/internal/lang"
	"tokpipe/pkg/synth/internal/toolspec"
)

// improviser makes requests for a user's tools from their names, descriptions
// and schemas, with the words in values.synth.
type improviser struct {
	program *lang.Program
	verbs   map[string]string // each form to the imperative

	value, words, purpose, details lang.Shared
}

// maker appends a value as JSON.
type maker func(m *lang.Machine, dst []byte) []byte

func newImproviser(p *lang.Program) *improviser {
	im := &improviser{
		program: p, verbs: map[string]string{},
		value: p.Shared("a"), words: p.Shared("tool_words"), purpose: p.Shared("purpose"), details: p.Shared("details"),
	}
	for _, row := range p.Rows("verbs") {
		for verb := range strings.FieldsSeq(row[0]) {
			for _, form := range []string{verb, verb + "s", verb + "es", strings.TrimSuffix(verb, "y") + "ies"} {
				im.verbs[form] = verb
			}
		}
	}
	return im
}

var (
	wordStart   = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	sentenceEnd = regexp.MustCompile(`[.!?:;]\s+\p{Lu}|[.!?:;]\s*$|\n`)
)

// wordsOf cuts snake_case, kebab-case and camelCase.
func wordsOf(name string) []string {
	words := strings.FieldsFunc(strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2")), func(c rune) bool {
		return strings.ContainsRune(" _-./:", c)
	})
	if len(words) == 0 {
		return []string{name}
	}
	return words
}

// lookUp finds the second cell of the row of a list whose first cell has one of
// the words. Later words count for more, as in "user_email".
func (im *improviser) lookUp(list string, words []string, otherwise string) string {
	rows := im.program.Rows(list)
	for _, word := range slices.Backward(words) {
		for _, row := range rows {
			if keys := strings.Fields(row[0]); slices.Contains(keys, word) || slices.Contains(keys, strings.TrimSuffix(word, "s")) {
				return row[1]
			}
		}
	}
	return otherwise
}

// imperative turns "Gets the weather. More." into "get the weather", and gives
// "" for a description that does not open with a verb.
func (im *improviser) imperative(description string) string {
	verb, rest, _ := strings.Cut(sentenceEnd.Split(strings.TrimSpace(description), 2)[0], " ")
	if verb = im.verbs[strings.ToLower(verb)]; verb == "" || rest == "" {
		return ""
	}
	return verb + " " + strings.TrimSpace(rest)
}

// route returns the draw of a route. A bare name gets a parameter that suits it.
func (im *improviser) route(t *toolspec.Tool) func(*lang.Machine, []byte) []byte {
	words := wordsOf(t.Name)
	if t.Schema == nil {
		parameters := ""
		if t.Description == "" {
			parameters = im.lookUp("usual_parameters", words, "input:string")
		}
		t.Schema = toolspec.Schema(parameters)
	}
	s := &schema{improviser: im, root: t.Schema.Members()}
	properties := s.properties(s.resolve(t.Schema), 0)
	spoken, purpose, scene := strings.Join(words, " "), im.imperative(t.Description), im.program.Scene("improvise")
	return func(m *lang.Machine, params []byte) []byte {
		details := (*m.Text(im.details))[:0]
		for _, p := range properties {
			if p.required || m.Below(2) == 0 {
				params = conv.AppendItem(params, ", ", p.key)
				start := len(params)
				params = p.value(m, params)
				details = append(append(conv.AppendItem(details, " and ", p.spoken), " set to "...), params[start:]...)
			}
		}
		*m.Text(im.details) = details
		m.Set(im.words, spoken)
		m.Set(im.purpose, purpose)
		m.Play(scene)
		return params
	}
}

// schema compiles the part of JSON Schema that tool definitions use.
type schema struct {
	*improviser
	root  rawjson.Members
	nodes int
}

// Past these bounds objects and lists stay empty: a schema may refer to itself.
const (
	maxDepth = 4
	maxNodes = 1000
)

type property struct {
	key, spoken string
	required    bool
	value       maker
}

// resolve follows references, and takes the first alternative that is not null.
func (s *schema) resolve(v rawjson.Value) rawjson.Members {
	fields := v.Members()
	for range maxDepth {
		if ref, ok := strings.CutPrefix(string(fields.Any("$ref").Text()), "#/"); ok {
			fields = s.root
			for key := range strings.SplitSeq(ref, "/") {
				fields = fields.Any(key).Members()
			}
		}
		if fields.Any("type") != nil {
			break
		}
		for _, option := range fields.Any("anyOf", "oneOf", "allOf").Elements() {
			if fields = option.Members(); typeOf(fields) != "null" {
				break
			}
		}
	}
	return fields
}

func typeOf(fields rawjson.Members) string {
	typ := fields.Any("type")
	for _, option := range typ.Elements() {
		typ = option
		if string(option) != `"null"` {
			break
		}
	}
	if typ == nil && fields.Any("properties") != nil {
		return "object"
	}
	return strings.ToLower(string(typ.Text()))
}

func (s *schema) properties(fields rawjson.Members, depth int) (properties []property) {
	required := fields.Any("required").Elements()
	for _, m := range fields.Any("properties").Members() {
		name := string(m.Key)
		words := wordsOf(name)
		properties = append(properties, property{
			key: jsonKey(m), spoken: strings.Join(words, " "), value: s.maker(m.Value, words, depth+1),
			required: slices.ContainsFunc(required, func(v rawjson.Value) bool { return string(v.Text()) == name }),
		})
	}
	return properties
}

func oneOf(values ...rawjson.Value) maker {
	written := make([][]byte, len(values))
	for i, v := range values {
		written[i] = v.Append(nil)
	}
	return func(m *lang.Machine, dst []byte) []byte { return append(dst, written[m.Below(len(written))]...) }
}

// maker suits the schema v, and as far as it can the words of the value's name.
func (s *schema) maker(v rawjson.Value, words []string, depth int) maker {
	fields := s.resolve(v)
	if constant := fields.Any("const"); constant != nil {
		return oneOf(constant)
	}
	if values := fields.Any("enum", "examples").Elements(); len(values) > 0 {
		return oneOf(values...)
	}
	s.nodes++
	typ, tooMuch := typeOf(fields), depth > maxDepth || s.nodes > maxNodes
	switch {
	case typ == "null":
		return oneOf([]byte("null"))
	case typ == "boolean":
		return oneOf([]byte("true"), []byte("false"))
	case typ == "integer", typ == "number":
		return numberMaker(fields, typ == "integer", s.lookUp("usual_range", words, "1 50"))
	case typ == "array" && tooMuch:
		return oneOf([]byte("[]"))
	case typ == "array":
		return listMaker(fields, s.maker(fields.Any("items"), words, depth+1))
	case typ == "object" && tooMuch:
		return oneOf([]byte("{}"))
	case typ == "object":
		return objectMaker(s.properties(fields, depth))
	}
	if format := string(fields.Any("format").Text()); format != "" {
		words = append(slices.Clone(words), format)
	}
	scene := s.program.Scene(s.lookUp("usual_text", words, "some_word"))
	return func(m *lang.Machine, dst []byte) []byte {
		m.Play(scene)
		return jsonl.AppendString(dst, *m.Text(s.value))
	}
}

func bound(fields rawjson.Members, key string, otherwise float64) float64 {
	if n, err := strconv.ParseFloat(string(fields.Any(key)), 64); err == nil {
		return max(-1e12, min(n, 1e12))
	}
	return otherwise
}

// numberMaker keeps to the usual range, "LOW HIGH", where the schema's bounds allow.
func numberMaker(fields rawjson.Members, integer bool, usual string) maker {
	from, to, _ := strings.Cut(usual, " ")
	low, _ := strconv.ParseFloat(from, 64)
	high, _ := strconv.ParseFloat(to, 64)
	limits := func(scale float64) (least, most float64) {
		return max(math.Ceil(scale*bound(fields, "minimum", -1e12)), math.Floor(scale*bound(fields, "exclusiveMinimum", -1e12))+1),
			min(math.Floor(scale*bound(fields, "maximum", 1e12)), math.Ceil(scale*bound(fields, "exclusiveMaximum", 1e12))-1)
	}
	scale := 1.0
	least, most := limits(scale)
	if !integer && most-least < 3 {
		scale = 100
		least, most = limits(scale)
	}
	low, high = low*scale, high*scale
	width := high - low
	switch {
	case least >= high:
		low, high = least, least+width
	case most <= low:
		low, high = most-width, most
	}
	low, high = max(low, least), min(high, most)
	choices := int(max(high-low, 0)) + 1
	return func(m *lang.Machine, dst []byte) []byte {
		return strconv.AppendFloat(dst, (low+float64(m.Below(choices)))/scale, 'f', -1, 64)
	}
}

func listMaker(fields rawjson.Members, item maker) maker {
	count := int(min(max(bound(fields, "minItems", 0), 1), bound(fields, "maxItems", 1e12), 10))
	return func(m *lang.Machine, dst []byte) []byte {
		dst = append(dst, '[')
		for i := range count {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst = item(m, dst)
		}
		return append(dst, ']')
	}
}

func objectMaker(properties []property) maker {
	return func(m *lang.Machine, dst []byte) []byte {
		dst = append(dst, '{')
		separator := ""
		for _, p := range properties {
			if p.required || m.Below(2) == 0 {
				dst, separator = p.value(m, append(append(dst, separator...), p.key...)), ", "
			}
		}
		return append(dst, '}')
	}
}
