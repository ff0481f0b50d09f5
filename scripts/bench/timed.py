"""Runs a command, and writes its seconds, its peak memory in MB and its seconds of CPU to a file.

A child's peak memory starts from its parent's, so the parent has to be as small as this one.

usage: python -S timed.py FILE COMMAND...
"""

import os
import sys
import time
from signal import SIGPIPE


def main(report: str, command: list[str]) -> int:
    start = time.perf_counter()
    child = os.posix_spawnp(command[0], command, os.environ, setsigdef=[SIGPIPE])  # Python ignores it, and pipes need it.
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    with open(report, "w") as file:
        print(seconds, usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime, file=file)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
