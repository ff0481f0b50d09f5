package pipelinetest

import (
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

// TestToolsAgree holds the rules that must be the same in every tool. Each script must print want.
func TestToolsAgree(t *testing.T) {
	const start = `docs() { printf "{\"text\":\"$1 %s\"}\n" $(seq "$2"); }
refused() { if "$@" >out 2>err; then echo accepted; else echo refused $(wc -c <out); fi; }
docs a 3 >a.jsonl
`
	for name, c := range map[string]struct{ script, want string }{
		"a descriptor is written to": {`echo earlier >log; ln -s /dev/fd/3 link
			tokenize -q a.jsonl -o a.tok --stats /dev/stderr 2>>log
			hfstream -q a.jsonl -n 1 -o /dev/fd/1 >>log
			hfstream -q a.jsonl -n 1 -o link 3>>log
			head -2 log; grep -c '"a 1"' log; test -L link
			refused hfstream a.jsonl -o /dev/fd/9 9>&-`, "earlier { 2 refused 0"},
		"a descriptor is never replaced": {`: >log; ln log same
			refused hfstream a.jsonl --lock /dev/fd/3 3>>log
			test log -ef same; grep -c 'is a descriptor' err`, "refused 0 1"},
		"the summary follows stats on stderr": {`tokenize a.jsonl -o a.tok --stats /dev/stderr 2>&1 | tail -1 | cut -d, -f1`, "tokenize: 3 documents"},
		"stats and data need two places": {`refused tokenize --to jsonl a.jsonl --stats -
			refused tokenize a.jsonl --stats /dev/stdout
			refused tokenize a.jsonl --stats b -o ./b
			refused tokenize a.jsonl --stats out
			tokenize -q a.jsonl -o a.tok --stats - | head -1`, "refused 0 refused 0 refused 0 refused 0 {"},
		"stats never replace an input": {`cp "$TOKPIPE_TOKENIZER" t.json; ln -s a.jsonl link
			refused tokenize --count a.jsonl --stats a.jsonl
			refused tokenize --count --stats link <a.jsonl
			refused packbin a.jsonl -o c --stats a.jsonl
			refused tokenize --count -t t.json a.jsonl --stats t.json
			cmp a.jsonl <(docs a 3); cmp t.json "$TOKPIPE_TOKENIZER"`, "refused 0 refused 0 refused 0 refused 0"},
		"no run reads its own output": {`mixjsonl -q 'a*.jsonl' -o all.jsonl
			refused mixjsonl 'a*.jsonl' -o all.jsonl
			refused hfstream 'a*.jsonl' -o all.jsonl
			refused hfstream . -o all.jsonl
			hfstream -q a.jsonl all.jsonl >>all.jsonl 2>err || grep -c 'both an input' err
			mixjsonl -q --shuffle all.jsonl -o all.jsonl; wc -l <all.jsonl`, "refused 0 refused 0 refused 0 1 3"},
		"one path syntax": {`echo '{"Body":"hi","m":{"why?":"so"},"turns":[{"text":"a"},{"text":"b"}],"x.y":"z"}' >p.jsonl
			for path in body 'turns[-1].text' TURNS.0.text x.y 'm.why?' 'none?'; do
				cmp <(hfstream -q p.jsonl --field "$path" | tokenize -q --to raw) <(tokenize -q --field "$path" --to raw p.jsonl)
				mixjsonl -q --field "$path" p.jsonl | wc -l
			done`, "1 1 1 1 1 1"},
		"decode writes a nested field": {`echo '{"m":{"a":1,"b":"hi"},"t":[{"x":"p"},{"x":"q"}]}' >n.jsonl
			tokenize -q --field m.b n.jsonl | tokenize -q --decode --field m.b
			tokenize -q --field m.b n.jsonl | tokenize -q --decode --field 't[-1].x'
			tokenize -q --field m.b --to jsonl n.jsonl | tokenize -q --decode --field 't[-1].x'
			tokenize -q --field m.b --to jsonl n.jsonl | refused tokenize --decode --field m.a.c`,
			`{"m":{"b":"hi"}} {"t":[{"x":"hi"}]} {"m":{"a":1,"b":"hi"},"t":[{"x":"p"},{"x":"hi"}]} refused 0`},
		"decode writes where the path reads": {`put() { echo "{$1,\"ids\":[70]}" | tokenize -q --decode --field "$2"; }
			put '"M":{"b":"old","c":1}' m.b
			put '"x.y":"old","z":1' x.y
			put '"x.y":"old"' 'x.y?'
			put '"Why?":"old"' 'why?'`, `{"M":{"b":"g","c":1}} {"z":1,"x.y":"g"} {"x.y":"g"} {"Why?":"g"}`},
		"a first line that is not text can be skipped": {`printf 'caf\351\n{"ids":[70]}\n' >b.jsonl
			packbin -q --no-eos --skip-bad b.jsonl | od -An -tu2
			tokenize -q --decode --skip-bad b.jsonl`, `70 {"text":"g"}`},
		"stats never replace what is read by other means": {`mkdir d new; cp "$TOKPIPE_TOKENIZER" d/tokenizer.json
			tokenize -q a.jsonl | packbin -q -o c
			hfstream -q a.jsonl --lock l.json >out
			refused packbin verify c --stats c/manifest.json
			refused packbin cat c --stats c/train.bin
			refused tokenize -t d a.jsonl --stats d/tokenizer.json
			refused bpetrain audit -t d/tokenizer.json a.jsonl --stats d/tokenizer.json
			refused hfstream a.jsonl --lock l.json --stats l.json
			packbin cat -q c | refused packbin -o new --stats new/manifest.json
			packbin verify -q c; cmp d/tokenizer.json "$TOKPIPE_TOKENIZER"`, "refused 0 refused 0 refused 0 refused 0 refused 0 refused 0"},
		"a key may end in a question mark": {`echo '{"m":{"why?":"old"},"ids":[70]}' | tokenize -q --decode --field 'm.why?' | grep -c old || true`, "0"},
		"bad lines beyond a budget are not counted": {`tokenize -q --to jsonl a.jsonl >a.ids
			(echo bad; cat a.ids; echo bad; cat a.ids) | packbin -q --skip-bad --max-tokens 3 --stats s.json >out
			grep skipped s.json`, `"skipped": 1,`},
		"old pieces go": {`tokenize -q --pieces a.jsonl | tokenize -q --to jsonl | cmp - <(tokenize -q --to jsonl a.jsonl) && echo same`, "same"},
		"7.0 is an id": {`echo '{"ids":[70.0,7.1e1]}' >f.jsonl
			cmp <(tokenize -q --decode f.jsonl) <(echo '{"ids":[70,71]}' | tokenize -q --decode)
			packbin -q f.jsonl 2>err | od -An -tu2`, "70 71"},
		"BOS may equal EOS": {`tokenize -q --bos '<|endoftext|>' --to raw a.jsonl >a.raw
			tokenize --decode --bos '<|endoftext|>' a.raw --stats s.json -q | cmp - a.jsonl
			grep -E '^  "(docs|empty)"' s.json`, `"docs": 3, "empty": 0,`},
		"ids travel either way": {`echo '{"m":{"b":"hi<|endoftext|>"},"_special":true}
			{"m":{"b":"ho<|endoftext|>"}}' >s.jsonl
			for special in marked always never; do
				flags="-q --field m.b --special $special"
				tokenize $flags --to jsonl s.jsonl | packbin $flags -o j$special
				tokenize $flags s.jsonl | packbin -q -o s$special
				diff -r j$special s$special
			done
			packbin cat -q jmarked --doc 0 | tokenize -q --decode`, `{"text":"hi<|endoftext|>","_special":["<|endoftext|>"]}`},
		"a missing delimiter is named": {`echo '{"ids":[1,2,3]}' | packbin -q -o c 2>&1 | grep -c 'EOS.*1 document'
			echo '{"ids":[1,2,3]}' | packbin -q -o d --no-eos --dtype uint16 2>&1 | wc -c`, "1 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := strings.Join(strings.Fields(clitest.MustShell(t, t.TempDir(), start+c.script)), " ")
			if got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
