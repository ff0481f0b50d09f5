package synth

import (
	"math/bits"
	"path"
	"slices"
	"strconv"
	"strings"

	"tokpipe/pkg/synth/internal/conv"
	"tokpipe/pkg/synth/internal/lang"
)

// folder is one that a tree may have, with the files that it may hold, in order.
type folder struct {
	name     string
	files    []string
	contents []lang.Scene
}

// tree is a project's folders: for each, a bit for each file that exists.
type tree [3]struct {
	*folder
	has uint
}

// files plays the conversations about a generated tree. The scenes have the
// words; every listing, and whether a path exists, comes from the tree.
type files struct {
	folders []folder

	root, dir, path, name, listing, names, total    lang.Shared
	plant, showRoot, list, present, absent          lang.Scene
	read, readListed, readMissing, readAfterMissing lang.Scene
}

func hookFiles(p *lang.Program) {
	f := &files{
		root: p.Shared("root"), dir: p.Shared("dir"), path: p.Shared("path"), name: p.Shared("file"),
		listing: p.Shared("listing"), names: p.Shared("file_names"), total: p.Shared("file_count"),
	}
	f.plant, f.showRoot, f.list = p.Scene("plant"), p.Scene("show_root"), p.Scene("list_folder")
	f.present, f.absent = p.Scene("present"), p.Scene("absent")
	f.read, f.readListed = p.Scene("read"), p.Scene("read_listed")
	f.readMissing, f.readAfterMissing = p.Scene("read_missing"), p.Scene("read_after_missing")
	for _, row := range p.Rows("folder") {
		d := folder{name: row[0], files: strings.Fields(row[1])}
		slices.Sort(d.files)
		for _, file := range d.files {
			d.contents = append(d.contents, p.Scene(d.name+"_"+path.Ext(file)[1:]))
		}
		f.folders = append(f.folders, d)
	}
	slices.SortFunc(f.folders, func(a, b folder) int { return strings.Compare(a.name, b.name) })
	p.Hook("explore", f.explore)
}

// grow draws a tree. Each folder has at least two of its files, and lacks at least one.
func (f *files) grow(m *lang.Machine) (t tree) {
	m.Play(f.plant)
	next := 0
	for i := range t {
		next += m.Below(min(len(f.folders)/2, len(f.folders)-next-(len(t)-1-i)))
		t[i].folder = &f.folders[next]
		next++
		for n := len(t[i].files); bits.OnesCount(t[i].has) < 2 || bits.OnesCount(t[i].has) == n; {
			t[i].has = uint(m.Below(1 << n))
		}
	}
	return t
}

func (f *files) explore(m *lang.Machine) {
	t := f.grow(m)
	if m.Below(6) == 0 {
		m.Set(f.listing, t[0].name, "/\n", t[1].name, "/\n", t[2].name, "/")
		m.Set(f.names, t[0].name, ", ", t[1].name, " and ", t[2].name)
		m.Play(f.showRoot)
	}
	d := t[m.Below(len(t))]
	dir := m.Text(f.dir)
	*dir = append(append(append((*dir)[:0], *m.Text(f.root)...), '/'), d.name...)
	f.listDir(m, d.folder, d.has)
	switch m.Below(10) {
	case 0, 1:
		m.Play(f.list)
	case 2, 3:
		m.Play(f.list)
		m.Play(d.contents[f.choose(m, d.folder, d.has)])
		m.Play(f.readListed)
	case 4:
		if d.has>>f.choose(m, d.folder, 1<<len(d.files)-1)&1 != 0 {
			m.Play(f.present)
		} else {
			m.Play(f.absent)
		}
	case 5:
		f.choose(m, d.folder, ^d.has&(1<<len(d.files)-1))
		m.Play(f.readMissing)
		if m.Below(2) == 0 {
			m.Play(d.contents[f.choose(m, d.folder, d.has)])
			m.Play(f.readAfterMissing)
		}
	default:
		m.Play(d.contents[f.choose(m, d.folder, d.has)])
		m.Play(f.read)
	}
}

// listDir sets what list_dir returns, the same names as a phrase, and their number.
func (f *files) listDir(m *lang.Machine, d *folder, has uint) {
	listing, names, total := m.Text(f.listing), m.Text(f.names), m.Text(f.total)
	*listing, *names = (*listing)[:0], (*names)[:0]
	*total = strconv.AppendInt((*total)[:0], int64(bits.OnesCount(has)), 10)
	for ; has != 0; has &= has - 1 {
		file, separator := d.files[bits.TrailingZeros(has)], ", "
		if has&(has-1) == 0 {
			separator = " and "
		}
		*listing, *names = conv.AppendItem(*listing, "\n", file), conv.AppendItem(*names, separator, file)
	}
}

// choose draws one of the files in a set, and makes it the one that is spoken of.
func (f *files) choose(m *lang.Machine, d *folder, set uint) int {
	for range m.Below(bits.OnesCount(set)) {
		set &= set - 1
	}
	i, path := bits.TrailingZeros(set), m.Text(f.path)
	m.Set(f.name, d.files[i])
	*path = append(append(append((*path)[:0], *m.Text(f.dir)...), '/'), d.files[i]...)
	return i
}
