package mix

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix/internal/dedup"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokenizer"
)

// Unit is what shares, totals and budgets are measured in.
type Unit string

// The units. Tokens include delimiters, and Bytes are those of the text alone.
const (
	Tokens Unit = "tokens"
	Bytes  Unit = "bytes"
	Docs   Unit = "docs"
)

// Policy says what happens when the source whose turn it is has nothing left.
type Policy string

// The policies.
const (
	Stop   Policy = "stop"   // end the mix, which keeps the shares
	Drain  Policy = "drain"  // carry on with the other sources
	Repeat Policy = "repeat" // start the source again
)

const (
	defaultMemory = 1 << 30
	unlimited     = math.MaxInt64
)

// Options describe a mix. Only Sources is required.
type Options struct {
	Sources []Source
	// By is Tokens by default.
	By Unit
	// Total ends the mix with the document that reaches it, and falling short is an error. 0 is none.
	Total int64
	// Budgets end a source, by name, with the document that reaches its budget.
	Budgets map[string]int64
	// Scale multiplies Total and Budgets, rounding up.
	Scale *big.Rat
	// Optional names the sources that may fail.
	Optional []string
	// Sequential takes the sources one after another.
	Sequential bool
	// OnDry is by default Stop if the sources have weights, and Drain if not.
	OnDry Policy
	// MaxEpochs is how often Repeat may read a source, after which the default policy applies. 0 is no cap.
	MaxEpochs int64

	// Shuffle shuffles all of the output. ShuffleBuffer does so through a window of that many documents.
	Shuffle       bool
	ShuffleBuffer int64
	Seed          uint64
	// Memory is how many bytes Shuffle holds before it spills to $TMPDIR; 0 means 1 GiB.
	Memory int64
	// Dedup drops exact repeats of a document.
	Dedup bool
	// NearDedup drops a document that shares a band of its MinHash signature with an earlier or an excluded one.
	NearDedup bool
	// Rejects, if not nil, gets what Dedup, NearDedup and Exclude dropped, as JSONL, when the mix has ended.
	Rejects io.Writer
	// IgnoreSpecial says that "_special" will have no effect on ids, so Dedup need not tell records apart by it.
	IgnoreSpecial bool

	// Exclude names corpus folders, token streams and JSONL, as paths or globs, whose documents are left out.
	Exclude []string
	// KeepSource names the sources whose documents keep the "_source" that they have.
	KeepSource []string

	// To is "stream" to encode the records, as if each source ended in tokenize, or "jsonl".
	// Empty is "stream" under Cache, and else the kind that the sources are.
	To string
	// DType is the type of the ids that are encoded, as tokenize takes it.
	DType string
	// Cache is a folder that keeps the sources' chunks, encoded. It does not change the output.
	Cache string
	// ChunkSize is about how many stored bytes of a source make a chunk; 0 means 256 MB.
	ChunkSize int64
	// Whole names the sources not to cut into chunks, because their commands keep state across records.
	Whole []string
	// Depends are files or globs that the commands read by themselves. A change to one rebuilds every chunk.
	Depends []string

	// Read.Part slices files, divides Total and Budgets, and is passed on to commands.
	Read jsonl.ReadOptions
	// Field is where a record's text is; empty means "text".
	Field string
	// Scheme is called, at most once, if records have to be encoded or their tokens counted.
	Scheme func() (*tokenize.Scheme, error)
	// UseScheme has every record go through Scheme, even if no tokens need counting. Set
	// it for a Scheme that Composes or that changes masks, since only it knows the documents.
	UseScheme bool
	// Load returns the tokenizer that a stream's header names. NearDedup and Rejects need
	// it for the text of streams that the mix does not encode. If it is nil, that of Scheme serves.
	Load func(name string) (*tokenizer.Tokenizer, error)
	// Jobs is how many goroutines parse and count records.
	Jobs int

	// Progress may be nil. Package progress is the general way.
	Progress func(Progress)
	// Warn may be called from any goroutine.
	Warn func(string)
}

// Validate reports options that make no sense, in the words of mixjsonl's flags. It reads no input.
func (o *Options) Validate() error {
	switch {
	case len(o.Sources) == 0 || len(o.Sources) > dedup.MaxSources:
		return fmt.Errorf("name from 1 to %s; a glob in quotes is one", human.Plural(dedup.MaxSources, "source"))
	case !slices.Contains([]Unit{"", Tokens, Bytes, Docs}, o.By):
		return fmt.Errorf("--by takes tokens, bytes or docs, not %q", o.By)
	case !slices.Contains([]Policy{"", Stop, Drain, Repeat}, o.OnDry):
		return fmt.Errorf("--on-dry takes stop, drain or repeat, not %q", o.OnDry)
	case !slices.Contains([]string{"", "jsonl", "stream"}, o.To):
		return fmt.Errorf("--to takes jsonl or stream, not %q", o.To)
	case o.Cache != "" && o.To == "jsonl":
		return errors.New("--cache keeps ids, so the output is a token stream; leave out --to jsonl")
	case o.DType != "" && !o.encodes():
		return errors.New("--dtype is for the ids that the mix encodes; add --to stream, or leave it out")
	case o.Cache != "" && !o.Read.Part.Whole():
		return errors.New("--cache makes the whole mix, so --part and $TOKPIPE_PART go with it only under --fill")
	case min(o.Total, o.MaxEpochs, o.ShuffleBuffer, o.Memory, o.ChunkSize) < 0 || o.Scale != nil && o.Scale.Sign() <= 0:
		return errors.New("no count may be below zero, and --scale must be above it")
	case o.Shuffle && o.ShuffleBuffer > 0:
		return errors.New("choose one of --shuffle and --shuffle-buffer")
	case o.Shuffle && o.endless():
		return errors.New("this mix never ends, so it cannot be shuffled whole; give --total, or use --shuffle-buffer")
	}
	if err := store.RefuseURL(o.Cache, "give --cache a folder that every job can reach"); err != nil {
		return err
	}
	if err := o.checkSources(); err != nil {
		return err
	}
	return o.checkLimits()
}

// endless reports whether only its reader can end the mix.
func (o *Options) endless() bool {
	return o.OnDry == Repeat && o.MaxEpochs == 0 && o.Total == 0 && !o.allBudgeted()
}

func (o *Options) encodes() bool     { return o.To == "stream" || o.Cache != "" }
func (o *Options) weighted() bool    { return o.Sources[0].Weight != nil }
func (o *Options) allBudgeted() bool { return len(o.Budgets) == len(o.Sources) }

// compares reports whether a document may be dropped for being like another.
func (o *Options) compares() bool { return o.Dedup || o.NearDedup || len(o.Exclude) > 0 }

// weighs reports whether the amounts decide anything.
func (o *Options) weighs() bool {
	return o.Total > 0 || len(o.Budgets) > 0 || len(o.Sources) > 1 && !o.Sequential
}

func (o *Options) checkSources() error {
	known, pipes := map[string]bool{}, map[string]bool{}
	list := names(o.Sources)
	for i, s := range o.Sources {
		name, once := list[i], s.Command == "" && readsOnce(s.Path)
		switch {
		case (s.Path == "") == (s.Command == ""):
			return fmt.Errorf("source %d needs a path or a command", i+1)
		case !utf8.ValidString(s.Name) || strings.ContainsFunc(s.Name, unicode.IsControl):
			return fmt.Errorf("%q cannot be a name: use printable UTF-8", name)
		case once && pipes[s.Path]:
			return fmt.Errorf("%q is given twice, and can be read only once", s.Path)
		case known[name]:
			return fmt.Errorf("two sources are called %q; give each its own name with NAME=SOURCE", name)
		case (s.Weight != nil) != o.weighted():
			return fmt.Errorf("only one of %q and %q has a weight; give every source one, or none", list[0], name)
		case s.Weight != nil && s.Weight.Sign() <= 0:
			return fmt.Errorf("the weight of %q must be above zero", name)
		case once && o.OnDry == Repeat:
			return fmt.Errorf("--on-dry repeat cannot start %q again, since stdin and pipes are read once; use a file or cmd:COMMAND", name)
		}
		known[name], pipes[s.Path] = true, once
	}
	for _, path := range o.Exclude {
		if pipes[path] {
			return fmt.Errorf("%q is given twice, and can be read only once", path)
		}
		pipes[path] = readsOnce(path)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(o.Budgets)), o.Optional, o.Whole, o.KeepSource) {
		if !known[name] {
			return fmt.Errorf("no source is called %q; the names are %q%s", name, list, human.Suggest(name, list))
		}
	}
	return nil
}

func (o *Options) checkLimits() error {
	var sum int64
	for _, n := range o.Budgets {
		sum += n
		if n < 0 || sum < 0 {
			return errors.New("a budget is below zero, or their sum is above 9e18")
		}
	}
	if n := max(sum, o.Total); !scaleUp(n, o.Scale).IsInt64() {
		return fmt.Errorf("%s times this --scale is above 9e18", human.Exact(n))
	}
	if o.allBudgeted() && sum < o.Total {
		return fmt.Errorf("the budgets add up to %s, which is less than --total", human.Exact(sum))
	}
	return nil
}

// limit is this part's share of a total or budget.
func (o *Options) limit(n int64) int64 { return o.Read.Part.Share(scaleUp(n, o.Scale).Int64()) }

// target is this part's share of Total. Where the budgets make up the total, it
// is rounded as they are, or some parts could not reach it.
func (o *Options) target() int64 {
	if o.Total == 0 {
		return unlimited
	}
	share := o.limit(o.Total)
	if !o.allBudgeted() || o.Read.Part.Whole() {
		return share
	}
	var whole, here int64
	for _, n := range o.Budgets {
		whole, here = whole+n, here+o.limit(n)
	}
	if whole == o.Total {
		return here
	}
	return min(share, here)
}

// scaleUp multiplies n by a factor, if there is one, and rounds up.
func scaleUp(n int64, factor *big.Rat) *big.Int {
	x := big.NewInt(n)
	if factor == nil {
		return x
	}
	x, rest := x.QuoRem(x.Mul(x, factor.Num()), factor.Denom(), new(big.Int))
	return x.Add(x, big.NewInt(int64(rest.Sign())))
}

// readsOnce reports whether path is stdin, a pipe or a device.
func readsOnce(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.IsDir() && !store.IsFile(path)
}
