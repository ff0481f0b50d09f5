"""Runs the sh blocks of docs/guide.md as one session. As a command, it then writes their output into the page.

An output block shows what the sh block before it printed. One whose last line is ... shows only the first lines.

usage: scripts/dev/env.sh --corpus python scripts/conformance/guide.py
"""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import devkit
import newcomer

PAGE = devkit.ROOT / "docs/guide.md"
BLOCKS = re.compile(r"^```sh\n(?P<commands>.*?)^```\n(?:\n```output\n(?P<shown>.*?)^```\n)?", re.MULTILINE | re.DOTALL)
SEPARATOR = "--- the next block ---\n"
ELLIPSIS = "...\n"
TRAINING_STEPS = re.compile(r"(?<=--steps )\d+")


@dataclass
class Step:
    commands: str
    shown: str | None  # what the page gives as their output
    printed: str

    def to_show(self) -> str:
        """What was printed, cut where the page cuts it."""
        if self.shown is None or not self.shown.endswith(ELLIPSIS):
            return self.printed
        lines = self.printed.splitlines(keepends=True)
        return "".join(lines[: self.shown.count("\n") - 1]) + ELLIPSIS


def run(work: Path, training: float = 1) -> list[Step]:
    """Follows the guide from a fresh clone, with an empty home. Any command that fails is an error.

    training is the share of its steps that the tiny model takes.
    """
    blocks = list(BLOCKS.finditer(PAGE.read_text()))
    script = f"printf -- '{SEPARATOR}'\n".join(block["commands"] for block in blocks)
    script = TRAINING_STEPS.sub(lambda steps: str(round(int(steps[0]) * training)), script)

    python = devkit.sh("scripts/dev/loaders.sh -c 'import sys; print(sys.executable)'", devkit.ROOT).decode().strip()
    links = work / "python"
    links.mkdir()
    (links / "python3").symlink_to(python)

    with newcomer.environment(work) as env:
        env["PATH"] = f"{links}:{env['PATH']}"
        # On a busy machine, torch's threads would spend their time waiting for one another.
        env["OMP_NUM_THREADS"] = "1"
        command = ["bash", "-euo", "pipefail", "-c", "exec 2>&1\n" + script]
        folder = newcomer.clone(work / "clone")
        done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=False)

    outputs = done.stdout.replace(env["HOME"], "~").split(SEPARATOR)
    if done.returncode:
        raise RuntimeError(f"status {done.returncode}:\n{blocks[len(outputs) - 1]['commands']}\n{outputs[-1]}")
    return [Step(block["commands"], block["shown"], printed) for block, printed in zip(blocks, outputs, strict=True)]


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        steps = iter(run(Path(work)))

    def rewrite(block: re.Match[str]) -> str:
        step = next(steps)
        if step.shown is None:
            return block[0]
        return f"```sh\n{step.commands}```\n\n```output\n{step.to_show()}```\n"

    PAGE.write_text(BLOCKS.sub(rewrite, PAGE.read_text()))


if __name__ == "__main__":
    main()
