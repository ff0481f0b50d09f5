"""The licence notices of the archives, against what the binaries say that they link."""

import devkit


def test_every_linked_module_has_its_notice():
    notices = devkit.sh("CGO_ENABLED=0 scripts/dev/notices.sh", devkit.ROOT).decode()
    rows = [line.split() for line in devkit.sh("go version -m bin/*", devkit.ROOT).decode().splitlines()]
    modules = {f"{row[1]} {row[2]}" for row in rows if row[0] == "dep"}
    assert len(modules) > 20
    assert [module for module in modules if f"== {module}: LICENSE" not in notices] == []
    for words in "== Go standard library go1.", "The Go Authors", ": NOTICE.txt ==", "zstd/internal/xxhash/LICENSE.txt":
        assert words in notices
    assert "== tokpipe" not in notices
