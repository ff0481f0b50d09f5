"""How long tokenize takes for one short record, against the first release."""

from devkit import release_env, sh, tokenizer_file
from harness import Bench, Case

# One start is too short to time well.
STARTS = 100
MOST_MS = {"gpt2": 30, "gemma3": 150}


def run(bench: Bench) -> None:
    times = []
    for name, most in MOST_MS.items():
        command = f"tokenize -q -t {tokenizer_file(name)} --no-eos --text 'Hello there' > /dev/null"
        builds = {"tokenize": {}, "the first release": release_env()}
        for env in builds.values():  # Each build has seen the tokenizer before.
            sh(command, env=env)
        cases = [Case(build, f"for _ in $(seq {STARTS}); do {command}; done", env=env) for build, env in builds.items()]
        today, release = bench.compare(f"{STARTS} starts with {name}", 0, cases)
        bench.at_most(f"One short record with {name}", 1000 * today.seconds / STARTS, most, " ms")
        bench.at_most(f"One short record with {name}, against the release", today.seconds / release.seconds, 1, "x")
        times.append(f"{1000 * today.seconds / STARTS:.0f} ms with {name}")
    bench.figures.append(f"One short record takes {' and '.join(times)}, from start to exit.")
