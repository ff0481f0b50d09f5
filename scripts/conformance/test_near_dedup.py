"""mixjsonl --near-dedup on real text, beside datatrove's MinHash."""

import json
import random

import pytest
from datatrove.pipeline.dedup.minhash import MinhashDedupSignature
from datatrove.utils.text import simplify_text

from devkit import ROOT, WHOLE, corpus, sh, tokenizer_file

PEER = f"python {ROOT}/scripts/bench/peers/near_dedup.py"


def texts(name, every):
    with corpus(name).open("rb") as lines:
        return [json.loads(line)["text"] for number, line in enumerate(lines) if number % every == 0]


def write(path, documents):
    path.write_text("".join(json.dumps({"id": name, "text": text}) + "\n" for name, text in documents.items()))


def rejects(folder, arguments):
    sh(f"mixjsonl -q --near-dedup --rejects rejects.jsonl {arguments} > /dev/null", folder)
    return [json.loads(line) for line in (folder / "rejects.jsonl").read_bytes().splitlines()]


def edited(words, similarity, rng):
    """A copy of words in which a stretch is replaced, so that about that share of all their runs of five is in both."""
    runs = len(words) - 4
    lost = round(runs * (1 - similarity) / (1 + similarity))
    return words[: len(words) - lost] + ["".join(rng.choices("bcdfghjklmnpqrstvwxz", k=7)) for _ in range(lost)]


@pytest.mark.parametrize("length", [40, 300])
def test_planted_pairs_are_found_as_datatrove_finds_them(tmp_path, length):
    rng = random.Random(length)
    candidates = (simplify_text(text[: 12 * length]).split() for text in texts("prose", 2 if WHOLE else 20))
    starts = [words[:length] for words in candidates if len(words) >= length]
    starts = starts if WHOLE else starts[: 600 if length < 100 else 150]
    documents = {}
    for number, words in enumerate(starts):
        documents[f"{number}a"] = " ".join(words)
        documents[f"{number}b"] = " ".join(edited(words, (0.5, 0.8, 0.9)[number % 3], rng))
    write(tmp_path / "in.jsonl", documents)

    ours = {record["id"] for record in rejects(tmp_path, "in.jsonl")}
    sh(f"{PEER} datatrove in.jsonl kept.jsonl", tmp_path)
    theirs = documents.keys() - {json.loads(line)["id"] for line in (tmp_path / "kept.jsonl").read_bytes().splitlines()}

    # The similarity is that of datatrove's own shingles, and gives each pair's odds.
    shingles = MinhashDedupSignature(str(tmp_path / "unused")).get_shingles
    for level in range(3):
        numbers = range(level, len(starts), 3)
        odds = []
        for number in numbers:
            a, b = (set(shingles(documents[f"{number}{side}"]).flat) for side in "ab")
            odds.append(1 - (1 - (len(a & b) / len(a | b)) ** 8) ** 14)
        spread = sum(p * (1 - p) for p in odds) ** 0.5
        for name, dropped in {"mixjsonl": ours, "datatrove": theirs}.items():
            found = sum(f"{number}a" in dropped or f"{number}b" in dropped for number in numbers)
            print(f"{name} found {found} of {len(numbers)} pairs, where {sum(odds):.1f} are expected")
            assert abs(found - sum(odds)) <= 3 * spread + 0.01 * len(numbers) + 1, name


@pytest.mark.parametrize("name", ["prose", "code", "multi"])
def test_a_text_matches_what_datatrove_normalizes_it_to(tmp_path, name):
    originals = [text[:2000] for text in texts(name, 1 if WHOLE else 40)]
    originals = [text for text in originals if len(simplify_text(text).split()) >= 10]
    write(tmp_path / "originals.jsonl", dict(enumerate(originals)))
    write(tmp_path / "plain.jsonl", dict(enumerate(map(simplify_text, originals))))
    found = rejects(tmp_path, "--exclude originals.jsonl plain.jsonl")
    assert sum(record["_reason"] == "excluded" for record in found) >= 0.998 * len(originals) > 300


@pytest.mark.parametrize("tokenizer", ["gpt2", "qwen3", "llama2", "llama3", "gemma3", "deepseek_v3", "gptoss"])
def test_streams_lose_the_documents_that_records_do(tmp_path, tokenizer):
    sh(f"{{ head -n {10**9 if WHOLE else 1500} {corpus('multi')}; head -n 500 {corpus('code')}; }} > in.jsonl", tmp_path)
    sh(f"tokenize -q -t {tokenizer_file(tokenizer)} in.jsonl -o in.tok", tmp_path)
    records = [record["_match"]["document"] for record in rejects(tmp_path, "in.jsonl")]
    assert len(records) > 10
    assert records == [record["_match"]["document"] for record in rejects(tmp_path, f"-t {tokenizer_file(tokenizer)} in.tok")]


def test_make_drops_across_its_parts_and_watches_the_template(tmp_path):
    starts = [" ".join(text.split()[:40]) for text in texts("prose", 600)]
    replies = starts + [text.upper() for text in starts]
    rows = ({"messages": [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": reply}]} for reply in replies)
    (tmp_path / "chats.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "t.jinja").write_text("{% for m in messages %}{{ m.role }}: {{ m.content }}<|endoftext|>{% endfor %}")
    (tmp_path / "Makefile").write_text(
        f"SOURCES = chats\nchats.command = hfstream -q chats.jsonl\nTOKENIZER = {tokenizer_file('gpt2')}\nPARTS = 3\n"
        f"TOKENIZE_FLAGS = --chat-template t.jinja\nMIX_FLAGS = --near-dedup\ninclude {ROOT}/scripts/corpus.mk\n"
    )
    env = {"MAKEFLAGS": "", "TOKPIPE_CHUNK_SIZE": "4kB", "TOKPIPE_TOKENIZER": str(tokenizer_file("gpt2"))}
    sh("make; make -q", tmp_path, env)
    stats = json.loads((tmp_path / "corpus/manifest.json").read_text())["meta"]["mix"]
    assert stats["docs"] == stats["near_duplicates"] == len(starts)
    sh(
        "mixjsonl --chat-template t.jinja --near-dedup chats=chats.jsonl | tokenize --chat-template t.jinja | packbin -o pipe",
        tmp_path,
        env,
    )
    sh("diff -r -x '*.json' pipe corpus; echo >> t.jinja; ! make -q", tmp_path, env)
