"""Writes dataset repos for the mock Hub, laid out like the real ones that the recipes read.

The file names, cards and columns follow the real repos. The text comes from the
corpus (scripts/dev/env.sh --corpus), and the same arguments give the same files.

usage: hub_repos.py ROOT [REPO...] [--size BYTES] [--files N] [--group-rows N]
"""

import argparse
import datetime
import gzip
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import devkit

Row = dict[str, Any]
MakeRow = Callable[[int, str], Row]


def documents(kind: str, start: int = 0) -> Iterator[str]:
    """The corpus from document start on, for ever. Later rounds are marked, so that no document recurs."""
    for lap in itertools.count():
        with devkit.corpus(kind).open(encoding="utf-8") as lines:
            for line in itertools.islice(lines, 0 if lap else start, None):
                yield json.loads(line)["text"] + (f" ({lap})" if lap else "")


@dataclass
class Repo:
    folder: Path
    size: int
    files: int
    group_rows: int
    start: int  # so that repos do not all begin with the same documents

    def path(self, name: str) -> Path:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def rows(self, make: MakeRow, kind: str = "prose", chars: int = 0, share: float = 1) -> list[Row]:
        """Rows made of size * share bytes of text, in whole documents or in pieces of chars characters."""
        rows: list[Row] = []
        left = self.size * share
        for document in documents(kind, self.start):
            self.start += 1
            for at in range(0, len(document), chars or len(document)):
                text = document[at : at + chars] if chars else document
                rows.append(make(len(rows), text))
                left -= len(text.encode())
            if left <= 0 and len(rows) >= self.files:
                break
        return rows

    def parquet(self, name: str, rows: list[Row], files: int = 0) -> None:
        """Deal rows into files; name may use {i} and {n}."""
        table, n = pa.Table.from_pylist(rows), files or self.files
        for i in range(n):
            first, end = len(rows) * i // n, len(rows) * (i + 1) // n
            pq.write_table(table.slice(first, end - first), self.path(name.format(i=i, n=n)), row_group_size=self.group_rows)

    def jsonl(self, name: str, rows: Iterable[Row]) -> None:
        data = "".join(json.dumps(row) + "\n" for row in rows).encode()
        self.path(name).write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)

    def card(self, configs: dict[str, str] | None = None) -> None:
        items = [f"- config_name: {name}\n  data_files:\n  - split: train\n    path: {glob}\n" for name, glob in (configs or {}).items()]
        self.path("README.md").write_text(
            "---\nlicense: other\n" + ("configs:\n" + "".join(items) if items else "") + "---\n# A stand-in\n"
        )


def web_page(i: int, text: str) -> Row:
    return {
        "text": text,
        "id": f"<urn:uuid:{i * 2654435761 % 2**32:08x}>",
        "dump": "CC-MAIN-2013-20",
        "url": f"https://example.org/page/{i}",
        "file_path": f"crawl/segment-{i // 500}.warc.gz",
        "language": "en",
        "language_score": 0.65 + i % 35 / 100,
        "token_count": len(text) // 4,
    }


def scored(i: int) -> Row:
    return {"score": 2.5 + i % 40 / 16, "int_score": round(2.5 + i % 40 / 16)}


def fineweb(repo: Repo, extra: Callable[[int], Row]) -> None:
    repo.card({"default": "data/*/*", "sample-10BT": "sample/10BT/*"})
    repo.parquet("sample/10BT/{i:03d}_00000.parquet", repo.rows(lambda i, text: web_page(i, text) | extra(i)))
    repo.parquet("data/CC-MAIN-2013-20/000_00000.parquet", [web_page(0, "This page is not in the sample.") | extra(0)], files=1)


def article(i: int, text: str) -> Row:
    return {"id": str(i), "url": f"https://example.org/wiki/{i}", "title": text[:30].strip(), "text": text}


def script_wikipedia(repo: Repo) -> None:
    repo.card()
    repo.path("wikipedia.py").write_text('"""A loading script."""\n')
    repo.parquet("data/20220301.en/train-{i:05d}-of-{n:05d}.parquet", repo.rows(article, share=0.01))


def wikipedia(repo: Repo) -> None:
    repo.card({f"20231101.{language}": f"20231101.{language}/train-*" for language in ("de", "en")})
    repo.parquet("20231101.en/train-{i:05d}-of-{n:05d}.parquet", repo.rows(article))
    repo.parquet("20231101.de/train-00000-of-00001.parquet", repo.rows(article, "multi", share=0.01), files=1)


def glaive_chat(i: int, text: str) -> Row:
    words = " ".join(text.split())
    question, answer = f"USER: {words[:80]}?", f"ASSISTANT: {words[80:]}. <|endoftext|>"
    if i % 3 == 0:
        system, turns = "SYSTEM: You are a helpful assistant, with no access to external functions.\n\n", [question, answer]
    else:
        parameters = {"type": "object", "properties": {"page": {"type": "integer"}}, "required": ["page"]}
        function = json.dumps({"name": "read_page", "description": "Read one page", "parameters": parameters}, indent=4)
        system = f"SYSTEM: You are a helpful assistant with access to the following functions. Use them if required -\n{function}\n\n"
        call = f"""ASSISTANT: <functioncall> {{"name": "read_page", "arguments": '{{"page": {i}}}'}} <|endoftext|>"""
        turns = [question, call, "FUNCTION RESPONSE: " + json.dumps({"page": i, "starts": words[:20]}), answer]
    return {"system": system, "chat": "".join(turn + "\n\n\n" for turn in turns)}


def glaive(repo: Repo) -> None:
    repo.card()
    repo.path("glaive-function-calling-v2.json").write_text(json.dumps(repo.rows(glaive_chat, chars=900), indent=4))


def instruction(i: int, text: str) -> Row:
    return {"instruction": text[:100], "input": text[100:140] if i % 3 == 0 else "", "output": text[140:]}


def python_instructions(repo: Repo) -> None:
    repo.card()
    rows = repo.rows(lambda i, text: instruction(i, text) | {"prompt": f"### Task\n{text}"}, "code", chars=600)
    repo.parquet("data/train-00000-of-00001-8b6e212f3e1ece96.parquet", rows, files=1)


def code_alpaca(repo: Repo) -> None:
    repo.card()
    repo.path("create_dataset.py").write_text('"""Not a loading script."""\n')
    repo.path("dataset_infos.json").write_text("{}\n")
    for split, share in ("train", 1.0), ("test", 0.1):
        rows = repo.rows(lambda _, text: {"prompt": text[:100], "completion": text[100:]}, "code", chars=400, share=share)
        repo.parquet(f"data/{split}-00000-of-00001.parquet", rows, files=1)


def alpaca(repo: Repo) -> None:
    repo.card()
    rows = repo.rows(lambda i, text: instruction(i, text) | {"text": f"### Task\n{text}"}, chars=500)
    repo.parquet("data/train-00000-of-00001-a09b74b3ef9c3b56.parquet", rows, files=1)


def dolly(repo: Repo) -> None:
    def row(i: int, text: str) -> Row:
        return {"instruction": text[:80], "context": text[80:200] if i % 2 else "", "response": text[200:], "category": "open_qa"}

    repo.card()
    repo.jsonl("databricks-dolly-15k.jsonl", repo.rows(row, chars=700))


def oasst_message(i: int, text: str) -> Row:
    return {
        "message_id": f"m{i}",
        "parent_id": f"m{i - 1}" if i % 4 else None,
        "text": text,
        "role": "assistant" if i % 2 else "prompter",
        "lang": ("en", "es", "de")[i % 3],
        "deleted": i % 50 == 49,
        "rank": i % 3 if i % 2 else None,
        "detoxify": {"toxicity": i % 7 / 1000, "insult": i % 11 / 1e6} if i % 5 else None,
        "emojis": {"name": ["+1", "-1"][: i % 3], "count": [i, 1][: i % 3]} if i % 4 else None,
        "labels": {"name": ["spam", "quality"], "value": [0.0, i % 5 / 4], "count": [3, 3]},
    }


def oasst(repo: Repo) -> None:
    repo.card()
    for split, share, tag in ("train", 1.0, "b42a775f407cee45"), ("validation", 0.05, "134b8fd0c89408b6"):
        repo.parquet(f"data/{split}-00000-of-00001-{tag}.parquet", repo.rows(oasst_message, "multi", chars=500, share=share), files=1)
    for name in "all.messages", "all.trees", "ready.trees":
        repo.jsonl(f"2023-04-12_oasst_{name}.jsonl.gz", [{"text": "An export, which is in no split."}])


def tiny_stories(repo: Repo) -> None:
    def story(i: int, text: str) -> Row:
        return {"text": "" if i % 97 == 5 else text}

    repo.card()
    repo.parquet("data/train-{i:05d}-of-{n:05d}-2d5a1467fff1081b.parquet", repo.rows(story, chars=900))
    repo.parquet("data/validation-00000-of-00001-869c898b519ad725.parquet", repo.rows(story, chars=900, share=0.01), files=1)
    for name in "TinyStories-train.txt", "TinyStories-valid.txt", "TinyStoriesV2-GPT4-train.txt":
        repo.path(name).write_text("A text file, which is in no split.\n")


def code_file(i: int, text: str) -> Row:
    return {"blob_id": f"{i:040x}", "repo_name": f"org/repo{i % 90}", "path": f"/src/m{i}.py", "length_bytes": len(text)} | scored(i)


def smollm(repo: Repo) -> None:
    def page(i: int, text: str) -> Row:
        date = datetime.datetime(2020, 1, 1) + datetime.timedelta(seconds=i * 4001)
        return {"text": text, "id": f"<urn:uuid:{i}>", "metadata": {"url": f"https://example.org/{i}", "date": date} | scored(i)}

    def lesson(i: int, text: str) -> Row:
        about = {"token_length": len(text) // 4, "audience": "general", "format": "textbook", "seed_data": "web"}
        return {"prompt": f"Write lesson {i} on this:\n{text[:1500]}", "text": text} | about

    repo.card({name: f"{name}/train-*" for name in ("cosmopedia-v2", "fineweb-edu-dedup", "python-edu")})
    repo.parquet("fineweb-edu-dedup/train-{i:05d}-of-{n:05d}.parquet", repo.rows(page))
    repo.parquet("cosmopedia-v2/train-{i:05d}-of-{n:05d}.parquet", repo.rows(lesson))
    repo.parquet("python-edu/train-{i:05d}-of-{n:05d}.parquet", repo.rows(code_file, "code", share=0.1))


def python_edu(repo: Repo) -> None:
    repo.card({"default": "data/train-*"})
    repo.parquet("data/train-{i:05d}-of-{n:05d}.parquet", repo.rows(lambda i, text: code_file(i, text) | {"text": text}, "code"))


def viu(repo: Repo) -> None:
    """The folders are the real repo's. The languages are whatever the corpus has."""

    def lines(kind: str) -> list[Row]:
        return repo.rows(lambda _, text: {"text": text}, kind, chars=160, share=1 / 6)

    repo.card()
    repo.jsonl("hinglish/chat.jsonl", lines("prose"))
    for folder, kind in {
        "hinglish": "prose",
        "hindi": "multi",
        "hindi_fixed": "multi",
        "distilled": "prose",
        "english_fixed": "prose",
    }.items():
        repo.parquet(folder + "/part_{i:03d}.parquet", lines(kind))


def c4(repo: Repo) -> None:
    """Each config has the files of both splits in one folder, and the first config is not the raw one."""

    def page(i: int, text: str) -> Row:
        return {"text": text, "timestamp": "2019-04-25T12:57:54Z", "url": f"https://example.org/{i}"}

    configs = ""
    for name, share in ("en", 0.01), ("en.noclean", 1.0):
        configs += f"- config_name: {name}\n  data_files:\n"
        for split, size in ("train", share), ("validation", 0.01):
            configs += f"  - split: {split}\n    path: {name}/c4-{split}.*.json.gz\n"
            rows = repo.rows(page, share=size)
            for i in range(repo.files):
                repo.jsonl(f"{name}/c4-{split}.{i:05d}-of-{repo.files:05d}.json.gz", rows[i :: repo.files])
    repo.path("README.md").write_text(f"---\nconfigs:\n{configs}---\n# A stand-in\n")


def gsm8k(repo: Repo) -> None:
    """Only the test split of the config main, which is what a corpus must not hold."""

    def problem(i: int, text: str) -> Row:
        return {"question": f"How many words does this text have, if each of them counts once? {text}", "answer": f"#### {i}"}

    card = "---\nconfigs:\n- config_name: main\n  data_files:\n  - split: test\n    path: main/test-*\n---\n# A stand-in\n"
    repo.path("README.md").write_text(card)
    repo.parquet("main/test-00000-of-00001.parquet", repo.rows(problem, chars=500, share=0.005), files=1)


REPOS: dict[str, Callable[[Repo], None]] = {
    "HuggingFaceFW/fineweb-edu": lambda repo: fineweb(repo, scored),
    "HuggingFaceFW/fineweb": lambda repo: fineweb(repo, lambda _: {"date": "2013-05-18T05:48:54Z"}),
    "legacy-datasets/wikipedia": script_wikipedia,
    "wikimedia/wikipedia": wikipedia,
    "glaiveai/glaive-function-calling-v2": glaive,
    "iamtarun/python_code_instructions_18k_alpaca": python_instructions,
    "HuggingFaceH4/CodeAlpaca_20K": code_alpaca,
    "tatsu-lab/alpaca": alpaca,
    "databricks/databricks-dolly-15k": dolly,
    "OpenAssistant/oasst1": oasst,
    "roneneldan/TinyStories": tiny_stories,
    "HuggingFaceTB/smollm-corpus": smollm,
    "Avelina/python-edu-cleaned": python_edu,
    "ViuAI/viu-mini-raw-pretrain": viu,
    "allenai/c4": c4,
    "openai/gsm8k": gsm8k,
}


def build(root: Path, names: Iterable[str] = REPOS, size: int = 1_000_000, files: int = 3, group_rows: int = 1000) -> None:
    """Write the named repos under root, with about size bytes of text in each train split.

    files is the number of shards, where the real split has several. Row groups of 1,000 rows are FineWeb's.
    """
    for name in names:
        REPOS[name](Repo(root / name, size, files, group_rows, start=list(REPOS).index(name) * 300))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("repos", nargs="*", help=f"default: {' '.join(REPOS)}")
    parser.add_argument("--size", type=int, default=1_000_000, help="bytes of text in each train split")
    parser.add_argument("--files", type=int, default=3)
    parser.add_argument("--group-rows", type=int, default=1000)
    args = parser.parse_args()
    build(args.root, args.repos or REPOS, args.size, args.files, args.group_rows)


if __name__ == "__main__":
    main()
