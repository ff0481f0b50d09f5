package quality

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
)

const largestFile = 1 << 20

// presets are the names that --rules takes.
var presets = []string{"gopher", "c4", "fineweb"}

// Load returns the settings that name stands for: gopher, c4, fineweb, or else the path of a YAML file.
func Load(ctx context.Context, name string, warn func(string)) (*Settings, error) {
	if s := preset(name); s != nil && name != fineWeb2 {
		return s, nil
	}
	if _, err := os.Stat(name); err != nil {
		return nil, fmt.Errorf("--rules takes gopher, c4, fineweb or a YAML file, such as FineWeb-2 has for each language; %w%s",
			store.Describe(name, err), human.Suggest(name, presets))
	}
	if err := store.CheckMatches(name); err != nil { // Unlike a file of records, it is never to be rewritten in place.
		return nil, err
	}
	file, err := store.Open(ctx, name, nil)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > largestFile {
		return nil, fmt.Errorf("%s is over 1 MiB, which no file of rules is; give the records as an argument, and not to --rules", name)
	}
	s, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if s.baseInDoubt {
		warn(name + " names no base, so it changes FineWeb-2's rules, which differ from FineWeb's; add base: fineweb, gopher, c4 or " + fineWeb2)
	}
	if slices.Contains(s.Tables, "gopher_quality") && float64(len(s.StopWords)) < s.MinStopWords {
		warn(name + " has fewer stopwords than min_stop_words asks for, so no document can pass")
	}
	return s, nil
}

// Parse reads a file of rules.
func Parse(data []byte) (*Settings, error) {
	entries, err := parseEntries(data)
	if err != nil {
		return nil, err
	}
	// Each of FineWeb-2's own files has a language_score.
	baseIsClear := slices.ContainsFunc(entries, func(e entry) bool { return e.key == "base" || e.key == "language_score" })
	base := fineWeb2
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.key == "base" }); i >= 0 {
		base = entries[i].value.Value
		if preset(base) == nil {
			return nil, entries[i].errorf("must be gopher, c4, fineweb or %s%s", fineWeb2, human.Suggest(base, presets))
		}
		entries = slices.Delete(entries, i, i+1)
	}
	s := preset(base)
	s.baseInDoubt = !baseIsClear
	s.Digest = fmt.Sprintf("%x", sha256.Sum256(data))
	places := s.places()
	for _, e := range entries {
		place, known := places[e.key]
		if !known {
			keys := append([]string{"base"}, slices.Sorted(maps.Keys(places))...)
			return nil, e.errorf("is no setting%s", cmp.Or(human.Suggest(e.key, keys), "; these are: "+strings.Join(keys, ", ")))
		}
		if err := e.store(place.field); err != nil {
			return nil, err
		}
	}
	for _, e := range entries {
		if err := s.check(e, places[e.key].table); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// place is the field that a key sets, and the table that reads it, if one does.
type place struct {
	field any
	table string
}

func (s *Settings) places() map[string]place {
	places := map[string]place{"tables": {field: &s.Tables}, "language_score": {field: &s.LanguageScore}}
	groups := map[string]any{"gopher_repetition": &s.Repetition, "gopher_quality": &s.Gopher, "c4_quality": &s.C4, "fineweb_quality": &s.FineWeb}
	for table, group := range groups {
		for field, value := range reflect.ValueOf(group).Elem().Fields() {
			places[field.Tag.Get("yaml")] = place{value.Addr().Interface(), table}
		}
	}
	return places
}

// check looks at what an entry has set, once all of them are in.
func (s *Settings) check(e entry, table string) error {
	if table != "" && !slices.Contains(s.Tables, table) {
		return e.errorf("belongs to the table %s, which does not run; add base: fineweb, or list it under tables", table)
	}
	switch e.key {
	case "tables":
		unknown := slices.ContainsFunc(s.Tables, func(name string) bool { return tables[name] == nil })
		if unknown || len(s.Tables) == 0 || len(distinct(s.Tables)) < len(s.Tables) {
			return e.errorf("must list some of %s, each once", strings.Join(slices.Sorted(maps.Keys(tables)), ", "))
		}
	case "stopwords":
		s.StopWords = distinct(s.StopWords)
	case "language_score":
		if !(*s.LanguageScore >= 0 && *s.LanguageScore <= 1) {
			return e.errorf("must be a probability, from 0 to 1")
		}
	}
	return nil
}

func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// entry is one key of the file, and its value.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %.60q %s", e.line, e.key, fmt.Sprintf(format, args...))
}

var errNoSettings = errors.New("a file of rules has lines such as min_doc_words: 20, and this one has none")

func parseEntries(data []byte) (entries []entry, err error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err = decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&second)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w; mend the file, and save it as UTF-8", err)
	}
	if len(second.Content) > 0 && second.Content[0].ShortTag() != "!!null" {
		return nil, fmt.Errorf("line %d starts a second YAML document; keep one", second.Line)
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode || len(document.Content[0].Content) == 0 {
		return nil, errNoSettings
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		e := entry{pair[0].Value, pair[0].Line, resolve(pair[1])}
		if e.key == "stop_words" { // So datatrove spells it.
			e.key = "stopwords"
		}
		if seen[e.key] {
			return nil, e.errorf("is set twice")
		}
		seen[e.key] = true
		entries = append(entries, e)
	}
	return entries, nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// store reads the entry's value into field, as strictly as its type asks.
func (e entry) store(field any) error {
	var ok bool
	var wanted string
	switch field := field.(type) {
	case *float64:
		wanted = "a number, such as 0.3 or 30%"
		*field, ok = number(e.value)
	case **float64:
		*field = new(float64)
		return e.store(*field)
	case *int:
		wanted = "a whole number"
		*field, ok = wholeNumber(e.value)
	case *bool:
		wanted = "true or false"
		ok = e.value.ShortTag() != "!!null" && e.value.Decode(field) == nil
	case *[]string:
		wanted = "a list of words"
		*field, ok = wordList(e.value)
	case *[]GramLimit:
		wanted = fmt.Sprintf("a list of pairs such as [[2, 0.2], [3, 0.18]], each for another number of words from 2 to %d", longestGram)
		*field, ok = gramLimits(e.value)
	}
	if !ok {
		return e.errorf("must be %s", wanted)
	}
	return nil
}

func number(n *yaml.Node) (x float64, ok bool) {
	if n.Kind != yaml.ScalarNode || n.ShortTag() == "!!null" {
		return 0, false
	}
	if n.Decode(&x) == nil {
		return x, !math.IsNaN(x)
	}
	exact := human.Ratio(n.Value) // To YAML, 50k and 30% are words.
	if exact == nil || n.Style != 0 {
		return 0, false
	}
	x, _ = exact.Float64()
	return x, true
}

func wholeNumber(n *yaml.Node) (int, bool) {
	x, ok := number(n)
	return int(x), ok && x == math.Trunc(x) && math.Abs(x) <= math.MaxInt32
}

// wordList takes each word as it is written, since no and null are words of some languages.
func wordList(n *yaml.Node) (list []string, ok bool) {
	for _, item := range n.Content {
		if resolve(item).Kind != yaml.ScalarNode {
			return nil, false
		}
		list = append(list, resolve(item).Value)
	}
	return list, n.Kind == yaml.SequenceNode
}

func gramLimits(n *yaml.Node) (limits []GramLimit, ok bool) {
	for _, item := range n.Content {
		pair := resolve(item)
		if pair.Kind != yaml.SequenceNode || len(pair.Content) != 2 {
			return nil, false
		}
		size, isWhole := wholeNumber(resolve(pair.Content[0]))
		most, isNumber := number(resolve(pair.Content[1]))
		if !isWhole || !isNumber || size < 2 || size > longestGram || hasSize(limits, size) {
			return nil, false
		}
		limits = append(limits, GramLimit{size, most})
	}
	return limits, n.Kind == yaml.SequenceNode
}
