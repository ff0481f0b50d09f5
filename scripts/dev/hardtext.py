"""Seeded texts on which tokenizers tend to go wrong."""

import functools
import random
import unicodedata
from collections.abc import Sequence

CHARS = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]

BLANKS = [" "] * 8 + ["  ", "   ", "\n", "\n", "\n\n", "\r\n", "\r", "\t", *"\v\f\x85\xa0\u1680\u2003\u2028\u2029\u202f\u3000"]
NEARLY_BLANKS = list("\x00\x1c\x1f\x7f\xad\u180e\u200b\u200d\ufeff\ufffd\u2581\u0120")
DIGITS = ["0", "1", "42", "123", "2024", "1234567", *"²½Ⅷ٣५３〇\U0001d7d8\U00011de0\U00016ff4"]
APOSTROPHES = ["'", "'", "''", "’", "'s", "'S", "'t", "'re", "'RE", "'ve", "'m", "'ll", "'lL", "'d", "'l", "'r", "'\u017f"]
WORDS = "a b e s t I A Z the The THE of and in camelCase HTTPServer don café Straße İ ǅ ʰ ΟΔΟΣ слово Мир नमस्ते क़ বাংলা ไทย שלום عربي".split()
HAN = "中 文 的 日本語 あ が カ ー ・ 龥 龦 한국어 \U00020000 。 ，".split()
MARKS = list("\u0300\u0301\u0308\u0323\u0327\u0334\u0344\u0345\u07fd\u093c\u093e\u094d\u09be\u1161\u11a8\u20e3\u3099\ufe0f")
EMOJI = ["😀", "👍🏽", "👩\u200d💻", "🇮🇳", "❤\ufe0f", "\U0001fae9"]
SIGNS = [*'...,,!?-_/\\"()[]{}<>|=+*#@$%^&~`:;—«€ﬁÅ㍿', "...", "--", "//", ".\n", "/\n", ">\n\n", "</", "<0x41>"]
SPELLINGS = ["<|endoftext|>", "<s>", "</s>", "<unk>", "<|", "|>", "<|endoftext"]
KINDS = [BLANKS, BLANKS, BLANKS, NEARLY_BLANKS, DIGITS, APOSTROPHES, WORDS, WORDS, WORDS, HAN, MARKS, EMOJI, SIGNS, SIGNS]


def random_strings(seed: int, count: int, spellings: Sequence[str] = ()) -> list[str]:
    """Strings of a few kinds of fragment each. Some are long enough to cross the blocks of a vector splitter."""
    rng = random.Random(seed)
    specials = [*SPELLINGS, *spellings]
    strings = []
    for _ in range(count):
        kinds = rng.choices([*KINDS, specials], k=rng.choice([2, 3, 5, 12]))
        parts = [rng.choice(kind) for kind in rng.choices(kinds, k=rng.choice([1, 2, 3, 4, 6, 8, 12, 40]))]
        roll, at = rng.random(), rng.randrange(len(parts))
        if roll < 0.05:
            parts[at] *= rng.randrange(2, 70)
        elif roll < 0.15:
            parts[at] = rng.choice(CHARS[:0x800]) if roll < 0.1 else CHARS[rng.randrange(0x20000)]
        elif roll < 0.3:
            parts[at] = rng.choice(specials)
        strings.append("".join(parts))
    return strings


@functools.cache
def code_points_in_context() -> list[str]:
    """Every code point, where its class decides a cut. Those of the planes that hold no script get a shorter context."""
    sparse = range(0x34000, 0xE0000), range(0xE1000, 0x110000)
    cells = [f"a{c}1" if any(ord(c) in plane for plane in sparse) else f"a{c}B {c}1{c}!\n" for c in CHARS]
    return ["".join(cells[at : at + 256]) for at in range(0, len(cells), 256)]


def mark_strings(seed: int, count: int) -> list[str]:
    """Strings that normalizers reorder, compose and take apart."""
    rng = random.Random(seed)
    marks = [c for c in CHARS if unicodedata.combining(c)]
    composed = [c for c in CHARS if unicodedata.normalize("NFD", c) != c and not "가" <= c <= "힣" and not "\U0002f800" <= c]
    compatible = [c for c in CHARS if unicodedata.normalize("NFKD", c) != unicodedata.normalize("NFD", c)]
    jamo = list("\u1100\u1112\u1113\u1160\u1161\u1175\u1176\u11a7\u11a8\u11c2\u11c3가각힣\u3131\u314f")
    kinds = [marks, MARKS, composed, composed, compatible, jamo, WORDS, HAN, [" ", "x" * 29, "x" * 61]]
    strings = []
    for _ in range(count):
        parts = [rng.choice(kind) for kind in rng.choices(rng.choices(kinds, k=3), k=rng.choice([1, 2, 3, 5, 8, 8, 36]))]
        strings.append("".join(unicodedata.normalize("NFD", part) if rng.random() < 0.5 else part for part in parts))
    return strings
