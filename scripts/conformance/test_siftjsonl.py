"""siftjsonl --rules against datatrove with spaCy."""

import itertools
import json

import pytest
from datatrove.utils.text import PUNCTUATION_SET, split_into_sentences, split_into_words

import datatrove_rules
import devkit
import gen_sift_classes
import sift_pages

# datatrove takes about ten seconds for each megabyte.
CORPUS_BYTES = 10_000_000 if devkit.WHOLE else 400_000

# The form of FineWeb-2's files, with thresholds of our own.
LANGUAGE_FILE = """\
dup_line_frac: 0.25
dup_n_grams:
- - 5
  - 0.2
- - 8
  - 0.09
language_score: 0.8
line_punct_thr: -1
max_avg_word_length: 14
max_non_alpha_words_ratio: 0.7
min_avg_word_length: 2
new_line_ratio: 0.2
stopwords:
- some
- 'no'
- "caf\\xE9"
- the
top_n_grams:
- - 2
  - 0.3
- - 4
  - 0.1
"""


def annotate(rules, texts):
    records = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    annotated = [json.loads(line) for line in devkit.sh(f"siftjsonl -q --rules {rules} --annotate", stdin=records).splitlines()]
    # A plain run stops at the first rule that fails, and must come to the same.
    kept = devkit.sh(f"siftjsonl -q --rules {rules}", stdin=records).strip().splitlines()
    assert [json.loads(line)["text"] for line in kept] == [r["text"] for r in annotated if r["_reason"] is None]
    return annotated


def verdicts(rules, texts):
    """Ours and datatrove's, each a list of (reason, text)."""
    steps = datatrove_rules.filters(rules)
    return [(r["_reason"], r["text"]) for r in annotate(rules, texts)], [datatrove_rules.judge(steps, text) for text in texts]


def prose(size):
    with devkit.corpus("prose").open() as lines:
        return [json.loads(line)["text"] for line in lines.readlines(size)]


def test_each_rule_drops_its_page():
    pages = sift_pages.by_reason()
    ours, theirs = verdicts("fineweb", list(pages.values()))
    assert [reason for reason, _ in theirs] == list(pages)
    assert ours == theirs


@pytest.mark.parametrize("rules", ["gopher", "c4", "fineweb", "file"])
def test_written_pages(rules, tmp_path):
    if rules == "file":
        rules = str(tmp_path / "eng_Latn.yml")
        (tmp_path / "eng_Latn.yml").write_text(LANGUAGE_FILE)
    pages = sift_pages.traps() + [page for page in sift_pages.by_reason().values() if len(page) < 10_000]
    ours, theirs = verdicts(rules, pages)
    assert ours == theirs
    assert any(reason is None for reason, _ in ours)


def test_real_text():
    ours, theirs = verdicts("fineweb", prose(CORPUS_BYTES))
    pairs = list(zip(ours, theirs, strict=True))
    assert sum((a[0] is None) == (b[0] is None) for a, b in pairs) >= 0.993 * len(pairs)
    assert sum(a[0] == b[0] for a, b in pairs) >= 0.985 * len(pairs)
    both_keep = [(a[1], b[1]) for a, b in pairs if a[0] is None and b[0] is None]
    assert len(both_keep) > len(pairs) / 10
    assert all(a == b for a, b in both_keep)


def disagreements(chunks):
    """The chunks for which the measures show other words or sentences than spaCy's."""
    texts = [f"so it {chunk} goes" for chunk in chunks]
    found = []
    for text, record in zip(texts, annotate("fineweb", texts), strict=True):
        words = split_into_words(text)
        real = [word for word in words if set(word) - PUNCTUATION_SET]
        wanted = {
            "gopher_short_doc": len(real),
            "gopher_below_avg_threshold": sum(map(len, real)) / len(real),
            "gopher_below_alpha_threshold": sum(any(map(str.isalpha, word)) for word in words) / len(words),
        }
        if "[" not in text and record["_measures"]["too_few_sentences"]:  # C4 has neither edited nor skipped the line.
            wanted["too_few_sentences"] = len(split_into_sentences(text))
        if not wanted.items() <= record["_measures"].items():
            found.append(text)
    return found


def test_words_of_real_text():
    distinct = dict.fromkeys(chunk for text in prose(CORPUS_BYTES) for chunk in text.split() if not chunk.isalpha())
    chunks = list(itertools.islice(distinct, CORPUS_BYTES // 100))
    found = disagreements(chunks)
    assert len(found) <= 0.002 * len(chunks), found


def test_words_of_made_up_chunks():
    chunks = sift_pages.chunks(CORPUS_BYTES // 100)
    found = disagreements(chunks)
    assert len(found) <= 0.005 * len(chunks), found


def test_the_character_classes_are_those_of_the_libraries():
    assert gen_sift_classes.source() == gen_sift_classes.TARGET.read_text()
