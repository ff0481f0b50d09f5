package train

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokenizer"
)

// auditJob is a batch of records, and how each tokenizer did on each.
type auditJob struct {
	batch   jsonl.Batch
	docs    []auditDoc
	results [][]docResult // by tokenizer and document
	counts  jsonl.Counts
	err     error
}

type auditDoc struct {
	source      string
	line, words int64
	start, end  int // in auditor.text
	marked      tokenizer.Specials
}

type docResult struct {
	tokens, unknown int64
	difference      string // empty after an exact round trip
}

// auditor is one goroutine's share of an audit.
type auditor struct {
	scanner jsonl.Scanner
	text    []byte
	probes  []probe
}

// probe tries one tokenizer.
type probe struct {
	t       *tokenizer.Tokenizer
	encoder *tokenizer.Encoder
	used    []bool // by id
	special map[uint32]bool
	unknown int64 // -1 for none
	decoded []byte
	normal  [2][]byte
}

func newAuditor(subjects []Subject, field string) *auditor {
	a := &auditor{scanner: jsonl.Scanner{Field: field}}
	for _, s := range subjects {
		p := probe{t: s.Tokenizer, encoder: s.Tokenizer.NewEncoder(), used: make([]bool, s.Tokenizer.MaxID()+1), unknown: -1}
		if id, ok := p.t.UnknownID(); ok {
			p.unknown = int64(id)
		}
		p.special = map[uint32]bool{}
		for _, token := range p.t.AddedTokens() {
			p.special[token.ID] = token.Special
		}
		a.probes = append(a.probes, p)
	}
	return a
}

func (a *auditor) measure(j *auditJob) (err error) {
	a.text, j.docs = a.text[:0], j.docs[:0]
	j.counts, err = a.scanner.Scan(&j.batch, func(r *jsonl.Record) error {
		doc := auditDoc{source: r.Source, line: r.Number, start: len(a.text), end: len(a.text) + len(r.Text),
			marked: tokenizer.Specials{All: r.Special.All, Tokens: slices.Clone(r.Special.Tokens)}}
		for range bytes.FieldsSeq(r.Text) {
			doc.words++
		}
		a.text, j.docs = append(a.text, r.Text...), append(j.docs, doc)
		return nil
	})
	if j.results == nil {
		j.results = make([][]docResult, len(a.probes))
	}
	for i := 0; i < len(a.probes) && err == nil; i++ {
		j.results[i], err = a.probes[i].measure(j.results[i][:0], j, a.text)
	}
	return err
}

func (p *probe) measure(results []docResult, j *auditJob, text []byte) ([]docResult, error) {
	for _, doc := range j.docs {
		if err := p.encoder.Add(text[doc.start:doc.end], doc.marked); err != nil {
			p.encoder.Flush()
			return nil, fmt.Errorf("%s:%d: %w", j.batch.Name, doc.line, err)
		}
	}
	for d, ids := range p.encoder.Flush() {
		doc, r := j.docs[d], docResult{tokens: int64(len(ids))}
		for _, id := range ids {
			p.used[id] = true
			if int64(id) == p.unknown {
				r.unknown++
			}
		}
		var err error
		if r.difference, err = p.roundTrip(text[doc.start:doc.end], ids); err != nil {
			return nil, err
		}
		if r.unknown > 0 { // it is no loss where the text itself spells the unknown token
			spelled := bytes.Count(text[doc.start:doc.end], []byte(p.t.Piece(uint32(p.unknown))))
			r.unknown = max(0, r.unknown-int64(spelled))
		}
		results = append(results, r)
	}
	return results, nil
}

// roundTrip says where ids do not decode to text.
func (p *probe) roundTrip(text []byte, ids []uint32) (difference string, err error) {
	if p.decoded, err = p.t.Decode(p.decoded[:0], ids); err != nil || bytes.Equal(p.decoded, text) {
		return "", err
	}
	difference = p.compare(text, p.decoded)
	if difference == "" {
		return "", nil
	}
	// A tokenizer such as Llama 2's starts afresh after a special token, with a space that it takes off only at the start.
	apart, err := p.decodeApart(ids)
	if err != nil || p.compare(text, apart) == "" {
		return "", err
	}
	return difference, nil
}

// decodeApart decodes each special token, and each stretch between them, by itself.
func (p *probe) decodeApart(ids []uint32) (text []byte, err error) {
	start := 0
	for end := 1; end <= len(ids); end++ {
		if end < len(ids) && !p.special[ids[end-1]] && !p.special[ids[end]] {
			continue
		}
		if text, err = p.t.Decode(text, ids[start:end]); err != nil {
			return nil, err
		}
		start = end
	}
	return text, nil
}

// compare says where two texts differ. Two that the normalizer makes the same are the same.
func (p *probe) compare(want, got []byte) (difference string) {
	var wantErr, gotErr error
	p.normal[0], wantErr = p.t.Normalize(p.normal[0][:0], want)
	p.normal[1], gotErr = p.t.Normalize(p.normal[1][:0], got)
	if wantErr == nil && gotErr == nil {
		want, got = p.normal[0], p.normal[1]
	}
	if bytes.Equal(want, got) {
		return ""
	}
	same := 0
	for same < len(want) && same < len(got) && want[same] == got[same] {
		same++
	}
	for same > 0 && same < len(want) && !utf8.RuneStart(want[same]) {
		same--
	}
	difference = fmt.Sprintf("%.16q comes back as %.16q", want[same:], got[same:])
	if wantErr != nil {
		difference += fmt.Sprintf(" (compared without normalizing: %v)", wantErr)
	}
	return difference
}

// tryAlone says what is wrong with token as one id, if anything.
func (p *probe) tryAlone(token string, special bool) (problem string) {
	if err := p.encoder.Add([]byte(token), tokenizer.Specials{All: special}); err != nil {
		return "cannot be encoded: " + err.Error()
	}
	ids := p.encoder.Flush()[0]
	if len(ids) != 1 {
		return fmt.Sprintf("is %d ids", len(ids))
	}
	if difference, err := p.roundTrip([]byte(token), ids); err != nil {
		return "cannot be decoded: " + err.Error()
	} else if difference != "" {
		return fmt.Sprintf("decodes as %q", p.decoded)
	}
	return ""
}
