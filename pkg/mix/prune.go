package mix

import (
	"context"
	"errors"
	"fmt"

	"tokpipe/internal/human"
	"tokpipe/pkg/mix/internal/cache"
)

// PruneStats is what Prune did.
type PruneStats struct {
	Removed int64 `json:"removed_bytes"`
	Kept    int64 `json:"kept_bytes"`
}

// String is the summary line.
func (s PruneStats) String() string {
	return fmt.Sprintf("removed %s from the cache, and kept %s", human.Size(s.Removed), human.Size(s.Kept))
}

// Prune removes from opt.Cache each chunk that none of the sources has now, whatever their weights.
func Prune(ctx context.Context, opt Options) (PruneStats, error) {
	if opt.Cache == "" {
		return PruneStats{}, errors.New("--prune needs --cache DIR")
	}
	m, err := newMixer(ctx, opt)
	if err != nil {
		return PruneStats{}, err
	}
	defer m.release()
	if err := m.startWorkers(); err != nil {
		return PruneStats{}, err
	}
	for _, s := range m.sources {
		// A source that cannot be asked now, as when the Hub is down, would lose all that it has.
		v, err := m.surveyOf(m.ctx, s)
		if err == nil && v.failure != "" {
			err = fmt.Errorf("%s cannot say what it uses, so nothing is removed: %s", s.Name, v.failure)
		}
		if err != nil {
			return PruneStats{}, err
		}
	}
	usage, err := cache.Measure(opt.Cache, m.keysInUse(), true)
	return PruneStats{Removed: usage.Unused, Kept: usage.Used}, err
}

func (m *mixer) keysInUse() map[cache.Folder]map[string]bool {
	all := map[cache.Folder]map[string]bool{}
	for _, s := range m.sources {
		v := s.survey
		if v == nil {
			continue
		}
		if all[v.folder] == nil {
			all[v.folder] = map[string]bool{stoppedKey: true}
		}
		all[v.folder][v.wholeKey()] = true
		for i := range v.pieces {
			all[v.folder][v.key(i)] = true
		}
	}
	return all
}
