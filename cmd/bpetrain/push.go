package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/store"
	"tokpipe/internal/tool"
	"tokpipe/pkg/hub"
)

var pushCommand = &cli.Command{
	Name: "push", Usage: "upload a file or a folder to a repo on the Hub, in one commit",
	UsageText: "bpetrain audit -t my-tokenizer held-out.jsonl && bpetrain push --create owner/name my-tokenizer\n" +
		"bpetrain push REPO FILE|DIR",
	Flags: slices.Concat(
		tool.Group("Repo",
			tool.ChoiceFlag("repo-type", "model", "the `KIND` of repo", "model", "dataset"),
			tool.Switch("create", "make the repo if it does not exist"),
			tool.Switch("private", "make a new repo private, and refuse a public one"),
		),
		tool.Group("Commit",
			&cli.StringFlag{Name: "path", DefaultText: "its own name",
				Usage: "put the file at `PATH` in the repo, or under it if it ends in /; a folder's files go under it, or else to the top"},
			&cli.StringFlag{Name: "revision", Value: "main", Usage: "commit to `BRANCH`"},
			&cli.StringFlag{Name: "message", Usage: "describe the commit with `TEXT`"},
		),
		tool.ReportFlags()),
	Action: tool.Action(push),
}

func push(r *tool.Run) error {
	if r.NArg() != 2 {
		return tool.Usagef("push takes a repo and a file or a folder: bpetrain push owner/name tokenizer.json")
	}
	repo, file := hub.Repo{ID: r.Args().Get(0), Dataset: r.String("repo-type") == "dataset"}, r.Args().Get(1)
	if id, ok := strings.CutPrefix(repo.ID, "datasets/"); ok && strings.Contains(id, "/") { // as -t spells it
		repo = hub.Repo{ID: id, Dataset: true}
	}
	to := hub.Upload{Repo: repo, Path: r.String("path"), Branch: r.String("revision"), Message: r.String("message"),
		Create: r.Bool("create"), Private: r.Bool("private")}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return pushFolder(r, to, file)
	}
	if to.Path == "" || strings.HasSuffix(to.Path, "/") {
		to.Path += filepath.Base(file)
	}
	if err := to.Check(); err != nil {
		return tool.Usagef("%w", err)
	}
	if !store.IsFile(file) { // what comes through a pipe may be cut off
		return cmp.Or(store.Check(file), fmt.Errorf("%s is not a regular file; save it first", file))
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return fmt.Errorf("%s is empty, so whatever should have written it failed", file)
	}
	return r.Finish(hub.New(r.Warn).Upload(r.Ctx, to, data))
}

func pushFolder(r *tool.Run, to hub.Upload, dir string) error {
	to.Path = strings.TrimSuffix(to.Path, "/")
	if to.Path == "." {
		to.Path = ""
	}
	checked := to
	checked.Path = cmp.Or(to.Path, "tokenizer.json")
	if err := checked.Check(); err != nil {
		return tool.Usagef("%w", err)
	}
	return r.Finish(hub.New(r.Warn).UploadFolder(r.Ctx, to, dir))
}
