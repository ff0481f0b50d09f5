"""A fresh clone installs and runs the guide with an empty home, and the guide shows what it prints."""

import math
import re

import pytest

import devkit
import guide
import newcomer


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("guide")


@pytest.fixture(scope="module")
def steps(work):
    return guide.run(work, training=0.1)


def test_output_is_as_shown(steps):
    shown = [step for step in steps if step.shown is not None]
    assert len(shown) == guide.PAGE.read_text().count("```output")
    for step in shown:
        cure = f"run scripts/conformance/guide.py to show what this prints now:\n{step.commands}"
        on_page = newcomer.shapes(step.shown.removesuffix(guide.ELLIPSIS).splitlines())
        printed = newcomer.shapes(step.printed.splitlines())
        assert on_page <= printed, cure
        assert on_page == printed or step.shown.endswith(guide.ELLIPSIS), cure


def test_nothing_warns(steps):
    assert [line for step in steps for line in step.printed.splitlines() if "warning:" in line] == []


def test_validation_loss_falls(steps):
    runs = [re.findall(r"validation loss (\S+)", step.printed) for step in steps if "tiny_model.py" in step.commands]
    pretraining, annealing, tuning = ([float(loss) for loss in run] for run in runs)

    blind_guess = math.log(1024)
    assert pretraining[0] == pytest.approx(blind_guess, abs=0.1)
    assert pretraining[-1] < blind_guess - 1
    # The later runs start from the weights of the one before.
    assert annealing[-1] < annealing[0] < blind_guess - 0.5
    assert tuning[-1] < tuning[0] < blind_guess - 0.5


def test_what_it_leaves(steps, work):
    folder = work / "home/tokpipe-guide"
    for corpus in "pretrain", "anneal", "tune", "sft", "curated", "large", "corpus", work / "hub/your-name/first-corpus":
        devkit.sh(f"packbin verify {corpus}", folder)

    def texts(corpus):
        return set(devkit.sh(f"packbin cat {corpus} | tokenize -t tiny-bpe --decode | jq .text", folder).splitlines())

    assert texts("pretrain").isdisjoint(texts("anneal"))
