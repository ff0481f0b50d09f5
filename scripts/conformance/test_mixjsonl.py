"""mixjsonl on real text, against a plain Python mixer that counts with the tokenizers library."""

import hashlib
import json
import os
import pty
import subprocess
from fractions import Fraction

import pytest
from tokenizers import Tokenizer

from devkit import corpus, sh, tokenizer_file

WEIGHTS = {"prose": 75, "code": 15, "multi": 10}
FILES = " ".join(f"{name}:{weight}={corpus(name)}" for name, weight in WEIGHTS.items())


def using(tokenizer):
    return {"TOKPIPE_TOKENIZER": str(tokenizer_file(tokenizer))}


def digests(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}


def misses_in_either_order(folder, paths, flags=""):
    """Mix 20M tokens before and after tokenize, and return by how many points each source misses its share."""
    files = " ".join(f"{name}:{weight}={paths[name]}" for name, weight in WEIGHTS.items())
    commands = " ".join(f"'{name}:{weight}=cmd:tokenize {paths[name]}'" for name, weight in WEIGHTS.items())
    for order, mix in {"before": f"{files} | tokenize", "after": commands}.items():
        (folder / order).mkdir()
        sh(f"mixjsonl --total 20M --stats stats.json {flags} {mix} | packbin -o data --shard-tokens 5M", folder / order, using("gpt2"))
    assert digests(folder / "before/data") == digests(folder / "after/data")

    manifest = json.loads((folder / "before/data/manifest.json").read_text())
    stats = json.loads((folder / "before/stats.json").read_text())
    assert stats == json.loads((folder / "after/stats.json").read_text())
    assert manifest["total_tokens"] == stats["amount"] >= 20_000_000
    for source in stats["sources"]:
        packed = manifest["sources"][source["name"]]
        assert (packed["docs"], packed["tokens"]) == (source["docs"], source["amount"])
    return {name: 100 * manifest["sources"][name]["tokens"] / stats["amount"] - weight for name, weight in WEIGHTS.items()}


def test_no_source_leads_by_more_than_its_largest_document(tmp_path):
    tokenizer = Tokenizer.from_file(str(tokenizer_file("gpt2")))
    for name, miss in misses_in_either_order(tmp_path, {name: corpus(name) for name in WEIGHTS}).items():
        longest = sorted(corpus(name).read_bytes().splitlines(), key=len)[-20:]
        assert miss / 100 * 20_000_000 <= 1 + max(len(tokenizer.encode(json.loads(line)["text"])) for line in longest)


def test_shares_are_within_a_twentieth_of_a_point(tmp_path):
    # Documents are never cut, and one generated Go file alone is 1.8% of this mix. That one is left out.
    for name in WEIGHTS:
        sh(f"LC_ALL=C awk 'length < 100000' {corpus(name)} > {name}", tmp_path)
    misses = misses_in_either_order(tmp_path, {name: tmp_path / name for name in WEIGHTS}, "--dedup --shuffle --memory 16MiB")
    assert max(map(abs, misses.values())) <= 0.05, misses


def reference_mix(cost, total):
    files = {name: corpus(name).open("rb") for name in WEIGHTS}
    amounts = dict.fromkeys(WEIGHTS, 0)
    while sum(amounts.values()) < total:
        name = min(WEIGHTS, key=lambda name: Fraction(amounts[name], WEIGHTS[name]))
        record = json.loads(next(files[name]))
        amounts[name] += cost(record["text"])
        yield {**record, "_source": name}
    for file in files.values():
        file.close()


@pytest.mark.parametrize(
    ("name", "flags", "delimiters"), [("gpt2", "", 1), ("llama3", "--bos '<|begin_of_text|>'", 2), ("qwen3", "--no-eos", 0)]
)
def test_order_is_the_references(name, flags, delimiters):
    tokenizer = Tokenizer.from_file(str(tokenizer_file(name)))
    tokenizer.encode_special_tokens = True
    want = reference_mix(lambda text: len(tokenizer.encode(text, add_special_tokens=False)) + delimiters, 300_000)
    got = sh(f"mixjsonl --total 300k {flags} {FILES}", env=using(name))
    assert [json.loads(line) for line in got.splitlines()] == list(want)


def test_bytes_are_those_of_the_text():
    got = sh(f"mixjsonl --by bytes --total 20M {FILES}")
    assert [json.loads(line) for line in got.splitlines()] == list(reference_mix(lambda text: len(text.encode()), 20_000_000))


def test_dedup_sees_through_spelling(tmp_path):
    sh(f"head -n 2000 {corpus('multi')} > all; head -n 1000 all > first", tmp_path)
    texts = [json.loads(line)["text"] for line in (tmp_path / "all").read_bytes().splitlines()]
    (tmp_path / "ascii").write_text("".join(json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(texts)))
    got = sh("mixjsonl --dedup --sequential first ascii all", tmp_path)
    assert [json.loads(line)["text"] for line in got.splitlines()] == list(dict.fromkeys(texts))


def on_a_terminal(script):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe("bash", ["bash", "-c", script], {**os.environ, **using("gpt2"), "TERM": "xterm"})
    shown = subprocess.run(["cat"], stdin=terminal, capture_output=True, timeout=120, check=False).stdout  # ends with EIO
    os.close(terminal)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), shown.decode()


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ("", 2, "no input"),
        (f"'cmd:tokenize {corpus('code')}'", 2, "the output is binary"),
        ("'cmd:read -r password < /dev/tty'", 1, "cannot use the terminal"),
        (f"--by docs a:3={corpus('code')} 'b:1=cmd:head -n 9 {corpus('code')}; sleep 1' > /dev/null", 0, "/s; a "),
    ],
    ids=["stdin", "binary", "prompt", "progress"],
)
def test_terminal(args, status, message):
    got, shown = on_a_terminal(f"mixjsonl {args}")
    assert got == status and message in shown, shown
