package mix

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tokpipe/internal/chunk"
	"tokpipe/pkg/mix/internal/cache"
)

const (
	defaultChunkSize = 256_000_000
	// listingsFolder is where, in a cache, hfstream keeps what it listed on the Hub.
	listingsFolder = "listings"
	// surveyPatience is how long a command may take to start one of our tools.
	surveyPatience = 30 * time.Second
)

// survey is how a source falls into chunks.
type survey struct {
	folder cache.Folder
	pieces []chunk.Piece
	// why says what makes the source one piece instead. inputs is then the key of that.
	why, inputs string
	// streamed is true of a source that is never cached, and endless of one that has no last document.
	streamed, endless bool
	// ends is true of a command that is known to end, since one of our tools opens its data.
	ends bool
	// hasHeader is true of a command that writes a token stream.
	hasHeader bool
	// tools stands for what our tools in the command got, and named for what else it spells out. Each run of it must match.
	tools, named string
	notes        []chunk.Note
	// failed is true of a command that did not end well when it was asked for no records.
	failed bool
	// failure is what the command said if it failed before it had found its data.
	failure string
}

func (v *survey) isChunked() bool { return v.why == "" && !v.streamed }

func (v *survey) key(piece int) string { return chunk.Key(v.pieces[piece].Spec) }

func (v *survey) wholeKey() string { return chunk.Key("whole", v.inputs) }

// bytes is the stored size of all the pieces.
func (v *survey) bytes() (sum int64) {
	for _, p := range v.pieces {
		sum += p.Bytes
	}
	return sum
}

// stoppedKey names the file that says that a chunk's run was stopped by a later stage.
var stoppedKey = chunk.Key("stopped")

const whyStopped = "a later stage stopped the tool that opens the data"

// surveyOf finds the survey of s, once.
func (m *mixer) surveyOf(ctx context.Context, s *lane) (v *survey, err error) {
	if s.survey != nil {
		return s.survey, nil
	}
	switch {
	case s.isPipe:
		v = &survey{why: "it comes from a pipe, which can be read only once", streamed: true}
	case s.Command != "":
		v, err = m.surveyCommand(ctx, s)
	default:
		v, err = m.surveyFiles(ctx, s)
	}
	if err == nil && m.opt.Cache != "" {
		err = m.placeInCache(s, v)
	}
	if err != nil {
		return nil, err
	}
	s.survey = v
	return v, nil
}

// placeInCache gives v the folder of all that its ids depend on, besides its pieces.
func (m *mixer) placeInCache(s *lane, v *survey) error {
	e, err := m.encoding()
	if err != nil {
		return err
	}
	const layoutVersion = 2
	header := e.header
	header.Tokenizer = "" // The same file by another name makes the same ids.
	rules := []any{header, e.Rules().Special, e.Key(), m.opt.Field, m.opt.Read.SkipBad, m.opt.Read.MaxRecord}
	v.folder = cache.Folder(filepath.Join(m.opt.Cache, chunk.Key(layoutVersion, s.Command, v.named, v.tools, rules, m.depends)))
	if v.isChunked() && chunk.Recall(v.stoppedPath(), new(bool)) {
		v.why = whyStopped
	}
	return nil
}

func (v *survey) stoppedPath() string { return filepath.Join(string(v.folder), stoppedKey+".json") }

var errWroteRecords = errors.New("it wrote records")

// surveyCommand runs the command and asks for no records.
func (m *mixer) surveyCommand(ctx context.Context, s *lane) (*survey, error) {
	request := chunk.Request{Mode: chunk.Survey, Size: m.opt.ChunkSize}
	if m.opt.Cache != "" {
		root, _ := filepath.Abs(m.opt.Cache)
		request.Listings = filepath.Join(root, listingsFolder)
	}
	channel, err := chunk.Open(request)
	if err != nil {
		return nil, fatalError{err}
	}
	defer channel.Close()
	limited, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer time.AfterFunc(surveyPatience, func() {
		if notes, _ := channel.Notes(); len(notes) == 0 {
			giveUp()
		}
	}).Stop()
	// What the command says is held back: if it cannot be cut, its real run will say it again.
	script := `exec 2>"$` + chunk.Variable + `/stderr"; ` + s.Command
	// A few records, as from echo, must not end the survey before a later tool has left its note.
	patience, records, hasHeader := 0, 0, false
	if strings.Contains(s.Command, "hfstream") || strings.Contains(s.Command, "synthgen") {
		patience = 100
	}
	ended := m.drain(limited, m.commanded(s.Name, script, new(bool), channel.Env()), func(c *parcel) error {
		hasHeader = c.feed.format.stream
		records += len(c.Docs)
		if records > patience {
			return errWroteRecords
		}
		return nil
	})
	notes, err := channel.Notes()
	if _, fatal := errors.AsType[fatalError](ended); fatal || ctx.Err() != nil || err != nil {
		return nil, cmp.Or(context.Cause(ctx), err, ended)
	}
	v := surveyFrom(notes)
	v.named, v.hasHeader = namedBy(s.Command, notes), hasHeader
	wasCutShort := errors.Is(ended, errWroteRecords) || limited.Err() != nil
	opensData := slices.ContainsFunc(notes, func(n chunk.Note) bool { return n.Slices })
	v.ends = opensData && !wasCutShort && !v.endless
	v.why = cmp.Or(m.whyAsked(s), v.why, whyEnded(records, ended), whyNotByRecord(s.Command))
	if v.why == "" && len(v.pieces) == 0 { // Only a real run shows what the later stages make of that.
		v.why = "it has no rows"
	}
	said, _ := os.ReadFile(filepath.Join(channel.Dir, "stderr"))
	if v.why == "" {
		_, _ = os.Stderr.Write(said)
	}
	v.failed = ended != nil && !wasCutShort
	failedEarly := v.failed && len(notes) == 0
	if failedEarly || slices.ContainsFunc(notes, func(n chunk.Note) bool { return n.Failed && !n.Unrepeatable }) {
		v.failure = cmp.Or(strings.ReplaceAll(strings.TrimSpace(string(said)), "\n", "; "), "the command failed")
	}
	return v, nil
}

func surveyFrom(notes []chunk.Note) *survey {
	v := &survey{notes: notes}
	var tools, inputs, reasons []string
	slicers := 0
	for _, n := range notes {
		tools = append(tools, chunk.Key(n.Tool, n.Args, n.Facts, n.Files))
		if n.Why != "" {
			reasons = append(reasons, n.Why)
		}
		if n.Slices {
			slicers++
			v.pieces = n.Pieces
		}
		inputs = append(inputs, n.Inputs)
		v.streamed = v.streamed || n.Unrepeatable
		v.endless = v.endless || n.Endless
	}
	// The notes come in no order.
	slices.Sort(tools)
	slices.Sort(inputs)
	v.tools, v.inputs = chunk.Key(tools), chunk.Key(inputs)
	switch {
	case slicers > 1:
		v.why = "more than one tool in it opens data"
	case len(reasons) > 0:
		v.why = slices.Min(reasons)
	case slicers == 0:
		v.why = "it does not start with hfstream or synthgen, which can give one chunk at a time"
	}
	return v
}

const whyWhole = "--whole names it"

func (m *mixer) whyAsked(s *lane) string {
	if slices.Contains(m.opt.Whole, s.Name) {
		return whyWhole
	}
	return ""
}

func whyEnded(records int, err error) string {
	switch {
	case records > 0:
		return "it has records that come from no chunk"
	case err != nil:
		return "it fails when a chunk has no records"
	}
	return ""
}
