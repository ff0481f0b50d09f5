"""Runs the README's first pipeline on a terminal, against the mock Hub. As a command, it draws the screen as docs/terminal.svg.

usage: make && scripts/dev/env.sh --corpus python scripts/conformance/screenshot.py
"""

import contextlib
import os
import pty
import re
import subprocess
import tempfile
import termios
from html import escape
from pathlib import Path

import devkit
import newcomer

PICTURE = devkit.ROOT / "docs/terminal.svg"
PROMPT = "$ "
COLUMNS = 110
FONT_SIZE = 13
CELL_WIDTH = 0.61 * FONT_SIZE
LINE_HEIGHT = 17
MARGIN = 14


def commands() -> list[str]:
    """Those of the README's first sh block. A line that ends in a backslash goes on."""
    block = (devkit.ROOT / "README.md").read_text().split("```sh\n")[1].split("\n```")[0]
    return re.split(r"(?<!\\)\n", block)


def play(text: str) -> list[str]:
    """The lines that text leaves on a screen. It knows the few controls with which the tools draw and erase their progress."""
    lines = [""]
    row = column = 0
    for piece in re.findall(r"\x1b\[[AJK]|.", text, re.DOTALL):
        match piece:
            case "\r":
                column = 0
            case "\n":
                row += 1
                if row == len(lines):
                    lines.append("")
            case "\x1b[A":
                row -= 1
            case "\x1b[K":
                lines[row] = lines[row][:column]
            case "\x1b[J":
                lines[row:] = [lines[row][:column]]
            case "\x1b":
                raise ValueError(f"an unknown control in {text!r}")
            case _:
                lines[row] = lines[row][:column] + piece + lines[row][column + 1 :]
                column += 1
    return lines[:row]


def on_terminal(command: str, env: dict[str, str]) -> list[str]:
    """Runs a command that has to succeed, and returns the lines that it leaves on the screen."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, COLUMNS))
    arguments = ["bash", "-euo", "pipefail", "-c", command]
    written = b""
    with subprocess.Popen(arguments, cwd=env["HOME"], env=env, stdin=terminal, stdout=terminal, stderr=terminal) as shell:
        os.close(terminal)
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while data := os.read(screen, 4096):
                written += data
    os.close(screen)

    text = written.decode().replace(env["HOME"], "~")
    if shell.returncode:
        raise RuntimeError(f"status {shell.returncode}: {command}\n{text}")
    return play(text)


def run(work: Path) -> list[str]:
    """The screen after the commands were typed in an empty home."""
    lines = []
    with newcomer.environment(work) as env:
        env |= {"PATH": f"{devkit.ROOT}/bin:{env['PATH']}", "TERM": "xterm"}
        for command in commands():
            lines += (PROMPT + command).splitlines()
            lines += on_terminal(command, env)
    return lines


def draw(lines: list[str]) -> str:
    width = round(2 * MARGIN + CELL_WIDTH * max(map(len, lines)))
    height = 2 * MARGIN + LINE_HEIGHT * len(lines)
    font = f'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="{FONT_SIZE}"'
    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" {font}>',
        f'<rect width="{width}" height="{height}" rx="6" fill="#1c2128"/>',
    ]
    continued = False
    for row, line in enumerate(lines):
        typed = continued or line.startswith(PROMPT)
        continued = typed and line.endswith("\\")
        colour = "#8ddb8c" if typed else "#d1d7e0"
        y = MARGIN + FONT_SIZE + row * LINE_HEIGHT
        svg.append(f'<text x="{MARGIN}" y="{y}" fill="{colour}" xml:space="preserve">{escape(line, quote=False)}</text>')
    return "\n".join([*svg, "</svg>\n"])


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        PICTURE.write_text(draw(run(Path(work))))


if __name__ == "__main__":
    main()
