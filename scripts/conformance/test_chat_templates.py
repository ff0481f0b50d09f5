"""Our Jinja engine and masks against transformers, on TRL's 200 templates and on generated ones."""

import fcntl
import json
import os
import random
import re
import sys
from pathlib import Path

import chatkit
import template_inputs
from devkit import DEV, ROOT, WHOLE, sh
from template_inputs import CHATS, FOREIGN_NUMBER, ODD_CHATS

HERE = Path(__file__).parent
ALL_CHATS = CHATS | ODD_CHATS
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
TAG = re.compile(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})")
GENERATED = 20_000 if WHOLE else 2000


def request(template, chats, **more):
    return {"template": template, "chats": list(chats), "vars": TOKENS, "date": "2024-03-01T09:05:00Z", **more}


def ask(command, requests, env=None):
    lines = "".join(json.dumps(r) + "\n" for r in requests).encode()
    return [json.loads(line) for line in sh(command, env=env, stdin=lines).splitlines()]


def python(requests):
    pins, folder = HERE / "requirements-templates.txt", DEV / "templates-transformers"
    install = f"rm -rf {folder}; uv pip install -q --python {sys.executable} --no-deps --target {folder} -r {pins}; cp {pins} {folder}"
    with open(f"{folder}.lock", "w") as lock:  # two workers may come at once
        fcntl.flock(lock, fcntl.LOCK_EX)
        sh(f"cmp -s {pins} {folder / pins.name} || {{ {install}; }}")
    return ask(f"{sys.executable} {HERE}/template_reference.py", requests, {"PYTHONPATH": str(folder), "HF_HUB_OFFLINE": "1"})


def ours(requests):
    return ask(f"cd {ROOT}; CGO_ENABLED=0 go run -trimpath ./pkg/internal/chattemplate/testdata/render", requests)


def without_tags(template):
    """An if in the place of each tag treats the white space around it as the tag does."""
    return TAG.sub(lambda tag: tag[1] + ("endif" if tag[2] else "if true") + tag[3], template)


def covered(spans):
    return {i for start, end in spans for i in range(start, end)}


def trained(answer):
    return [answer["text"][start:end] for start, end in answer["loss"]]


def answers_by_case(side, templates, **more):
    answers = side([request(template, ALL_CHATS.values(), **more) for template in templates.values()])
    return {(name, chat): answer for name, row in zip(templates, answers, strict=True) for chat, answer in zip(ALL_CHATS, row, strict=True)}


def check_text(case, want, got):
    """Return whether both rendered. An error of ours must name what we lack, unless Python raises too."""
    if "error" in want:
        assert "error" in got, (case, want["error"], got)
    elif "error" in got:
        assert got["lacking"], (case, got["error"], want["text"])
    else:
        assert got["text"] == want["text"], case
    return "text" in got


def check_real_text(wanted, rendered):
    both = sum(check_text(case, want, rendered[case]) for case, want in wanted.items())
    by_python = sum("text" in want for want in wanted.values())
    print(f"{both} rendered of Python's {by_python}; it raised on {len(wanted) - by_python}")
    assert both >= 0.95 * by_python > 3000


def check_tags(tagged, wanted, rendered):
    for (name, chat), got in rendered.items():
        if name in tagged and "text" in got:
            assert "refusal" not in got and covered(got["loss"]) == covered(wanted[name, chat]["loss"]), (name, chat, trained(got))


def check_agreement_without_tags(tagged, wanted, bare):
    def agrees(case):
        want, got = wanted[case], bare[case]
        return "error" in want or got.get("text") == want["text"] and "refusal" not in got and covered(got["loss"]) == covered(want["loss"])

    exact = [name for name in tagged if all(agrees((name, chat)) for chat in CHATS)]
    print(f"{len(exact)} of {len(tagged)} agree exactly without their tags")
    assert len(exact) >= 80


def check_soundness(wanted, bare):
    refused = [case for case, got in bare.items() if case[1] in CHATS and "refusal" in got]
    assert len(refused) < 10, refused  # refusing every row would be sound too
    for case, got in bare.items():
        if "text" not in got or "refusal" in got:
            continue
        loss, data = covered(got["loss"]), covered(got["data"])
        for word in re.finditer("FOREIGN|ANSWER", got["text"]):
            assert (word.start() in loss) == (word[0] == "ANSWER"), (case, trained(got))
            assert word.start() in data, case
        assert not any(str(FOREIGN_NUMBER) in text for text in trained(got)), case
        # Our probes of a few messages must find what rendering every prefix finds, but for a header that no turn follows.
        turns = wanted[case]["turns"]
        if all(turns) and not got["text"].endswith("assistant<|end_header_id|>\n\n"):
            assert loss == covered(turns), (case, trained(got), turns)
        if case[1] == "unknown role":
            assert all(role.start(1) in data for role in re.finditer(r"<\|(end)\|>\s*FOREIGN", got["text"])), case
        elif case[1] != "control tokens":
            markers = [marker.span() for marker in re.finditer(r"<[|｜][^<>]*[|｜]>", got["text"])]
            assert not covered(markers) & data, case


def check_last_turn(rendered, last):
    """With and without tags, the loss is that of the whole conversation after its last question."""
    for (name, chat), got in last.items():
        if chat == "many turns" and "ANSWER" in got.get("text", ""):
            question = got["text"].rindex("FOREIGN")
            assert covered(got["loss"]) == {i for i in covered(rendered[name, chat]["loss"]) if i > question}, (name, trained(got))


def test_real_templates():
    """One test, so that several workers do not each ask Python for the same answers."""
    templates = {path.stem: path.read_text() for path in sorted(chatkit.templates().glob("*.jinja"))}
    assert len(templates) >= 200
    wanted = answers_by_case(python, templates, prefixes=True)
    rendered = answers_by_case(ours, templates)
    bare = answers_by_case(ours, {name: without_tags(template) for name, template in templates.items()})
    tagged = [name for name, template in templates.items() if TAG.search(template)]
    check_real_text(wanted, rendered)
    check_tags(tagged, wanted, rendered)
    check_agreement_without_tags(tagged, wanted, bare)
    check_soundness(wanted, bare)
    check_last_turn(rendered, answers_by_case(ours, templates, last=True))


def test_generated_templates_give_pythons_bytes_or_an_error():
    rng = random.Random(int(os.environ.get("TOKPIPE_SEED", "0")))
    templates = ["{{ [" + template_inputs.expression(rng, rng.randint(1, 3)) + "] }}" for _ in range(GENERATED)]
    templates += [template_inputs.program(rng) for _ in range(GENERATED // 10)]
    requests = [request(template, [{"messages": [template_inputs.user("Hi.")]}], vars=template_inputs.VARIABLES) for template in templates]
    both = sum(check_text(case, want, got) for case, (want,), (got,) in zip(templates, python(requests), ours(requests), strict=True))
    assert both > 0.3 * len(templates)
