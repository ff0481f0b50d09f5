"""hfstream against datasets streaming, both from a SeaweedFS on loopback, which shares their cores."""

import sys

import s3kit
from devkit import DEV, ROOT, sh
from harness import PEERS, Bench
from suite_hfstream import REPO, against_datasets

FILES = f"s3://{s3kit.BUCKET}/web/*.parquet"
SIZE = 300_000_000


def peer_env() -> dict[str, str]:
    """s3fs needs an older dateutil than the other libraries have, so it gets a folder of its own."""
    pins, folder = PEERS / "requirements-s3.txt", DEV / "s3fs"
    install = f"rm -rf {folder}; uv pip install -q --python {sys.executable} --no-deps --target {folder} -r {pins}; cp {pins} {folder}"
    sh(f"cmp -s {pins} {folder / pins.name} || {{ {install}; }}")
    return {"PYTHONPATH": str(folder), "HF_HUB_OFFLINE": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}


def run(bench: Bench) -> None:
    root = bench.scratch / "hub"
    sh(f"{sys.executable} {ROOT}/scripts/conformance/hub_repos.py {root} {REPO} --size {SIZE} --files 2")
    env = peer_env() | {"HF_HOME": str(bench.scratch / "hf-home")}
    with s3kit.seaweed(bench.scratch / "seaweed"):
        sh(f"{sys.executable} {s3kit.__file__} {root / REPO}/sample/10BT {s3kit.BUCKET}/web")
        against_datasets(bench, "Parquet from S3", FILES, env)
