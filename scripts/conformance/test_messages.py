"""Every flag of every tool, and every setting of every recipe, mistyped."""

import re
import subprocess

import pytest

import devkit

TOOLS = ["hfstream", "synthgen", "siftjsonl", "bpetrain", "tokenize", "mixjsonl", "packbin"]
RECIPES = ["smollm-mix", "agent-corpus", "mega-corpus", "curate-web", "indic-tokenizer", "tool-tokenizer"]
PROGRAMS = [devkit.ROOT / "bin" / tool for tool in TOOLS] + [devkit.ROOT / f"scripts/{recipe}.sh" for recipe in RECIPES]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_a_mistyped_flag_gets_a_suggestion(program, tmp_path):
    def run(*words):
        return subprocess.run([program, *words], cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)

    listed = run("--help").stdout.partition("\nCOMMANDS:\n")[2].partition("\n\n")[0]
    for command in [[], *([name] for name in re.findall(r"(?m)^   (\w+)", listed))]:
        flags = re.findall(r"(?m)^   ?(--[\w-]+)", run(*command, "--help").stdout)
        assert flags
        for flag in flags:
            result = run(*command, flag[:-1] + flag[-2:])
            assert result.returncode == 2 and f"; did you mean {flag}?" in result.stderr and result.stderr.count("\n") == 1
