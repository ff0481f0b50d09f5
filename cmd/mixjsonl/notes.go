package main

import (
	"tokpipe/internal/partnote"
	"tokpipe/internal/tool"
	"tokpipe/pkg/mix"
)

// listenForNotes gives each command of a part an inbox. The function that it returns takes
// the notes of the sources that the mix used up: what the others lacked, it never asked for.
func listenForNotes(r *tool.Run, sources []mix.Source) func([]mix.SourceStats) {
	inboxes := make([]partnote.Inbox, len(sources))
	for i, s := range sources {
		if s.Command != "" && !r.Part.Whole() {
			inboxes[i] = partnote.NewInbox()
			sources[i].Command = inboxes[i].Command(s.Command)
		}
	}
	return func(stats []mix.SourceStats) {
		var ended []string
		for i, s := range stats {
			isUsedUp := s.Dry || s.Epochs > 1
			switch {
			case inboxes[i] != "":
				notes := inboxes[i].Take()
				if isUsedUp {
					r.Notes().Add(notes...)
				}
			case isUsedUp && sources[i].Path != "":
				ended = append(ended, sources[i].Path)
			}
		}
		r.ReadToEnd(ended...)
	}
}
