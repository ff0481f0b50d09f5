package mix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/chunk"
	"tokpipe/internal/store"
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
	// tools stands for what our tools in the command got. Each run of it must match.
	tools string
	// failure is what the command said if one of our tools in it failed before it had found its data.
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
	var what []string
	if s.Command != "" {
		v, what, err = m.surveyCommand(ctx, s)
	} else {
		v, err = m.surveyFiles(ctx, s)
	}
	if err == nil && m.opt.Cache != "" {
		err = m.placeInCache(s, v, what)
	}
	if err != nil {
		return nil, err
	}
	s.survey = v
	return v, nil
}

// placeInCache gives v the folder of all that its ids depend on, besides its pieces.
func (m *mixer) placeInCache(s *lane, v *survey, what []string) error {
	e, err := m.encoding()
	if err != nil {
		return err
	}
	const layoutVersion = 1
	header := e.header
	header.Tokenizer = "" // The same file by another name makes the same ids.
	rules := []any{header, e.Rules().Special, m.opt.Field, m.opt.Read.SkipBad, m.opt.Read.MaxRecord}
	v.folder = cache.Folder(filepath.Join(m.opt.Cache, chunk.Key(layoutVersion, s.Command, what, v.tools, rules, m.depends)))
	if v.isChunked() && chunk.Recall(v.stoppedPath(), new(bool)) {
		v.why = whyStopped
	}
	return nil
}

func (v *survey) stoppedPath() string { return filepath.Join(string(v.folder), stoppedKey+".json") }

// hashDepends goes by content, so that a script that is checked out again rebuilds nothing.
func hashDepends(paths []string) (sums []string, err error) {
	for _, pattern := range paths {
		files, err := expand(pattern)
		if err = cmp.Or(err, store.Check(files...)); err != nil {
			return nil, fmt.Errorf("--depends: %w", err)
		}
		for _, path := range files {
			sum, err := contentStamp(path)
			if err != nil {
				return nil, fmt.Errorf("--depends: %w", err)
			}
			sums = append(sums, sum)
		}
	}
	slices.Sort(sums)
	return sums, nil
}

// contentStamp goes by a large file's size and time, since every job would have to read it.
func contentStamp(path string) (string, error) {
	const largest = 16 << 20
	if store.Local(path, nil).Size > largest {
		return chunk.Stamp(path), nil
	}
	content, err := os.ReadFile(path)
	return fmt.Sprintf("%q %x", path, xxh3.Hash128(content).Bytes()), err
}

var errWroteRecords = errors.New("it wrote records")

// surveyCommand runs the command and asks for no records. It also returns what
// the command's text shows that it depends on.
func (m *mixer) surveyCommand(ctx context.Context, s *lane) (*survey, []string, error) {
	request := chunk.Request{Mode: chunk.Survey, Size: m.opt.ChunkSize}
	if m.opt.Cache != "" {
		root, _ := filepath.Abs(m.opt.Cache)
		request.Listings = filepath.Join(root, listingsFolder)
	}
	channel, err := chunk.Open(request)
	if err != nil {
		return nil, nil, fatalError{err}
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
	ended := m.drain(limited, m.commanded(s.Name, script, new(bool), channel.Env()), func(c *parcel) error {
		if len(c.Docs) > 0 {
			return errWroteRecords
		}
		return nil
	})
	notes, err := channel.Notes()
	if _, fatal := errors.AsType[fatalError](ended); fatal || ctx.Err() != nil || err != nil {
		return nil, nil, cmp.Or(context.Cause(ctx), err, ended)
	}
	v := surveyFrom(notes)
	v.why = cmp.Or(m.whyAsked(s), v.why, whyEnded(ended), whyStateful(s.Command))
	said, _ := os.ReadFile(filepath.Join(channel.Dir, "stderr"))
	if v.why == "" {
		_, _ = os.Stderr.Write(said)
	}
	if slices.ContainsFunc(notes, func(n chunk.Note) bool { return n.Failed && !n.Unrepeatable }) {
		v.failure = strings.TrimSpace(string(said))
	}
	return v, namedBy(s.Command, notes), nil
}

func surveyFrom(notes []chunk.Note) *survey {
	v := new(survey)
	var tools, inputs, reasons []string
	slicers := 0
	for _, n := range notes {
		tools = append(tools, chunk.Key(n.Tool, n.Args, n.Facts, n.Files))
		if n.Why != "" {
			reasons = append(reasons, n.Why)
		}
		if n.Slices {
			slicers++
			v.pieces, inputs = n.Pieces, append(inputs, n.Inputs)
		}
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

func whyEnded(err error) string {
	switch {
	case errors.Is(err, errWroteRecords):
		return "it has records that come from no chunk"
	case err != nil:
		return "it fails when a chunk has no records"
	}
	return ""
}

// stateful matches the usual ways in which a command looks across records. No
// run could show them all: head passes every chunk that is shorter than its count.
// A false match only costs time.
var stateful = regexp.MustCompile(strings.Join([]string{
	`(?:^|[|;&({\n])\s*(?:\S*/)?(head|tail|sort|uniq|shuf|tac|wc|nl|tee|paste)(?:[\s|;)]|$)`,
	`\b(jq)\b[^|]*\s(?:-[a-zA-Z]*[sn][a-zA-Z]*|--slurp\w*|--null-input)\s`,
	`\b([gm]?awk)\b.*(?:\b(?:F?NR|END|exit)\b|\+\+)`,
	`\b(sed)\b[^|]*[\s'";](?:\d+|\$)[,~!pdq]`,
	`(<\()`,
}, "|"))

func whyStateful(script string) string {
	if m := stateful.FindStringSubmatch(script); m != nil {
		return strings.Join(m[1:], "") + " may look at more than one record"
	}
	return ""
}

var (
	variable = regexp.MustCompile(`\$\{?(\w+)\}?`)
	// word leaves out what a command redirects its output to.
	word = regexp.MustCompile(`>[>&|]?\s*[^\s|;&()]+|'([^']*)'|"([^"]*)"|([^\s'"|;&()<>]+)`)
)

// namedBy returns the values of the variables in a command, and the stamps of
// the files that it spells out. Those that our tools got are in their notes.
func namedBy(script string, notes []chunk.Note) (what []string) {
	ours := map[string]bool{}
	for _, n := range notes {
		for _, quoted := range n.Args {
			arg, _ := strconv.Unquote(quoted)
			for _, file := range chunk.Named(arg) {
				ours[file] = true
			}
		}
	}
	expanded := variable.ReplaceAllStringFunc(script, func(use string) string {
		name := variable.FindStringSubmatch(use)[1]
		if strings.HasPrefix(name, "TOKPIPE_") { // A part's number must not set its chunks apart.
			return ""
		}
		what = append(what, os.Getenv(name))
		return os.Getenv(name)
	})
	for _, m := range word.FindAllStringSubmatch(expanded, -1) {
		for _, file := range chunk.Named(strings.Join(m[1:], "")) {
			if sum, err := contentStamp(file); err == nil && !ours[file] && store.IsFile(file) {
				what = append(what, sum)
			}
		}
	}
	return what
}
