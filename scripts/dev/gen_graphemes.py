#!/usr/bin/env python3
"""Write the grapheme classes of pkg/internal/charsmap by probing Hugging Face tokenizers.

usage: scripts/dev/env.sh python scripts/dev/gen_graphemes.py

Only the Precompiled normalizer shows the library's clusters, and only those of under six bytes.
"""

import re
import struct

from tokenizers import normalizers

from gen_unicode import CHARS, ranges, write

MARK, JOINER, PICTOGRAPH = "\u0301", "\u200d", "\xa9"
CONSONANT, LINKER = "\u0915", "\u094d"
LEADING, VOWEL, TRAILING = "\u1100", "\u1161", "\u11a8"


def counting_charsmap() -> bytes:
    """Every first byte but a line feed is a rule, so each short cluster becomes one x, as does each character of a long one."""
    ends_rule, value = 1 << 8, 512
    units = [256 << 10] + [0] * 767
    for byte in set(range(1, 256)) - {ord("\n")}:
        units[256 ^ byte] = byte | ends_rule | (256 ^ byte ^ value) << 10
    units[value] = 1 << 31
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + b"x\0"


def giving(count: int, before: str, chars: set[str], after: str) -> set[str]:
    """The characters that give so many x in this context."""
    listed = list(chars)
    text = "\n".join(before + c + after for c in listed)
    results = normalizers.Precompiled(counting_charsmap()).normalize_str(text).split("\n")
    return {c for c, result in zip(listed, results, strict=True) if len(result) == count}


def literal(chars: set[str]) -> str:
    """go vet wants the fields of another package's struct named."""
    return "ucd." + re.sub(r"\{(0x\w+), ", r"{Lo: \1, Hi: ", ranges(sorted(chars)))


def main() -> None:
    chars = set(CHARS) - set("\0\r\n")
    control = giving(2, "", chars, MARK * 2)
    attached = giving(1, "a", chars, "")
    prepend = giving(1, "", chars, "a")
    bases = {c for c in chars - control - attached - prepend if not "가" <= c <= "힣"}
    # A last character with a mark counts once if it starts a cluster, and twice if it is joined to a long one.
    leading = giving(3, "", bases, LEADING + MARK)
    vowel = giving(3, "", bases, VOWEL + MARK) - leading
    classes = {
        "control": ("never joins a neighbour", control | set("\0\r\n")),
        "attached": ("joins the character before it", attached),
        "prepend": ("joins the character after it", prepend),
        "pictograph": ("is joined to another by a zero width joiner", giving(4, "", bases, JOINER + PICTOGRAPH + MARK)),
        "extend": ("may stand between a pictograph and its joiner", giving(5, PICTOGRAPH, attached, JOINER + PICTOGRAPH + MARK)),
        "consonant": ("is joined to another by a linker", giving(4, "", bases, LINKER + CONSONANT + MARK)),
        "linker": ("joins two consonants", giving(4, CONSONANT, attached, CONSONANT + MARK)),
        "inConjunct": ("may stand between two joined consonants", giving(5, CONSONANT + LINKER, attached, CONSONANT + MARK)),
        "leadingJamo": ("starts a Hangul syllable", leading),
        "vowelJamo": ("is the middle of a Hangul syllable", vowel),
        "trailingJamo": ("ends a Hangul syllable", giving(3, "", bases, TRAILING + MARK) - vowel),
    }
    declarations = [f"// {name} {says}.\nvar {name} = {literal(members)}" for name, (says, members) in classes.items()]
    write("charsmap", ['import "tokpipe/pkg/internal/ucd"', *declarations])


if __name__ == "__main__":
    main()
