package mix

import (
	"errors"
	"fmt"

	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/tokenizer"
	"tokpipe/pkg/tokstream"
)

// loadDecoder returns the tokenizer that turns the mix's ids back into text. It needs their format to be known.
func (m *mixer) loadDecoder() (*tokenizer.Tokenizer, error) {
	if m.format.stream && !m.encodes {
		return m.opt.tokenizerOf(m.format)
	}
	e, err := m.encoding()
	if err != nil {
		return nil, err
	}
	return e.Tokenizer(), nil
}

// tokenizerOf returns the tokenizer that made a stream.
func (o *Options) tokenizerOf(f *format) (*tokenizer.Tokenizer, error) {
	flag := "--rejects"
	if o.NearDedup {
		flag = "--near-dedup"
	}
	t, err := o.loadTokenizer(f.header.Tokenizer)
	if err == nil && t.SHA256() != f.header.SHA256 {
		err = fmt.Errorf("%s (%.12s) is another tokenizer", t.Name(), t.SHA256())
	}
	if err != nil {
		return nil, fmt.Errorf("%s needs the text of %s, which was made with %s (%.12s); name that tokenizer with -t: %w",
			flag, f.holder, f.header.Tokenizer, f.header.SHA256, err)
	}
	return t, nil
}

func (o *Options) loadTokenizer(name string) (*tokenizer.Tokenizer, error) {
	if o.Load != nil {
		return o.Load(name)
	}
	if o.Scheme == nil {
		return nil, errors.New("there is no way to load one")
	}
	s, err := o.Scheme()
	if err != nil {
		return nil, err
	}
	return s.Tokenizer(), nil
}

// decoder holds the buffers for one goroutine.
type decoder struct {
	ids  []uint32
	text []byte
}

// decode returns the text of doc, without the delimiters that h says were added. It is valid until the next call.
func (d *decoder) decode(t *tokenizer.Tokenizer, h *tokstream.Header, doc *tokstream.Doc) ([]byte, error) {
	stored, _ := docs.WithoutDelimiters(h, doc)
	d.ids = tokstream.ParseIDs(d.ids[:0], stored, h.Width)
	var err error
	d.text, err = t.Decode(d.text[:0], d.ids)
	return d.text, err
}
