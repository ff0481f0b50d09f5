"""What someone new to tokpipe starts with: a fresh clone, an empty home, and a Hub, which here is the mock."""

import contextlib
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import chatkit
import devkit
import hub_repos

DATASETS = ["HuggingFaceFW/fineweb-edu", "Avelina/python-edu-cleaned", "databricks/databricks-dolly-15k", "allenai/c4", "openai/gsm8k"]


def clone(folder: Path) -> Path:
    """Clones this checkout, with the changes to its tracked files that are not yet committed."""
    root = shlex.quote(str(devkit.ROOT))
    devkit.sh(f"git clone -q file://{root} {shlex.quote(str(folder))}")
    devkit.sh(f"git -C {root} diff --binary HEAD | git apply --allow-empty", folder)
    return folder


@contextlib.contextmanager
def environment(work: Path) -> Iterator[dict[str, str]]:
    """Starts the Hub under work, and yields all the variables of a user whose home is empty."""
    hub = work / "hub"
    hub_repos.build(hub, DATASETS, size=10_000_000, group_rows=100)
    shutil.copytree(chatkit.model("qwen3"), hub / "_models/Qwen/Qwen3-0.6B")
    gpt2 = hub / "_models/openai-community/gpt2"
    gpt2.mkdir(parents=True)
    shutil.copy(devkit.tokenizer_file("gpt2"), gpt2 / "tokenizer.json")

    home = work / "home"
    home.mkdir()
    go_root, go_cache, go_modules = devkit.sh("go env GOROOT GOCACHE GOMODCACHE", devkit.ROOT).decode().splitlines()
    with devkit.mock_hub(hub, "--writable") as online:
        yield online | {
            "HOME": str(home),
            "HF_HOME": str(home / ".cache/huggingface"),
            "HF_TOKEN": "hf_mock",
            "PATH": f"{go_root}/bin:/usr/bin:/bin",
            # Go keeps its caches, so that the build is quick and downloads nothing.
            "GOCACHE": go_cache,
            "GOMODCACHE": go_modules,
            "GOPROXY": "off",
            # With many cores, a mix reads so far ahead that hfstream gets to the end of a small dataset, and prints a summary.
            "GOMAXPROCS": "2",
            "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def shapes(lines: Iterable[str]) -> set[str]:
    """What a run prints on any machine.

    Numbers and bars follow the text in the mock Hub, which comes from the machine's packages.
    The order is left out because the stages of a pipe race to print their summaries.
    """
    return {" ".join(re.sub(r"\d[\d,.]*( [kM]?B\b)?", "N", line).replace("#", "").split()) for line in lines}
