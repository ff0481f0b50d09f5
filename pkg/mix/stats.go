package mix

import (
	"fmt"
	"strings"
	"time"

	"tokpipe/internal/human"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/progress"
)

const (
	reportEvery = 100 * time.Millisecond
	// mostListed keeps a line short when a shell has made a source of each of a thousand files.
	mostListed = 16
)

// Stats is what went into a mix. For a mix that ran to its end, it depends on the input and the options alone.
type Stats struct {
	// By is the unit of the amounts. It is Bytes where records had no need to be weighed in Tokens.
	By Unit `json:"by"`
	// Tokenizer is the one that counted the tokens, or that made the streams.
	Tokenizer string `json:"tokenizer,omitempty"`
	// Docs leaves out the records whose text is empty, which pass through and weigh nothing.
	Docs       int64 `json:"docs"`
	Amount     int64 `json:"amount"`
	Duplicates int64 `json:"duplicates"`
	Empty      int64 `json:"empty"`
	jsonl.Counts
	// Failed names the optional sources that failed.
	Failed  []string      `json:"failed"`
	Sources []SourceStats `json:"sources"`
}

// SourceStats is what one source gave.
type SourceStats struct {
	Name   string `json:"name"`
	Docs   int64  `json:"docs"`
	Amount int64  `json:"amount"`
	// ShareWanted and ShareReached are from 0 to 1. A plain sequential mix wants no shares.
	ShareWanted  *float64 `json:"share_wanted"`
	ShareReached float64  `json:"share_reached"`
	// Epochs is how often the source was started.
	Epochs     int64 `json:"epochs"`
	Duplicates int64 `json:"duplicates"`
	Empty      int64 `json:"empty"`
	// Budget is scaled, and this part's share. Short is how far Amount is below it.
	Budget *int64 `json:"budget,omitempty"`
	Short  int64  `json:"short,omitempty"`
	// Dry says that the source had nothing left when its turn came.
	Dry bool `json:"dry"`
	// Failed says that an optional source failed, and Error how.
	Failed bool   `json:"failed"`
	Error  string `json:"error,omitempty"`
}

// Progress is how far a mix has come.
type Progress struct {
	// Phase is empty while mixing, and "shuffling" while a shuffle is written out.
	Phase string
	// Done of Total, which is 0 if unknown.
	Done, Total int64
	Unit        Unit
	// Shares is the mix so far, such as "web 75.0%, code 25.0%".
	Shares string
}

func (m *mixer) stats() Stats {
	all := Stats{By: m.unit, Tokenizer: m.tokenizer, Amount: m.amount, Counts: m.counts, Failed: []string{}}
	sum := totalWeight(m.sources)
	for _, s := range m.sources {
		one := s.SourceStats
		one.ShareReached = m.shareReached(s)
		if !m.opt.Sequential || m.opt.weighted() || m.opt.allBudgeted() {
			wanted, _ := shareOf(s, sum).Float64()
			one.ShareWanted = &wanted
		}
		if one.Budget != nil {
			one.Short = max(*one.Budget-one.Amount, 0)
		}
		if one.Failed {
			all.Failed = append(all.Failed, one.Name)
		}
		if s.parcel != nil && s.taken > 0 {
			all.Add(s.parcel.facts[s.taken-1].counts)
		}
		all.Docs += one.Docs
		all.Duplicates += one.Duplicates
		all.Empty += one.Empty
		all.Sources = append(all.Sources, one)
	}
	return all
}

func (m *mixer) shareReached(s *lane) float64 { return float64(s.Amount) / float64(max(m.amount, 1)) }

func (m *mixer) report() {
	if time.Since(m.reported) < reportEvery {
		return
	}
	m.reported = time.Now()
	p := Progress{Done: m.amount, Unit: m.unit}
	if m.opt.Total > 0 {
		p.Total = m.total
	} else if m.opt.allBudgeted() {
		for _, s := range m.sources {
			if s.Dry || s.Failed {
				p.Total += s.Amount
			} else {
				p.Total += max(s.limit, s.Amount)
			}
		}
	}
	var shares []string
	for _, s := range m.sources[:min(len(m.sources), mostListed)] {
		shares = append(shares, fmt.Sprintf("%s %.1f%%", s.Name, 100*m.shareReached(s)))
	}
	p.Shares = strings.Join(shares, ", ")
	m.send(p)
}

func (m *mixer) send(p Progress) {
	progress.Send(m.ctx, progress.Report{Phase: p.Phase, Done: p.Done, Total: p.Total, Unit: string(p.Unit), Note: p.Shares})
	if m.opt.Progress != nil {
		m.opt.Progress(p)
	}
}

func (m *mixer) reportShuffle(left, all int64) {
	if m.opt.Shuffle {
		m.send(Progress{Phase: "shuffling", Done: all - left, Total: all, Unit: Docs})
	}
}

func (u Unit) format(n int64) string {
	if u == Docs {
		return human.Plural(n, "document")
	}
	return human.Plural(n, strings.TrimSuffix(string(u), "s"))
}

// size writes documents and, unless that says the same, the amount.
func (u Unit) size(docs, amount int64) string {
	if u == Docs {
		return u.format(docs)
	}
	return Docs.format(docs) + ", " + u.format(amount)
}

// String is the summary line.
func (s Stats) String() string {
	line := s.By.size(s.Docs, s.Amount)
	if s.Tokenizer != "" {
		line += " (" + s.Tokenizer + ")"
	}
	if s.Empty > 0 {
		line += ", " + human.Plural(s.Empty, "empty record") + " passed on"
	}
	line += s.Counts.String()
	for i, source := range s.Sources {
		if i == mostListed {
			return line + fmt.Sprintf("; %d more in --stats", len(s.Sources)-i)
		}
		line += "; " + source.describe(s.By)
	}
	return line
}

func (s SourceStats) describe(unit Unit) string {
	line := fmt.Sprintf("%s: %s, %.2f%%", s.Name, unit.size(s.Docs, s.Amount), 100*s.ShareReached)
	if s.ShareWanted != nil {
		line += fmt.Sprintf(" (wanted %.2f%%)", 100**s.ShareWanted)
	}
	line += ", " + human.Plural(s.Epochs, "epoch") + ", " + human.Plural(s.Duplicates, "duplicate")
	if s.Failed {
		line += ", failed"
	} else if s.Dry {
		line += ", ran dry"
	}
	if s.Short > 0 {
		line += ", " + human.Exact(s.Short) + " short of its budget"
	}
	return line
}
