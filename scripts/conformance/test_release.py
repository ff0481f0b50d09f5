"""What a user installs works in an empty folder with an empty home, and so do the examples of the docs."""

import os
import platform
import re
from xml.etree import ElementTree

import pytest

import devkit
import newcomer
import screenshot

JOB = """hfstream HuggingFaceFW/fineweb-edu -c sample-10BT --field text | siftjsonl --mask-pii \\
  | mixjsonl --total 50k web:90=- 'tools:10=cmd:synthgen tools' | tokenize | packbin -o data --format llmc --val-fraction 0.1; packbin verify data"""
PAGES = [devkit.ROOT / "README.md", *sorted((devkit.ROOT / "docs").glob("*.md"))]
# The README has a test of its own below, and the guide has test_guide.py.
EXAMPLES = {
    f"{page.name}:{i}": block
    for page in PAGES
    if page.name not in ("README.md", "guide.md")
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
    folder = newcomer.clone(tmp_path_factory.mktemp("clone"))
    devkit.sh(f"make install PREFIX='{folder}/.cache/prefix'", folder)
    return folder, devkit.sh("git describe --tags --always --dirty", folder).strip()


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


def test_readme_pipeline_is_quiet_and_as_pictured(tmp_path):
    lines = screenshot.run(tmp_path)
    assert [line for line in lines if "warning" in line] == []
    pictured = ["".join(text.itertext()) for text in ElementTree.parse(screenshot.PICTURE).findall(".//{*}text")]
    assert newcomer.shapes(pictured) == newcomer.shapes(lines), "run scripts/conformance/screenshot.py to draw it again"


def test_demo(tmp_path):
    printed = devkit.sh(f"{devkit.ROOT}/scripts/demo.sh 2>&1", tmp_path, {"HF_HUB_OFFLINE": "1"}).decode()
    assert "ids occur" in printed
    assert [line for line in printed.splitlines() if "warning:" in line] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path, online):
    devkit.sh(EXAMPLES[name], tmp_path, online | {"MAKEFLAGS": ""})


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in re.findall(r"^#+ (.*)", prose, re.MULTILINE)}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}" not in readme] == []
