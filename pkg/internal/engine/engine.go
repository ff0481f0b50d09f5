package engine

import (
	"bytes"
	"sync"
	"sync/atomic"
	"unsafe"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
)

// Pipeline is a compiled tokenizer. It may be shared, and its Encoders share one word cache.
type Pipeline struct {
	Spec  *Spec
	Vocab *Vocab
	// Drops says that the model has no token for some characters, and leaves them out.
	Drops bool

	plan  *plan
	model model
	cache *wordcache.Cache

	dropped atomic.Int64

	measure sync.Once
	widths  []uint32
}

// Compile fails with an UnsupportedError if another engine might run f.
func Compile(f *File) (*Pipeline, error) {
	spec := f.Spec
	plan, err := newPlan(&spec, f.Vocab)
	if err != nil {
		return nil, err
	}
	model, err := plan.kind.compile(f, plan)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{Spec: &spec, Vocab: f.Vocab, Drops: model.drops(), plan: plan, model: model}
	p.cache = p.newCache()
	return p, nil
}

func (p *Pipeline) newCache() *wordcache.Cache {
	if p.Drops {
		return wordcache.New(p.dropID())
	}
	return wordcache.New(uint32(p.Vocab.Len() - 1))
}

// Save appends the pipeline to w, in a form that loads with next to no work.
func (p *Pipeline) Save(w *sections.Writer) error {
	spec, err := jsonx.Marshal(p.Spec)
	sections.Put(w, spec)
	sections.Put(w, []bool{p.Drops})
	sections.Put(w, []byte(p.Vocab.text))
	sections.Put(w, p.Vocab.ends)
	p.model.save(w)
	return err
}

// Restore is the reverse of Save. The pipeline uses r's memory.
func Restore(r *sections.Reader) (p *Pipeline, err error) {
	p = &Pipeline{Spec: new(Spec)}
	if err := jsonx.Unmarshal(sections.Get[byte](r), p.Spec); err != nil {
		return nil, err
	}
	p.Drops = sections.Get[bool](r)[0]
	text := sections.Get[byte](r)
	p.Vocab = &Vocab{unsafe.String(unsafe.SliceData(text), len(text)), sections.Get[uint32](r)}
	p.cache = p.newCache()
	if p.plan, err = newPlan(p.Spec, p.Vocab); err != nil {
		return nil, err
	}
	p.model = p.plan.kind.restore(r)
	return p, nil
}

// Encoder encodes documents in batches. Use one for each goroutine.
type Encoder struct {
	plan       *plan
	queue      *wordcache.Queue
	normalizer *Normalizer
	stages     pieceSink

	pipeline *Pipeline
	tracer   *tracer // nil until it is needed
}

// NewEncoder returns an Encoder that writes to sink.
func (p *Pipeline) NewEncoder(sink wordcache.Sink) *Encoder {
	worker, cutter := p.model.newWorker(), p.model.cutter()
	if count := p.newDropCounter(); count != nil {
		worker = markDrops{worker, count, p.dropID()}
		sink = p.countDrops(sink)
	}
	if p.plan.late != nil {
		worker = newLateWorker(p.plan, worker)
		cutter = p.plan.late.cutter
	}
	queue := p.cache.NewQueue(worker, cutter, sink)
	e := &Encoder{plan: p.plan, queue: queue, pipeline: p}
	e.connect()
	return e
}

// connect makes the steps before the queue, with empty buffers.
func (e *Encoder) connect() {
	e.normalizer = e.plan.newNormalizer()
	if e.plan.late != nil {
		e.stages = func(text []byte, _ bool) { e.queue.Add(text, nil) }
		return
	}
	splitter := e.plan.newSplitter()
	e.stages = e.plan.connectStages(func(piece []byte, _ bool) { e.queue.Add(piece, splitter) })
}

// Add adds a document of valid UTF-8. It does not keep text.
func (e *Encoder) Add(text []byte, specials added.Specials) {
	// Where each line break is a token, one look at the whole text saves many at its lines.
	asItIs := e.plan.onlyReplaces != nil && !bytes.Contains(text, e.plan.onlyReplaces)
	asItIs = asItIs || e.plan.late != nil && e.plan.late.normalizes
	var cursor added.Cursor
	for first := true; ; first = false {
		plain, token := e.plan.raw.Next(&cursor, text, &specials)
		if asItIs {
			e.queue.Add(plain, nil)
		} else {
			e.addNormalized(e.normalizer.Apply(plain), first, &specials)
		}
		if token == nil {
			break
		}
		e.queue.AddID(token.ID)
	}
	e.queue.EndDocument()
	if len(text) > longText {
		e.connect() // Otherwise each worker would keep its copies of the longest text that it has met.
	}
}

func (e *Encoder) addNormalized(text []byte, first bool, specials *added.Specials) {
	var cursor added.Cursor
	for ; ; first = false {
		plain, token := e.plan.normalized.Next(&cursor, text, specials)
		if len(plain) > 0 {
			e.stages(plain, first)
		}
		if token == nil {
			return
		}
		e.queue.AddID(token.ID)
	}
}

// Flush gives the sink all that was added.
func (e *Encoder) Flush() { e.queue.Flush() }
