"""What a user installs works in an empty folder with an empty home, and so do the examples of the docs."""

import os
import platform
import re

import pytest

import devkit

JOB = """hfstream HuggingFaceFW/fineweb-edu -c sample-10BT --field text | siftjsonl --mask-pii \\
  | mixjsonl --total 50k web:90=- 'tools:10=cmd:synthgen tools' | tokenize | packbin -o data --format llmc --val-fraction 0.1; packbin verify data"""
PAGES = [devkit.ROOT / "README.md", *sorted((devkit.ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}:{i}": block
    for page in PAGES
    for i, block in enumerate(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}


def use(prefix, tmp_path, online, version):
    (home := tmp_path / "home").mkdir()
    env = online | {"HOME": str(home), "TOKPIPE_CACHE": "", "XDG_CACHE_HOME": "", "PATH": "/usr/bin:/bin"}
    devkit.sh(f"{prefix}/share/tokpipe/smollm-mix.sh --total 10k --out recipe", home, env)
    env["PATH"] += f":{prefix}/bin"
    devkit.sh(JOB, home, env)
    assert devkit.sh("packbin --version", home, env).split()[-1] == version


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    devkit.sh(f"git clone -q file://{devkit.ROOT} {folder}; make -C {folder} install PREFIX='{folder}/.cache/prefix'")
    return folder, devkit.sh("git describe --tags --always", folder).strip()


def test_install(clone, tmp_path, online):
    use(clone[0] / ".cache/prefix", tmp_path, online, clone[1])


def test_dist(clone, tmp_path, online):
    folder, version = clone
    assert devkit.sh("make -s dist >&2; cd dist; sha256sum -c SHA256SUMS", folder).count(b"OK") == 4
    here = f"{platform.system().lower()}-{'amd64' if platform.machine() == 'x86_64' else 'arm64'}"
    devkit.sh(f"tar -xzf {folder}/dist/*-{here}.tar.gz", tmp_path)
    unpacked = next(tmp_path.iterdir())
    assert "The Go Authors" in (unpacked / "THIRD-PARTY-NOTICES.txt").read_text()
    use(unpacked, tmp_path, online, version)


def test_completions_and_man_pages(clone):
    share = clone[0] / ".cache/prefix/share"
    ask = 'COMP_WORDS=(packbin merge --format n); COMP_CWORD=3; _packbin; echo "${COMPREPLY[@]}"'
    assert devkit.sh(f"set +e; . {share}/bash-completion/completions/packbin; {ask}") == b"npy nanotron nanogpt\n"
    fish = f"source {share}/fish/vendor_completions.d/packbin.fish; complete -C 'packbin cat --sp'"
    assert devkit.sh(f'fish --no-config -c "{fish}"').startswith(b"--split\t")
    assert len(os.listdir(share.parent / "bin")) == len(os.listdir(devkit.ROOT / "cmd"))
    for tool in os.listdir(share.parent / "bin"):
        devkit.sh(f"zsh -n {share}/zsh/site-functions/_{tool}; fish -n {share}/fish/vendor_completions.d/{tool}.fish")
        assert "\\-\\-help" in (share / f"man/man1/{tool}.1").read_text()


def test_demo(tmp_path):
    assert b"ids occur" in devkit.sh(f"{devkit.ROOT}/scripts/demo.sh", tmp_path, {"HF_HUB_OFFLINE": "1"})


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path, online):
    devkit.sh(EXAMPLES[name], tmp_path, online | {"MAKEFLAGS": ""})


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), (page.name, link)
