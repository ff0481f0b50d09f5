"""Seeded random patterns, and how Oniguruma (through tokenizers) and fancy-regex (through tiktoken) cut texts with them."""

import random
from collections.abc import Iterator

import tiktoken
from tokenizers import Regex, pre_tokenizers

TEXTS = ["ab", "aab abb\nba", "abc  a1\r\n\n", "A_b'S 1234²", "é中ſ ßK\u0301-", " \t\n", "ssSS\u212a st\ufb06", "b.a{2}]^\n", "bababaac"]

CHARACTERS = [*"aaabbbcAs1 é中k_'", "ss", "ab", ".", *r"\n \r \. \- \x41 \u4e2d \x{e9} \{ ] } \^ \t".split()]
CLASSES = r"""\s \S \d \D \w \W \h \p{L} \P{L} \p{Lu} \p{Ll} \p{N} \p{^N} \p{M} \p{Han} \p{P} \pL [ab] [^a] [a-c] [^\s\p{L}] [\w] [^\W_]
[\r\n] [a\-] [-a] []a] [^]] [A-Z] [^k] [\p{Lu}1] [^\p{Ll}] [\P{Lu}] [a[^b]] [\w&&[^a]] [[:alpha:]] [\s\S] [r-t]""".split()
ANCHORS = r"^ $ \A \z \Z \b \B".split()
GROUPS = "( ( (?: (?: (?: (?> (?= (?! (?<= (?<! (?i: (?i: (?m: (?s: (?-i: (?<name>".split()
REPEATS = "? * + + ?? *? +? ?+ *+ ++ {2} {1,2} {0,2} {2,} {,2} {1,3}+ {1,2}? {2}? {0}".split()


def random_pattern(rng: random.Random, depth: int = 0) -> str:
    def part() -> str:
        roll = rng.random()
        if roll < 0.07:
            return rng.choice(ANCHORS)
        if roll < 0.09:
            return rng.choice(["(?i)", "(?m)", "(?s)"])
        if roll < 0.35 and depth < 2:
            atom = rng.choice(GROUPS) + random_pattern(rng, depth + 1) + ")"
        else:
            atom = rng.choice(rng.choice([CHARACTERS, CLASSES]))
        return atom + rng.choice(REPEATS) if rng.random() < 0.4 else atom

    return "|".join("".join(part() for _ in range(rng.choice([1, 1, 1, 2, 2, 3, depth]))) for _ in range(rng.choice([1, 1, 2, 3])))


def oniguruma(pattern: str) -> list[str]:
    """For each text, [matches] and the (gaps) between them, which an empty match divides."""
    regex = Regex(pattern)
    matches, pieces = pre_tokenizers.Split(regex, "removed", invert=True), pre_tokenizers.Split(regex, "isolated")
    results = []
    for text in TEXTS:
        matched = matches.pre_tokenize_str(text)
        results.append("".join(f"[{p[0]}]" if p in matched else f"({p[0]})" for p in pieces.pre_tokenize_str(text)))
    return results


# With every substring a token, each match comes back as one id.
SUBSTRINGS = sorted({t[i:j].encode() for t in TEXTS for i in range(len(t) + 1) for j in range(i, len(t) + 1)})


def fancy_regex(pattern: str) -> list[str]:
    """For each text, its [matches] that are not empty."""
    encoding = tiktoken.Encoding("probe", pat_str=pattern, mergeable_ranks={s: i for i, s in enumerate(SUBSTRINGS)}, special_tokens={})
    return ["".join(f"[{SUBSTRINGS[i].decode()}]" for i in encoding.encode_ordinary(text) if SUBSTRINGS[i]) for text in TEXTS]


def cases(seed: int, count: int) -> Iterator[dict[str, object]]:
    """A case has no cuts if the reference refuses its pattern."""
    rng = random.Random(seed)
    for _ in range(count):
        pattern = random_pattern(rng)
        for reference in (oniguruma, fancy_regex):
            try:
                cuts = reference(pattern)
            except KeyboardInterrupt:
                raise
            except BaseException:  # which is what a panic in Rust is
                cuts = None
            yield {"pattern": pattern, "tiktoken": reference is fancy_regex, "cuts": cuts}
