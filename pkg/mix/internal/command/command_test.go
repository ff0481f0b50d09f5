package command

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"tokpipe/pkg/part"
)

func start(ctx context.Context, t *testing.T, script string, p part.Part) *Process {
	t.Helper()
	c, err := Start(ctx, script, p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

func alive(id int) bool {
	return slices.ContainsFunc(listProcesses(), func(p process) bool { return p.id == id })
}

func TestOutputAndStatus(t *testing.T) {
	t.Setenv("TOKPIPE_PART", "7/9")
	for _, c := range []struct {
		script        string
		part          part.Part
		output, fault string
	}{
		{script: "echo a | tr a b; cat", output: "b\n"},
		{script: "echo a; exit 3", output: "a\n", fault: "exit status 3"},
		{script: "false | cat", fault: "exit status 1"},
		{script: "kill -9 $$", fault: "killed"},
		{script: "exec >&-; sleep 0.1; exit 4", fault: "exit status 4"},
		{script: "sleep 600 & echo a; exit 5", output: "a\n", fault: "exit status 5"},
		{script: "(sleep 0.1; echo late) & echo a", output: "a\nlate\n"},
		{script: `echo "${TOKPIPE_PART-none}"`, output: "none\n"},
		{script: `echo "$TOKPIPE_PART"`, part: part.Part{Index: 1, Count: 4}, output: "1/4\n"},
	} {
		output, err := io.ReadAll(start(t.Context(), t, c.script, c.part))
		if string(output) != c.output || (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: %q, %v", c.script, output, err)
		}
	}
}

func TestStopEndsEveryDescendant(t *testing.T) {
	const sleeper = `sh -c 'echo $$; exec sleep 600'`
	for name, script := range map[string]string{
		"sleep":   "(" + sleeper + " | cat) | cat",
		"trap":    "trap '' TERM PIPE; " + sleeper + " | cat",
		"sh":      sleeper + " &",
		"timeout": "timeout 600 " + sleeper + " | cat",
		"setsid":  "setsid " + sleeper + " & wait",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(name); err != nil && name != "trap" {
				t.Skip(err)
			}
			t.Parallel()
			ctx, interrupt := context.WithCancel(t.Context())
			c := start(ctx, t, script, part.Part{})
			output := bufio.NewReader(c)
			var id int
			if _, err := fmt.Fscanln(output, &id); err != nil || !alive(id) {
				t.Fatalf("process %d did not start: %v", id, err)
			}
			interrupt()
			if _, err := output.ReadByte(); err == nil {
				t.Error("a read went on")
			}
			c.Stop()
			if alive(id) || alive(c.guard.Process.Pid) {
				t.Error("a process is left")
			}
		})
	}
}

func TestGuardCleansUpIfWeDie(t *testing.T) {
	c := start(t.Context(), t, `trap '' TERM; sh -c 'echo $$; exec sleep 600' | cat`, part.Part{})
	var id int
	if _, err := fmt.Fscanln(c, &id); err != nil {
		t.Fatal(err)
	}
	c.lifeline.Close() // as the kernel would
	for deadline := time.Now().Add(time.Minute); alive(id); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a process is left")
		}
	}
}
