// Package clitest runs the real binaries in real shell pipelines, for tests.
package clitest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
	"github.com/rogpeppe/go-internal/testscript"
)

// Tools are the names of all the tools.
func Tools() []string {
	return []string{"hfstream", "synthgen", "siftjsonl", "bpetrain", "tokenize", "mixjsonl", "packbin"}
}

var built sync.Map // tool name to func() error

// Root is the repository's top folder.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Tokenizer is a small byte-level BPE tokenizer.json whose one special token is
// <|endoftext|>. It is $TOKPIPE_TOKENIZER in every script, so no test needs the network.
func Tokenizer() string { return filepath.Join(Root(), "pkg", "tokenizer", "testdata", "gpt2.json") }

func buildTags() string {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			return setting.Value
		}
	}
	return ""
}

func binDir() string { return filepath.Join(Root(), ".cache", "testbin", "tags-"+buildTags()) }

// Tool builds one of the tools, with the test's own build tags, and returns its path.
func Tool(t testing.TB, name string) string {
	t.Helper()
	build, _ := built.LoadOrStore(name, sync.OnceValue(func() error {
		if err := os.MkdirAll(binDir(), 0o777); err != nil {
			return err
		}
		unlock, err := lockedfile.MutexAt(filepath.Join(binDir(), name+".lock")).Lock()
		if err != nil {
			return err
		}
		defer unlock()
		// Debug information is much of the time that linking takes.
		cmd := exec.Command("go", "build", "-ldflags=-s -w", "-tags", buildTags(), "-o", binDir(), "./cmd/"+name)
		cmd.Dir = Root()
		if out, err := cmd.CombinedOutput(); err != nil {
			return errors.New(string(out))
		}
		return nil
	}))
	if err := build.(func() error)(); err != nil {
		t.Fatalf("building %s: %v", name, err)
	}
	return filepath.Join(binDir(), name)
}

// Env is an environment with the tools on its PATH, home as its home, and no way to the Hub or to AWS.
func Env(home string) []string {
	return []string{
		"PATH=" + binDir() + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home,
		"TOKPIPE_TOKENIZER=" + Tokenizer(),
		"HF_HUB_OFFLINE=1",
		"AWS_ENDPOINT_URL=http://127.0.0.1:9",
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

func buildMentioned(t testing.TB, script string) {
	t.Helper()
	for _, name := range Tools() {
		if strings.Contains(script, name) {
			Tool(t, name)
		}
	}
}

// Cases is how many seeded cases to run: usual, unless $TOKPIPE_TEST_CASES says otherwise.
// The tools are built apart from the test, so it takes GOFLAGS=-race to check them for races.
func Cases(usual int) int {
	if n, err := strconv.Atoi(os.Getenv("TOKPIPE_TEST_CASES")); err == nil {
		return n
	}
	return usual
}

// Result is how a script ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Shell runs script under bash in dir, with the tools that it mentions built
// and on its PATH. pipefail is off unless the script sets it.
func Shell(t testing.TB, dir, script string) Result {
	t.Helper()
	buildMentioned(t, script)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, Env(t.TempDir()), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || err != nil && !exited {
		t.Fatalf("%s\nhung or could not run: %v\n%s", script, err, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// MustShell is Shell under set -euo pipefail, for a script that has to succeed. It returns stdout.
func MustShell(t testing.TB, dir, script string) string {
	t.Helper()
	r := Shell(t, dir, "set -euo pipefail\n"+script)
	if r.Status != 0 {
		t.Fatalf("%s\nstatus %d\n%s", script, r.Status, r.Stderr)
	}
	return r.Stdout
}

// Scripts runs each testdata/script/*.txtar of the calling package under testscript.
func Scripts(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join("testdata", "script", "*.txtar"))
	for _, file := range files {
		script, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		buildMentioned(t, string(script))
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(e *testscript.Env) error {
			e.Vars = append(e.Vars, Env(filepath.Join(e.WorkDir, ".home"))...)
			e.Setenv("ROOT", Root())
			return nil
		},
	})
}
