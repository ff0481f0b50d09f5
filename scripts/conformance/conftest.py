"""The mock Hub that the recipes, the Make builds and the docs' examples run against."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

import devkit
import hub_repos


@pytest.fixture(scope="session")
def repos(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("hub")
    hub_repos.build(root, size=600_000, group_rows=40)
    (gpt2 := root / "_models/openai-community/gpt2").mkdir(parents=True)
    shutil.copy(devkit.tokenizer_file("gpt2"), gpt2 / "tokenizer.json")
    return root


@pytest.fixture(scope="session")
def online(repos: Path) -> Iterator[dict[str, str]]:
    """The variables of a user whose Hub is the mock."""
    with devkit.mock_hub(repos, "--writable") as env:
        yield env | {"HF_TOKEN": "hf_mock", "TOKPIPE_CACHE": str(repos / ".cache"), "TOKPIPE_SCRIPTS": str(devkit.ROOT / "scripts")}
