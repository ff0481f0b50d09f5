"""siftjsonl --model, --decontaminate and --mask-pii, against the fasttext library, planted items and datatrove.

It takes ten times the documents when TOKPIPE_WHOLE_CORPUS=1.
"""

import json
import os
import platform
import random
import re
import shutil
import string
import subprocess

import fasttext
import pytest
from datatrove.pipeline.formatters import PIIFormatter

import devkit
import fasttextkit
from devkit import WHOLE, sh
from fasttextkit import texts

SCALE = 10 if WHOLE else 1
ODD_TEXTS = [
    "", " \n ", "a", "</s>", "before </s> after", "__label__prose the __label__other of", "nul\0tab\tvt\vff\fcr\rlf\nend",
    "no\u00a0break\u2028here", "é" * 12, "é" * 13, "x" * 5000, "日本語のテキスト" * 700, "<a> <> 🙂🙂", "ab " * 1365 + "c",
]  # fmt: skip
PIECES = {"minn": 2, "maxn": 4}
# Each has the options of training, and those of quantizing or None. qout needs 256 labels.
MODELS = {
    "softmax-words": ({"loss": "softmax", "dim": 3}, None),
    "softmax-bigrams-mapped": ({"loss": "softmax", "dim": 100, "wordNgrams": 2}, None),
    "hs-pieces": ({"loss": "hs", "dim": 16, "kinds": 7, "minn": 1, "maxn": 3}, None),
    "ova-trigrams": ({"loss": "ova", "dim": 20, "kinds": 2, "wordNgrams": 3}, None),
    "ns-pieces": ({"loss": "ns", "dim": 10, "kinds": 2, **PIECES}, None),
    "softmax-quantized": ({"loss": "softmax", "dim": 5, "wordNgrams": 2, "bucket": 300, "minCount": 20}, {"dsub": 2}),
    "ova-pruned": ({"loss": "ova", "dim": 8, "wordNgrams": 2, **PIECES}, {"cutoff": 1000, "qnorm": True, "dsub": 3}),
    "hs-pruned-qout": ({"loss": "hs", "dim": 8, "kinds": 90, **PIECES}, {"cutoff": 1000, "qnorm": True, "qout": True}),
    "softmax-pruned-qout": ({"loss": "softmax", "dim": 8, "kinds": 90}, {"cutoff": 500, "qout": True}),
}

if SCALE > 1:  # It is too large to be unpacked, and slow to make.
    MODELS["softmax-quantized-large"] = ({"loss": "softmax", "dim": 24, "wordNgrams": 2, "bucket": 720_000}, {"qnorm": True})


def write(path, records):
    path.write_text("".join(json.dumps(r) + "\n" for r in records))


def sift(arguments, documents, cwd, env=None, program="siftjsonl"):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in documents)
    output = sh(f"{program} -q {arguments}", cwd, env, stdin=lines.encode())
    return [json.loads(line) for line in output.split(b"\n") if line]


def trained(name, folder):
    options, quantizing = MODELS[name]
    options = {"bucket": 20_000, "minCount": 2, "epoch": 8, "lr": 0.5} | options
    fasttextkit.write_examples(folder / "examples.txt", 180, 300, options.pop("kinds", 1))
    # With under ten threads, the library leaves most of the matrix as malloc gave it.
    model = fasttext.train_supervised(str(folder / "examples.txt"), thread=11, verbose=0, **options)
    if quantizing:
        model.quantize(**quantizing)
    model.save_model(str(folder / name))
    return folder / name


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {"lid": fasttextkit.lid()} | {name: trained(name, folder) for name in MODELS}


@pytest.fixture(scope="module")
def documents():
    whole = texts("all", 100 * SCALE)
    return [*ODD_TEXTS, *whole, *(text[:80] for text in whole), " ".join(whole[:100])]


@pytest.mark.parametrize("name", ["lid", *MODELS])
def test_scores_are_the_librarys(name, models, documents, tmp_path):
    library = fasttext.load_model(str(models[name]))
    some = [label.removeprefix("__label__") for label in library.labels[:: len(library.labels) // 6 + 1]]
    tests = " ".join(f"--where 'm.{label}>=0'" for label in some)
    records = sift(f"--model m={models[name]} --annotate {tests}", documents, tmp_path)
    assert len({record["m"] for record in records}) > 1
    for text, record in zip(documents, records, strict=True):
        labels, scores = library.predict(text.replace("\n", " "), k=-1)
        want = {label.removeprefix("__label__"): score for label, score in zip(labels, scores, strict=True)}
        assert record["m_score"] == pytest.approx(scores[0], abs=2e-6), text
        assert want[record["m"]] == pytest.approx(scores[0], abs=2e-6), text
        for label in some:  # The library leaves out what falls under 0.00001.
            assert record["_measures"][f"m.{label}"] == pytest.approx(want.get(label, 0), abs=1.1e-5), text


def test_lang_keeps_what_the_library_would(models, documents, tmp_path):
    library = fasttext.load_model(str(models["lid"]))
    tops = [library.predict(text.replace("\n", " ")) for text in documents]
    want = [text for text, ((label,), (score,)) in zip(documents, tops, strict=True) if label[9:] in ("en", "pt") and score > 0.65]
    assert [record["text"] for record in sift(f"--model lang={models['lid']} --lang en,pt", documents, tmp_path)] == want


def test_scores_do_not_depend_on_cores_or_the_cpu(models, documents, tmp_path):
    flags = " ".join(f"--model {name}={path}" for name, path in models.items())
    want = sift(f"-j 1 {flags}", documents, tmp_path)
    assert sift(f"-j 5 {flags}", documents[::-1], tmp_path, {"GODEBUG": "cpu.avx2=off,cpu.fma=off"})[::-1] == want
    if SCALE > 1 and platform.machine() == "x86_64" and shutil.which("qemu-aarch64"):
        sh(f"GOARCH=arm64 go build -o {tmp_path}/arm ./cmd/siftjsonl", devkit.ROOT)
        assert sift(flags, documents, tmp_path, program="qemu-aarch64 ./arm") == want


def test_a_model_from_the_hub(models, tmp_path):
    (repo := tmp_path / "hub/_models/owner/lid").mkdir(parents=True)
    shutil.copy(models["lid"], repo / "model.bin")
    shutil.copy(models["hs-pieces"], repo / "other.ftz")
    flags = "--model a=owner/lid --model b=owner/lid@main:other.ftz"
    want = sift(f"--model a={repo} --model b={repo}/other.ftz", ["Guten Morgen"], tmp_path)
    with devkit.mock_hub(tmp_path / "hub") as mock:
        env = mock | {"TOKPIPE_CACHE": str(tmp_path / "cache")}
        assert sift(flags, ["Guten Morgen"], tmp_path, env) == want
        missing = subprocess.run(
            ["siftjsonl", "--model", "a=owner/lid:no.bin"], env=os.environ | env, input="\n", text=True, capture_output=True, check=False
        )
        assert missing.returncode == 1
        assert "owner/name:FILE" in missing.stderr
    assert sift(flags, ["Guten Morgen"], tmp_path, env | {"HF_HUB_OFFLINE": "1"}) == want


def respellings(text):
    yield text
    yield text.upper()
    yield text.lower().translate(str.maketrans("", "", string.punctuation))
    yield re.sub(r"[^\w\s]", " ", text).title()
    yield text.replace("'", "’").replace(" ", ",\n")


def test_planted_items_are_found_and_little_else(tmp_path):
    """The items are cut from news stories, and the other documents come from all of the corpus but the news."""
    rng = random.Random(1)
    stories = sorted((devkit.CORPUS / "scratch/nltk/lib/nltk_data/corpora/reuters/test").iterdir())
    items, plants = [], []
    for story in stories:
        words = re.findall(r"\S*[A-Za-z0-9]\S*", story.read_text(encoding="latin-1"))[10:]
        cut = rng.choice([5, 9, 12, 13, 14, 20, 45])
        if len(words) < 90:
            continue
        question, rest = " ".join(words[:cut]), words[cut:]
        if cut >= 13:
            items.append({"id": story.name, "question": question, "meta": {"solution": " ".join(rest[:40])}})
            plants.append(question)
        elif len(items) % 2:
            items.append({"answer": " ".join(rest[: 13 - cut]), "source": f"news of day {story.name}", "prompt": question})
            plants.append(f"Question: {question}\nAnswer: {items[-1]['answer']}")
        else:
            choices = [" ".join(rest[i : i + 2]) for i in range(0, 8, 2)]
            items.append({"q": question, "subject": "news", "choices": choices, "answer": 2})
            plants.append(question + "".join(f"\n({letter}) {choice}" for letter, choice in zip("ABCD", choices, strict=True)))
    write(tmp_path / "items.jsonl", items)
    assert len(items) > 1000

    others = [text for text in texts("all", 4000 * SCALE) if not re.search(r"&lt;|\b(dlrs?|pct|mln)\b|^[^a-z]{15,}\n  \S", text)]
    planted = [f"{rng.choice(others)[:300]}\n{spelled}\n{rng.choice(others)[:300]}" for text in plants for spelled in respellings(text)]
    matches = [record.get("_match") for record in sift("--decontaminate items.jsonl --annotate", planted, tmp_path)]
    assert [text for text, match in zip(planted, matches, strict=True) if not match] == []
    # Some stories were sent twice, and so gave two items.
    assert sum(match == f"items.jsonl:{i // 5 + 1}" for i, match in enumerate(matches)) > 0.97 * len(matches)
    assert len(sift("--decontaminate items.jsonl", others, tmp_path)) >= 0.9995 * len(others)


# A version, a file name or a longer number, in which datatrove sees an address.
NO_ADDRESS = re.compile(
    r"@v?\d+\.\d|@[\w.-]+\.(png|svg|js|json|css)\b"
    r"|([vV]\d+|\d+\.\d+|\d{4,}|[3-9]\d\d|2[5-9]\d|0\d+)(\.\d+){3}|(\d+\.){3}(\d{4}|[3-9]\d\d|2[5-9]\d)"
    r"|192\.0\.0\."  # Python has changed its mind about this range.
)


def test_masking_is_datatroves(tmp_path):
    rng = random.Random(1)
    pieces = [*"ab.@.@-_' é中/+[]:\n", "..", "x.org", "bob", "8.8.4.4", "10.0.0.1", "100.64.0.1", "224.0.0.1", "@[1.2.3.4]", "7"]
    lines = ["".join(rng.choices(pieces, k=rng.randint(1, 14))) for _ in range(20_000 * SCALE)]
    lines += [line for text in texts("all", 5000 * SCALE) for line in text.split("\n") if "@" in line or line.count(".") > 2]
    lines = [line for line in lines if not NO_ADDRESS.search(line)]
    datatrove = PIIFormatter(email_replacement="email@example.com", ip_replacement="192.0.2.1")
    masked = [record["text"] for record in sift("--mask-pii", lines, tmp_path)]
    assert [(line, ours) for line, ours in zip(lines, masked, strict=True) if ours != datatrove.format(line)] == []
    assert sum(ours != line for line, ours in zip(lines, masked, strict=True)) > 2000
