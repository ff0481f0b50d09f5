package tokenizer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	jsoniter "github.com/json-iterator/go"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/lazy"
	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/spm"
	"tokpipe/pkg/internal/vocabfiles"
)

// parsed is what a tokenizer's files say.
type parsed struct {
	*engine.File
	// sum is the tokenizer's identity.
	sum string
	// json is the tokenizer.json that was read, or made of a vocabulary. It is nil for a format with other rules.
	json []byte
	// pieces is nil unless the file is a SentencePiece model.
	pieces *spm.File
}

// unreadable is a fault that a damaged or missing download could explain.
type unreadable struct{ error }

func (e unreadable) Unwrap() error { return e.error }

func notUsable(format string, err error) error {
	return unreadable{fmt.Errorf("not a usable %s: %w", format, err)}
}

var rankLine = lazy.Regexp(`^([A-Za-z0-9+/]+=*|=+)[ \t]+\d+\s`)

// parse tells the format by the content, since Llama 3's tokenizer.model is a rank file and Llama 2's is not.
func (o *origin) parse(data []byte) (_ *parsed, err error) {
	if data, err = plainContent(data); err != nil {
		return nil, unreadable{err}
	}
	head := bytes.TrimLeft(data, " \t\r\n")
	head = head[:min(len(head), 4096)]
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	isPieces := spm.Starts(data)
	switch {
	case len(head) == 0:
		err = errors.New("the file is empty")
	case starts("\xff\xfe") || starts("\xfe\xff") || starts("{\x00"):
		err = errors.New("the file is UTF-16; save it as UTF-8")
	case starts("version https://git-lfs"):
		err = errors.New("the file is only a Git LFS pointer; fetch it with git lfs pull")
	case !isPieces && rankLine().Match(head):
		return o.parseRanks(data)
	case o.pattern != "" && (isPieces || starts("{") || o.settings != nil):
		return nil, errors.New("this tokenizer has its own pattern; --pattern is for rank files")
	case isPieces:
		return o.parsePieces(data)
	case starts("{"):
		return o.parseObject(data)
	case strings.Contains(o.file, listVocab):
		return fromDocument(listVocab)(vocabfiles.FromList(data, o.settings))
	case starts("#version"):
		return nil, fmt.Errorf("the file holds only merges; name the %s beside it, or their folder", mergesVocab)
	case o.merges != nil || o.file == tekkenFile:
		err = errors.New("the file is not a JSON object; remove what comes before its first {")
	default:
		err = fmt.Errorf("the file is neither a tokenizer.json nor a tiktoken rank file, a SentencePiece model or a %s"+
			" (a list of tokens must be called %s)", tekkenFile, listVocab)
	}
	if o.chosen && o.file != standardFile {
		err = fmt.Errorf("%s: %w", o.file, err)
	}
	return nil, unreadable{err}
}

// isMoreThanVocabulary reports whether a file is a rank file or a tokenizer.json, whatever it is called.
func isMoreThanVocabulary(path string) bool {
	data, _ := os.ReadFile(path) // A fault is reported when the file is loaded.
	data, _ = plainContent(data)
	data = bytes.TrimLeft(data, " \t\r\n")
	return rankLine().Match(data[:min(len(data), 4096)]) || formatOfObject(data, mergesVocab) == standardFile
}

func (o *origin) parseObject(data []byte) (*parsed, error) {
	guess := standardFile
	if o.merges != nil {
		guess = mergesVocab
	} else if o.file == tekkenFile {
		guess = tekkenFile
	}
	switch formatOfObject(data, guess) {
	case tekkenFile:
		file, err := engine.ParseTekken(data)
		if err != nil {
			return nil, notUsable(tekkenFile, err)
		}
		return &parsed{File: file, sum: checksum(data)}, nil
	case mergesVocab:
		if o.merges == nil {
			return nil, fmt.Errorf("the file is only a vocabulary, which must be called %s and have its %s beside it", mergesVocab, mergesFile)
		}
		return fromDocument(mergesVocab)(vocabfiles.FromMerges(data, o.merges, o.settings))
	}
	return parseJSON(standardFile, data)
}

// formatOfObject goes by the first member that tells, and else returns format. Any word can be a key of a vocab.json, but only with a number.
func formatOfObject(data []byte, format string) string {
	jsonx.Iterate(data).ReadMapCB(func(it *jsoniter.Iterator, key string) bool {
		switch next := it.WhatIsNext(); {
		case next == jsoniter.NumberValue && key != "version":
			format = mergesVocab
		case key == "config" && next == jsoniter.ObjectValue || key == "vocab" && next == jsoniter.ArrayValue:
			format = tekkenFile
			return false
		case key == "model" && next == jsoniter.ObjectValue:
			format = standardFile
			return false
		}
		it.Skip()
		return it.Error == nil
	})
	return format
}

func parseJSON(format string, data []byte) (*parsed, error) {
	file, err := engine.ParseJSON(data)
	if err != nil {
		return nil, notUsable(format, err)
	}
	return &parsed{File: file, sum: checksum(data), json: data}, nil
}

// fromDocument gives a vocabulary the identity of its export, which covers all that decides its ids.
func fromDocument(format string) func(*bpejson.Document, error) (*parsed, error) {
	return func(d *bpejson.Document, err error) (*parsed, error) {
		var data []byte
		if err == nil {
			data, err = d.Marshal()
		}
		if err != nil {
			return nil, notUsable(format, err)
		}
		return parseJSON(format, data)
	}
}

func (o *origin) parsePieces(data []byte) (*parsed, error) {
	pieces, err := spm.Parse(data)
	if err != nil {
		return nil, notUsable("SentencePiece model", err)
	}
	p := &parsed{sum: checksum(data), pieces: pieces}
	alone, err := engine.FromSentencePiece(pieces, nil)
	p.File = alone
	if err != nil || o.settings == nil {
		return p, err
	}
	more, err := o.settings.AddedToPieces(len(pieces.Pieces))
	if err == nil {
		p.File, err = engine.FromSentencePiece(pieces, more)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name that file itself for the ids of sentencepiece, or save a tokenizer.json with transformers", o.file, err)
	}
	if !slices.Equal(p.Added, alone.Added) {
		p.sum, err = checksumWith(p.sum, p.Added)
	}
	return p, err
}

// checksumWith is the identity of a file together with settings that lie elsewhere.
func checksumWith(sum string, settings any) (string, error) {
	extra, err := jsonx.Marshal(settings)
	return checksum(append([]byte(sum), extra...)), err
}
