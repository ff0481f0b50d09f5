"""The six recipes, scaled down, against the mock Hub."""

import collections
import json
import sys
import zipfile

import numpy as np
import pytest
from tokenizers import Tokenizer

import devkit
import sift_pages

SCRIPTS = devkit.ROOT / "scripts"


@pytest.fixture
def run(tmp_path, online):
    return lambda command: devkit.sh(f"{SCRIPTS}/{command} 2>&1 | tee >(cat >&2)", tmp_path, online).decode()


def load(path):
    return json.loads(path.read_text())


def assert_as_python(online, arguments, folder, ids):
    docs = json.loads(devkit.sh(f"{sys.executable} {SCRIPTS}/conformance/recipes_in_python.py {arguments}", env=online))
    sources = collections.defaultdict(collections.Counter)
    for name, doc in docs:
        sources[name].update(docs=1, tokens=len(doc))
    assert load(folder / "manifest.json")["sources"] == sources
    assert ids.tolist() == [i for _, doc in docs for i in doc]


def test_smollm_mix(run, tmp_path, online):
    log = run("smollm-mix.sh --total 500k --shard-tokens=200k")
    folder = tmp_path / "data/smollm_mix"
    assert "epoch 2" in log and "verified" in log
    shards = [np.fromfile(path, np.uint16) for path in sorted(folder.glob("train_*.bin"))]
    assert len(shards[0]) == 200_000
    assert_as_python(online, "smollm 500000", folder, np.concatenate(shards))
    assert set(load(folder / "manifest.json")["meta"]["lock"]["datasets"]) == {"HuggingFaceTB/smollm-corpus", "Avelina/python-edu-cleaned"}


def test_mega_corpus(run, tmp_path, online):
    report = run("mega-corpus.sh --scale 0.02")
    assert all(words in report for words in ("\ncode ", "\ntext ", "ids occur", "at 19 tokens a second"))
    ids = np.frombuffer(zipfile.ZipFile(tmp_path / "data/mega_corpus.pt").read("archive/data/0"), np.int32)
    assert_as_python(online, "mega 0.02", tmp_path / "data/mega_corpus", ids)


def test_mega_corpus_fails_with_a_source_unless_told_to_carry_on(run, tmp_path):
    (tmp_path / "my table").write_text("a/gone 1k text nobody/$(nothing)\r\na/here 1k text tatsu-lab/alpaca")
    with pytest.raises(RuntimeError):
        run("mega-corpus.sh --sources 'my table' --out 'my corpus.pt'")
    assert not list(tmp_path.rglob("*.pt"))
    assert "nobody/$(nothing)" in run("mega-corpus.sh --sources 'my table' --out 'my corpus.pt' --carry-on")
    assert load(tmp_path / "my corpus/manifest.json")["meta"]["mix"]["failed"] == ["a/gone"]


TABLE = "# name budget field dataset\ncode/café 1k text pages.jsonl  # a remark\n\n  # another\ntext/two 1.5k text pages.jsonl\n"
CSV = 'Name,Budget,Field,Dataset,Config\ncode/café,1000,text,pages.jsonl,\n,,,,\n"text/two",1.5E+03,text,pages.jsonl,\n'


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace("\n", "\r").replace(" ", "\u00a0").encode(),
        TABLE.replace("\n", "\r\n").encode("utf-16"),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        ("sep=;\n" + CSV.replace(",", ";")).encode(),
        ("\ufeff" + CSV.replace(",", "\t")).encode("utf-16-be"),
    ],
    ids=["notepad", "wide-spaces", "utf-16", "csv", "semicolons", "tabs"],
)
def test_a_table_reads_however_it_was_saved(run, tmp_path, saved):
    (tmp_path / "pages.jsonl").write_text('{"text":"one two three four five six seven eight nine"}\n' * 200)  # 10 tokens, with the EOS
    (tmp_path / "table").write_bytes(saved)
    run("mega-corpus.sh --sources table --scale 50% --tokens-per-second 50k")
    sources = load(tmp_path / "data/mega_corpus/manifest.json")["sources"]
    assert {name: count["tokens"] for name, count in sources.items()} == {"code/café": 500, "text/two": 750}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("smollm-mix.sh --totl 1k", "did you mean --total?"),
        ("smollm-mix.sh --shard_tokens 1k", "did you mean --shard-tokens?"),
        ("agent-corpus.sh --no-wikipeda", "did you mean --no-wikipedia?"),
        ("agent-corpus.sh --banana", "unknown setting --banana (see"),
        ("agent-corpus.sh --tools-base 10%", "--tools-base takes a count"),
        ("mega-corpus.sh --min-chars many", "--min-chars takes a count"),
        ("mega-corpus.sh --sources <(echo; echo a 1,000 text x/y)", ":2: '1,000' is no budget"),
        ("mega-corpus.sh --sources <(echo dataset,field,budget,name)", "in this order"),
        ("mega-corpus.sh --sources <(echo 'a,\"1,000\",text,x/y')", ":1: '1,000' is no budget"),
        ("mega-corpus.sh --sources <(echo a 1 000 text x/y)", ":1: write the budget as one word"),
        ("mega-corpus.sh --sources <(echo a,1k,,x/y)", ":1: a line is NAME"),
        ("mega-corpus.sh --sources <(echo ,1k,text,x/y)", ":1: a line is NAME"),
        ("mega-corpus.sh --sources /dev/null", "lists no sources"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, online, command, said):
    lines = devkit.sh(f"{SCRIPTS}/{command} 2>&1 || echo $?", tmp_path, online).decode().splitlines()
    assert said in lines[0] and lines[1:] == ["2"]


@pytest.mark.parametrize("row", ['a,5.000,text,"my, pages.jsonl"', "a\t5.000\ttext\tmy, pages.jsonl\t", 'a 5.000 text "my, pages.jsonl"'])
def test_a_table_with_an_odd_path_and_a_doubtful_budget(run, tmp_path, row):
    (tmp_path / "my, pages.jsonl").write_text('{"text":"one two three four"}\n' * 3)
    (tmp_path / "table").write_text(row)
    assert "table:1: the budget 5.000 is 5 tokens; for thousands write 5k" in run("mega-corpus.sh --sources table")
    assert load(tmp_path / "data/mega_corpus/manifest.json")["sources"] == {"a": {"docs": 1, "tokens": 5}}


def test_a_recipe_packs_for_a_trainer(run, tmp_path):
    log = run("""smollm-mix.sh --total 50k --format nanogpt --pack-flags "--val-fraction 20% --meta 'note=two words'" """)
    folder = tmp_path / "data/smollm_mix"
    assert "warning" not in log and sorted(path.name for path in folder.glob("*.bin")) == ["train.bin", "val.bin"]
    assert load(folder / "meta.json")["note"] == "two words"


def test_a_percentage_goes_with_the_default_weights(run, tmp_path):
    assert "add up to" not in run("smollm-mix.sh --total 20k --web-weight 65% --code-weight 20%")
    run("smollm-mix.sh --total 20000 --web-weight 65 --code-weight 20 --out plain")
    devkit.sh("cat data/smollm_mix/*.bin | cmp - <(cat plain/*.bin)", tmp_path)


AGENT = "agent-corpus.sh --scale 0.0001 --vocab-size 3000 --tokenizer-docs 20 --glaive-rows 30 --tools-base 40 --reasoning-base 30"


def test_agent_corpus(run, tmp_path):
    run(AGENT)
    meta, manifest = load(tmp_path / "data/meta.json"), load(tmp_path / "data/manifest.json")
    ids = np.fromfile(tmp_path / "data/train.bin", np.uint16)
    assert len(ids) % 1024 == 0
    assert meta.items() >= {"n_tokens": len(ids), "seq_len": 1024, "vocab_size": 3000, "path": "train.bin", "scale": 0.0001}.items()
    order = devkit.sh("packbin cat -q data | tokenize -q --decode -t data/tokenizer.json | jq -r ._source | uniq", tmp_path).split()
    assert order == b"web wikipedia tools reasoning memory retrieval glaive".split()
    assert (manifest["sources"]["tools"]["docs"], manifest["sources"]["reasoning"]["docs"]) == (40, 30)
    tokenizer = Tokenizer.from_file(str(tmp_path / "data/tokenizer.json"))
    assert (ids == tokenizer.token_to_id("<eos>")).sum() >= manifest["total_docs"] - 1 and tokenizer.token_to_id("<think>") in ids

    run(AGENT + " --tokenizer data/tokenizer.json --out less --no-wikipedia --no-glaive --shuffle --seq-len 1")
    less = load(tmp_path / "less/manifest.json")["sources"]
    assert less == {name: count for name, count in manifest["sources"].items() if name not in ("wikipedia", "glaive")}


def test_agent_corpus_takes_counts_and_shares(run, tmp_path):
    run(AGENT + " --scale 0.01% --tools-base 0.04k --seq-len 1k --no-wikipedia --no-glaive --no-memory --no-retrieval")
    assert load(tmp_path / "data/meta.json").items() >= {"scale": 0.0001, "seq_len": 1000}.items()
    assert load(tmp_path / "data/manifest.json")["sources"]["tools"]["docs"] == 40


def test_agent_corpus_with_loss(run, tmp_path):
    run(AGENT + " --loss --seq-len 1")
    assert load(tmp_path / "data/manifest.json")["sources"]["glaive"]["docs"] == 30
    decoded = "packbin cat -q data | tokenize -q --decode -t data/tokenizer.json"
    masked = devkit.sh(decoded + " | jq -r 'select(._loss) | ._source' | uniq", tmp_path).split()
    assert masked == b"tools reasoning memory retrieval glaive".split()


def test_agent_corpus_never_trains_in_place_of_a_download(run, tmp_path):
    with pytest.raises(RuntimeError):
        run(AGENT + " --hub-tokenizer nobody/nothing:data/tokenizer.json")
    assert not (tmp_path / "data/tokenizer.json").exists()


def test_curate_web(run, tmp_path):
    writer = sift_pages.Writer(5)
    question = "Why can the ferry to the island not leave the north pier before noon on most days?"
    kept = [writer.page() for _ in range(5)]
    mail = writer.page("Write to ann@mail.org for more.", "Menu")
    pages = [*kept, kept[0].replace(".", "!"), mail, writer.page(question), writer.page("A stray { bracket.")]
    (tmp_path / "my pages.jsonl").write_text("".join(json.dumps({"body": page}) + "\n" for page in pages))
    (tmp_path / "my tests").mkdir()
    (tmp_path / "my tests/$(quiz).jsonl").write_text(json.dumps({"question": question}))
    log = run("curate-web.sh --pages 'my pages.jsonl' --field body --benchmarks 'my tests' --rejects 'my rejects'")
    assert "kept 7 of 9 records" in log and "verified" in log

    def read(command, key):
        return [json.loads(line)[key] for line in devkit.sh(command, tmp_path).splitlines()]

    texts = read(f"packbin cat -q data/curated_web | tokenize -q --decode -t {devkit.tokenizer_file('gpt2')}", "text")
    assert texts == [*kept, mail.replace("ann@mail.org", "email@example.com").replace("Menu\n", "")]
    assert read("hfstream -q 'my rejects/sifted.jsonl.zst'", "_reason") == ["contaminated", "curly_bracket"]
    assert read("hfstream -q 'my rejects/duplicates.jsonl.zst'", "text") == [pages[5]]


def test_curate_web_reads_the_raw_training_pages_of_c4(run, repos):
    pages = devkit.sh("zcat allenai/c4/en.noclean/c4-train.*", repos).splitlines()
    log = run("curate-web.sh")
    assert f" of {len(pages)} records" in log and "verified" in log
    with pytest.raises(RuntimeError):
        run("curate-web.sh --force --lang hi")  # With no model, it would keep the English pages.


@pytest.mark.parametrize("recipe", ["smollm-mix.sh --total 300k", "mega-corpus.sh --scale 0.01", AGENT, "curate-web.sh"])
def test_a_cache_changes_nothing(run, tmp_path, recipe):
    run(recipe)
    (tmp_path / "data").rename(tmp_path / "plain")
    for is_warm in False, True:
        assert ("; 0 chunks built" in run(f"{recipe} --cache 'my cache'")) == is_warm
        devkit.sh("diff -r plain data && rm -r data", tmp_path)


def test_indic_tokenizer(run, tmp_path, repos):
    assert "from 2,000 documents" in run("indic-tokenizer.sh --lines 2000 --vocab-size 2000 --push me/indic --repo-type dataset")
    file = tmp_path / "tokenizer/outputs/tokenizer.json"
    assert (repos / "me/indic/tokenizer/tokenizer.json").read_bytes() == file.read_bytes()
    tokenizer = Tokenizer.from_file(str(file))
    assert tokenizer.get_vocab_size() == 2000 and tokenizer.encode("<pad><unk></soch><|system|>").ids == [0, 3, 9, 12]

    (tmp_path / "bad.jsonl").write_text("not JSON\n")
    with pytest.raises(RuntimeError):
        run("indic-tokenizer.sh --lines 200 --no-mix --samples bad.jsonl --push me/unaudited")
    assert not (repos / "_models/me/unaudited").exists()


def test_indic_tokenizer_from_a_folder(run, tmp_path):
    (tmp_path / "my text/deep").mkdir(parents=True)
    (tmp_path / "my text/notes.txt").write_text("one\ntwo\n")
    assert "from 2 documents" in run("indic-tokenizer.sh --folder 'my text' --lines 130")
    (tmp_path / "my text/deep/a_hindi.txt").write_text(" नमस्ते \n\nदुनिया\n")
    (tmp_path / "my text/english.txt").write_text("hello there\n" * 500)
    log = run("indic-tokenizer.sh --folder 'my text' --lines 130")
    assert "no files of hinglish" in log and "from 130 documents" in log and "epoch 2" in log
    assert "add up to" not in run("indic-tokenizer.sh --folder 'my text' --lines 130 --hindi-weight 65%")  # English keeps its 35.


def test_tool_tokenizer(run, tmp_path):
    assert '"pieces"' in run("tool-tokenizer.sh --rows 3000 --vocab-size 2000")
    tokenizer = Tokenizer.from_file(str(tmp_path / "tool-tokenizer/tokenizer.json"))
    for word in [*(SCRIPTS / "data/tool-names.txt").read_text().split(), '{"tool"', "rate_limit"]:
        assert len(tokenizer.encode(word).ids) == 1 and tokenizer.decode(tokenizer.encode(word).ids) == word
    text = "Nullable nullable\ncafé 😀"
    assert tokenizer.token_to_id("null") not in tokenizer.encode(text).ids and tokenizer.decode(tokenizer.encode(text).ids) == text


@pytest.mark.parametrize("name", ["smollm-mix", "agent-corpus", "mega-corpus", "curate-web", "indic-tokenizer", "tool-tokenizer"])
def test_help_and_misuse(run, tmp_path, name):
    assert "--out " in run(f"{name}.sh --help")
    assert devkit.sh(f"exec 2>&1; {{ sleep 0.1; {SCRIPTS}/{name}.sh --help; }} | true") == b""
    for arguments in "--nonsense 1", "--out", "stray":
        with pytest.raises(RuntimeError, match="status 2"):
            devkit.sh(f"{SCRIPTS}/{name}.sh {arguments}", tmp_path)
    assert not list(tmp_path.iterdir())
