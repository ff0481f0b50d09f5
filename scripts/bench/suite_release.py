"""Each tool's job, as built today and as built from the first release. It needs a clone that has that commit."""

import filecmp
import sys

from devkit import corpus, release_env, sh, tokenizer_file
from harness import Bench, Case
from suite_pipeline import WRITE

MIX = "--on-dry drain a:40=prose.{0} b:25=code.{0} c:35=multi.{0}"
JOBS = {
    "tokenize, gpt2": "tokenize -q all.jsonl",
    "tokenize, gemma3": f"tokenize -q -t {tokenizer_file('gemma3')} --no-eos all.jsonl",
    "tokenize to JSONL": "tokenize -q --to jsonl prose.jsonl",
    "tokenize, 100 starts": "for i in $(seq 100); do tokenize -q --text hello; done",
    "Decoding": "tokenize -q --decode prose.tok",
    "hfstream, Parquet": "hfstream -q in in in --field text",
    "hfstream, JSONL": "hfstream -q all.jsonl all.jsonl all.jsonl --field text",
    "mixjsonl, token streams": "for i in $(seq 8); do mixjsonl -q " + MIX.format("tok") + "; done",
    "mixjsonl, JSONL by tokens": "mixjsonl -q " + MIX.format("jsonl"),
    "mixjsonl, shuffle": "cat all.jsonl all.jsonl | mixjsonl -q --shuffle --memory 256MiB",
    "mixjsonl, dedup of short records": "mixjsonl -q --dedup short.jsonl",
    "packbin": "rm -rf c; cat *.tok *.tok *.tok | packbin -q -o c; cat c/manifest.json",
    "bpetrain": "bpetrain -q prose.jsonl",
    "The whole pipeline": "hfstream -q in --field text | tokenize -q | mixjsonl -q - | packbin -q",
}


def run(bench: Bench) -> None:
    env = {"TOKPIPE_TOKENIZER": str(tokenizer_file("gpt2")), "TMPDIR": str(bench.scratch)}
    sh(f"mkdir in; ln -s {corpus('all')} .; {sys.executable} - all.jsonl", bench.scratch, stdin=WRITE.encode())
    sh("""seq 5000000 | sed 's/.*/{"text":"document &"}/' > short.jsonl""", bench.scratch)
    for name in "prose", "code", "multi":
        sh(f"ln -s {corpus(name)} .; tokenize -q {name}.jsonl -o {name}.tok", bench.scratch, env)
    builds = {"today": env, "release": {**env, **release_env()}}
    for title, command in JOBS.items():
        # This run also compiles the tokenizers. The timed ones write nowhere, since a disk would hide the difference.
        for build, variables in builds.items():
            sh(f"({command}) | cksum > {build}.sum", bench.scratch, variables)
        if not filecmp.cmp(bench.scratch / "today.sum", bench.scratch / "release.sum", shallow=False):
            raise RuntimeError(f"{title}: the two builds wrote different bytes")
        today, release = bench.compare(
            title, 0, [Case(build, f"({command}) > /dev/null", env=variables) for build, variables in builds.items()]
        )
        bench.at_most(f"{title}, time against the release", today.seconds / release.seconds, 1.03, "x")
