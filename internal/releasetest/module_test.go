package releasetest

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

// offline makes Go use only its module cache.
var offline = []string{"GOPROXY=off", "GOSUMDB=off", "GOWORK="}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds programs of its own, which the test's build flags do not reach")
	}
}

// Another module loads our whole module graph, of which a build of ours downloads only a part.
func skipUnlessDownloaded(t *testing.T) {
	download := exec.CommandContext(t.Context(), "go", "mod", "download")
	download.Env = append(download.Environ(), offline...)
	if out, err := download.CombinedOutput(); err != nil {
		t.Skipf("run go mod download first: %s", out)
	}
}

// TestAnotherModule follows docs/go.md: it builds the page's program in each of the page's ways.
func TestAnotherModule(t *testing.T) {
	skipIfShort(t)
	skipUnlessDownloaded(t)
	page := read(t, filepath.Join(clitest.Root(), "docs", "go.md"))
	programs, ways := codeBlocks(page, "go"), codeBlocks(page, "text")
	if len(programs) != 1 || len(ways) != 2 {
		t.Fatalf("the page has %d programs and %d ways to build", len(programs), len(ways))
	}
	records := quote(filepath.Join(testdata(), "in", "web.jsonl"))
	want := clitest.MustShell(t, t.TempDir(), "tokenize --to jsonl "+records+` | sed 's/.*"ids":\(.*]\).*/\1/; y/,/ /'`)

	for i, name := range []string{"replace", "workspace"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, filepath.Join(dir, "main.go"), programs[0])
			output(t, dir, offline, "bash", "-ec", strings.ReplaceAll(ways[i], "../tokpipe", quote(clitest.Root())))
			if got := clitest.MustShell(t, dir, `./ids "$TOKPIPE_TOKENIZER" <`+records); got != want {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
}

func codeBlocks(page, language string) []string {
	var blocks []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}
