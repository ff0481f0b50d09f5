package build

import (
	"maps"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/index"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/corpus/trainers"
	"tokpipe/pkg/shard/internal/folder"
)

// directory stages the files of a corpus, and then puts them in place.
type directory struct {
	path      string
	folder    *folder.Folder
	m         *manifest.Manifest
	jobs      int
	old       []string
	splits    [2]*series
	indexFile *folder.File
	index     orderedIndex
}

func openDirectory(cfg Config, m *manifest.Manifest) (*directory, error) {
	f, err := folder.Open(cfg.Dir, cfg.Jobs > 1, cfg.Warn)
	if err != nil {
		return nil, err
	}
	d := &directory{path: cfg.Dir, folder: f, m: m, jobs: cfg.Jobs}
	// A run that died had no corpus to show, so its rerun needs no --force.
	if d.old, err = oldFiles(cfg.Dir, cfg.Force || f.Resumed); err == nil {
		err = d.checkRoom(d.firstNames())
	}
	if err == nil {
		d.indexFile, err = f.Create(manifest.IndexName, nil)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	d.index.w = index.NewWriter(d.indexFile)
	return d, nil
}

// firstNames are those of the files that can be foreseen.
func (d *directory) firstNames() []string {
	names := []string{manifest.Name, manifest.IndexName, manifest.MetaName}
	format, layout := d.m.FileFormat(), d.m.Layout()
	for _, split := range manifest.Splits {
		shard := format.Path(layout, split, 0)
		if split == formats.Train || layout.HasVal {
			names = append(append(names, shard), format.Sidecars(shard)...)
		}
	}
	return names
}

func (d *directory) commit() error {
	m := d.m
	var others []*folder.File
	for _, s := range d.splits {
		err := s.close()
		if err == nil && m.Layout().MaskFiles {
			err = s.writeMasks()
		}
		if err != nil {
			return err
		}
	}
	if err := d.folder.Wait(); err != nil {
		return err
	}
	for _, s := range d.splits {
		for _, shard := range s.shards {
			listed := manifest.Shard{File: shard.file.File, Split: s.split, Tokens: shard.tokens, Rows: shard.rows}
			others = append(others, shard.sidecars...)
			if shard.mask != nil {
				listed.Mask = shard.mask.Path
				others = append(others, shard.mask)
			}
			m.Shards = append(m.Shards, listed)
		}
	}
	extras, err := d.stageExtra()
	if err != nil {
		return err
	}
	others = append(others, extras...)
	meta, err := d.stage(manifest.MetaName, d.encodeMeta)
	if err != nil {
		return err
	}
	others = append(others, meta, d.indexFile)
	names := m.Paths()
	for _, file := range others {
		names = append(names, file.Path)
	}
	if err := d.closeIndex(names); err != nil {
		return err
	}
	for _, file := range others {
		m.Files = append(m.Files, file.File)
	}
	if _, err := d.stage(manifest.Name, m.Encode); err != nil {
		return err
	}
	if err := d.checkRoom(append(names, manifest.Name)); err != nil {
		return err
	}
	return d.folder.Commit(d.old)
}

// stageExtra writes the further file that a trainer needs, if one was named that does.
func (d *directory) stageExtra() ([]*folder.File, error) {
	t := trainers.ByName(d.m.Settings.Trainer)
	if t == nil {
		return nil, nil
	}
	data := t.Extra(d.m.Tokenizer)
	if data == nil {
		return nil, nil
	}
	file, err := d.stage(t.Facts().Extra, func() ([]byte, error) { return data, nil })
	return []*folder.File{file}, err
}

func (d *directory) closeIndex(names []string) error {
	if err := d.index.drain(0); err != nil {
		return err
	}
	if err := d.index.w.Close(names); err != nil {
		return err
	}
	if err := d.indexFile.Close(nil); err != nil {
		return err
	}
	return d.folder.Wait()
}

func (d *directory) stage(name string, encode func() ([]byte, error)) (*folder.File, error) {
	data, err := encode()
	if err != nil {
		return nil, err
	}
	file, err := d.folder.Create(name, data)
	if err != nil {
		return nil, err
	}
	return file, file.Close(data)
}

// MetaKeys are the keys of meta.json that are not the user's.
var MetaKeys = []string{"n_tokens", "seq_len", "vocab_size", "path"}

func (d *directory) encodeMeta() ([]byte, error) {
	m, train := d.m, d.splits[0]
	meta := map[string]any{}
	for key, value := range m.Meta {
		meta[key] = value
	}
	var tokens int64
	for _, shard := range train.shards {
		tokens += shard.tokens
	}
	path := m.FileFormat().Path(train.layout, train.split, formats.Any)
	if len(train.shards) == 1 {
		path = train.shards[0].file.Path
	}
	maps.Copy(meta, map[string]any{"n_tokens": tokens, "seq_len": nil, "vocab_size": m.Tokenizer.VocabSize, "path": path})
	if m.Layout().MaskFiles && meta["mask_path"] == nil { // The key was free for --meta before there were masks.
		meta["mask_path"] = formats.MaskPath(path)
	}
	if m.Row() > 0 {
		meta["seq_len"] = m.Settings.SeqLen
	}
	return jsonx.MarshalIndent(meta)
}
