#!/usr/bin/env python3
"""Write the Unicode tables of pkg/internal/ucd and pkg/internal/norm by probing Hugging Face tokenizers.

usage: scripts/dev/env.sh python scripts/dev/gen_unicode.py [ucd] [steps] [norm]

No published version of Unicode will do: the library's regexes, normalizers and Digits each follow a different one.
"""

import itertools
import subprocess
import sys
from collections.abc import Container, Iterable

import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

from devkit import ROOT

CATEGORIES = "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So Z Zs Zl Zp C Cc Cf Co Cn LC".split()
BINARY = """Alphabetic Uppercase Lowercase Cased White_Space Ideographic Unified_Ideograph Emoji Emoji_Presentation Emoji_Modifier
Emoji_Modifier_Base Emoji_Component Extended_Pictographic Regional_Indicator""".split()
SCRIPTS = """Adlam Ahom Anatolian_Hieroglyphs Arabic Armenian Avestan Balinese Bamum Bassa_Vah Batak Bengali Bhaiksuki Bopomofo Brahmi Braille
Buginese Buhid Canadian_Aboriginal Carian Caucasian_Albanian Chakma Cham Cherokee Chorasmian Common Coptic Cuneiform Cypriot
Cypro_Minoan Cyrillic Deseret Devanagari Dives_Akuru Dogra Duployan Egyptian_Hieroglyphs Elbasan Elymaic Ethiopic Garay Georgian
Glagolitic Gothic Grantha Greek Gujarati Gunjala_Gondi Gurmukhi Gurung_Khema Han Hangul Hanifi_Rohingya Hanunoo Hatran Hebrew
Hiragana Imperial_Aramaic Inherited Inscriptional_Pahlavi Inscriptional_Parthian Javanese Kaithi Kannada Katakana Kawi Kayah_Li
Kharoshthi Khitan_Small_Script Khmer Khojki Khudawadi Kirat_Rai Lao Latin Lepcha Limbu Linear_A Linear_B Lisu Lycian Lydian
Mahajani Makasar Malayalam Mandaic Manichaean Marchen Masaram_Gondi Medefaidrin Meetei_Mayek Mende_Kikakui Meroitic_Cursive
Meroitic_Hieroglyphs Miao Modi Mongolian Mro Multani Myanmar Nabataean Nag_Mundari Nandinagari New_Tai_Lue Newa Nko Nushu
Nyiakeng_Puachue_Hmong Ogham Ol_Chiki Ol_Onal Old_Hungarian Old_Italic Old_North_Arabian Old_Permic Old_Persian Old_Sogdian
Old_South_Arabian Old_Turkic Old_Uyghur Oriya Osage Osmanya Pahawh_Hmong Palmyrene Pau_Cin_Hau Phags_Pa Phoenician
Psalter_Pahlavi Rejang Runic Samaritan Saurashtra Sharada Shavian Siddham SignWriting Sinhala Sogdian Sora_Sompeng Soyombo
Sundanese Sunuwar Syloti_Nagri Syriac Tagalog Tagbanwa Tai_Le Tai_Tham Tai_Viet Takri Tamil Tangsa Tangut Telugu Thaana Thai
Tibetan Tifinagh Tirhuta Todhri Toto Tulu_Tigalari Ugaritic Vai Vithkuqi Wancho Warang_Citi Yezidi Yi Zanabazar_Square""".split()

CHARS = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
EVERYTHING = "".join(CHARS)


def matching(pattern: str, text: str = EVERYTHING) -> str:
    """The characters of text that a one-character pattern matches."""
    split = pre_tokenizers.Split(Regex(f"(?:{pattern})+"), "removed", invert=True)
    return "".join(piece for piece, _ in split.pre_tokenize_str(text))


def single_word_blockers() -> Iterable[str]:
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<w>", single_word=True, normalized=False)])
    for at in range(0, len(CHARS), 1024):
        chars = CHARS[at : at + 1024]
        found = tokenizer.encode("".join(f"{c}<w> " for c in chars))
        free = {start // 5 for id, (start, _) in zip(found.ids, found.offsets, strict=True) if id == 1}
        yield from (c for i, c in enumerate(chars) if i not in free)


def digits() -> Iterable[str]:
    pieces = pre_tokenizers.Digits(individual_digits=True).pre_tokenize_str("".join(f"aa{c}" for c in CHARS))
    return (piece for piece, _ in pieces if len(piece) == 1)


def case_folds() -> tuple[list[tuple[int, int]], list[tuple[int, str]]]:
    """Each character with the next of its case class, and each character that also matches several."""
    cased = matching(r"[\p{Cased}\p{Changes_When_Casemapped}]")
    orbits, long = [], []
    for c in cased:
        split = pre_tokenizers.Split(Regex(f"(?i:{c})"), "removed", invert=True)
        same = sorted(piece for piece, _ in split.pre_tokenize_str(" ".join(cased)))
        if len(same) > 1:
            orbits.append((ord(c), ord(same[(same.index(c) + 1) % len(same)])))
        if len(c.casefold()) > 1 and split.pre_tokenize_str(c.casefold()):
            long.append((ord(c), c.casefold()))
    return orbits, long


def rows(items: Iterable[str], width: int = 6) -> str:
    cells = list(items)
    return "{\n" + "".join(", ".join(cells[i : i + width]) + ",\n" for i in range(0, len(cells), width)) + "}"


def spans_of(chars: Iterable[str]) -> list[list[int]]:
    spans: list[list[int]] = []
    for c in map(ord, chars):
        if spans and spans[-1][1] == c - 1:
            spans[-1][1] = c
        else:
            spans.append([c, c])
    return spans


def ranges(chars: Iterable[str]) -> str:
    return "Set" + rows(f"{{{lo:#x}, {hi:#x}}}" for lo, hi in spans_of(chars))


def quoted(text: str) -> str:
    return '"' + "".join(f"\\u{ord(c):04x}" if ord(c) < 0x10000 else f"\\U{ord(c):08x}" for c in text) + '"'


def write(package: str, declarations: list[str], name: str = "tables.go") -> None:
    head = f"// Code generated by scripts/dev/gen_unicode.py from tokenizers {tokenizers.__version__}. DO NOT EDIT.\n\npackage {package}"
    source = subprocess.run(["gofmt"], input="\n\n".join([head, *declarations]), text=True, stdout=subprocess.PIPE, check=True).stdout
    (ROOT / "pkg/internal" / package / name).write_text(source)


def write_ucd() -> None:
    # Most properties lie in the assigned seventh of the code space, which is quicker to search.
    assigned = matching(r"[^\p{Cn}\p{Co}]")
    sets = {
        name: matching(rf"\p{{{name}}}", EVERYTHING if name in ("C", "Co", "Cn", "Extended_Pictographic") else assigned)
        for name in CATEGORIES + BINARY + SCRIPTS
    }
    orbits, long = case_folds()
    space, class_word = matching(r"\s"), matching(r"[\w]")
    write(
        "ucd",
        [
            f"// Space is the \\s of both regex dialects, and what lstrip and rstrip swallow.\nvar Space = {ranges(space)}",
            f"// Word is the \\w of Rust's regex crate: tiktoken's, and that of single_word.\nvar Word = {ranges(single_word_blockers())}",
            f"// OnigurumaWord is Oniguruma's \\w inside a class.\nvar OnigurumaWord = {ranges(class_word)}",
            "// OnigurumaBareWord is what Oniguruma adds to OnigurumaWord outside a class, and for \\b.\nvar OnigurumaBareWord = "
            + ranges(sorted(set(matching(r"\w")) - set(class_word))),
            f"// Numeric is what the Digits pre-tokenizer takes for a digit.\nvar Numeric = {ranges(digits())}",
            "// Folds pairs each character that has another case with the next of its kind, in a cycle.\nvar Folds = []Fold"
            + rows(f"{{{a:#x}, {b:#x}}}" for a, b in orbits),
            "// LongFolds lists the characters that fold to several, which only Oniguruma honours.\nvar LongFolds = []LongFold"
            + rows((f"{{{c:#x}, {quoted(to)}}}" for c, to in long), 3),
            "var properties = []property" + rows((f'{{"{name}", {ranges(chars)}}}' for name, chars in sets.items()), 1),
        ],
    )


def changed_by(normalizer: normalizers.Normalizer, texts: list[str]) -> dict[str, str]:
    """The texts that normalizer changes, with their results."""
    results = normalizer.normalize_str("\n".join(texts)).split("\n")
    return {text: result for text, result in zip(texts, results, strict=True) if text != result}


def results_of(normalizer: normalizers.Normalizer) -> dict[str, str]:
    """The characters that normalizer changes, each by itself, with their results."""
    return {c: result for c in CHARS if (result := normalizer.normalize_str(c)) != c}


def bert_step(**switch: bool) -> normalizers.Normalizer:
    return normalizers.BertNormalizer(
        **{"clean_text": False, "handle_chinese_chars": False, "strip_accents": False, "lowercase": False, **switch}
    )


def script_runs() -> Iterable[str]:
    """The ranges that UnicodeScripts gives a script, each with a number that only the same script shares."""
    cut = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    firsts: list[str] = []
    for run, _ in cut("".join(c for c in CHARS if cut(c))):  # It drops a character of no script that stands alone.
        script = next((i for i, first in enumerate(firsts) if len(cut(first + run[0])) == 1), len(firsts))
        if script == len(firsts):
            firsts.append(run[0])
        yield from (f"{{{lo:#x}, {hi:#x}, {script + 1}}}" for lo, hi in spans_of(run))


def write_steps() -> None:
    cleaned, nmt = results_of(bert_step(clean_text=True)), results_of(normalizers.Nmt())
    decomposed = results_of(normalizers.NFD())
    unaccented = results_of(bert_step(strip_accents=True))
    punctuation = pre_tokenizers.Punctuation().pre_tokenize_str("".join(f"aa{c}" for c in CHARS))
    sets = {
        "BertControl is what BertNormalizer's clean_text removes.": [c for c, to in cleaned.items() if not to],
        "BertBlank is what clean_text turns into a space.": [c for c, to in cleaned.items() if to],
        "BertHan is what its handle_chinese_chars puts spaces around.": list(results_of(bert_step(handle_chinese_chars=True))),
        "BertAccent is what its strip_accents removes after NFD.": [c for c in unaccented if c not in decomposed],
        "Accent is what StripAccents removes.": list(results_of(normalizers.StripAccents())),
        "NmtControl is what Nmt removes.": [c for c, to in nmt.items() if not to],
        "NmtBlank is what Nmt turns into a space.": [c for c, to in nmt.items() if to],
        "Punctuation is what Punctuation and BertPreTokenizer cut at.": [piece for piece, _ in punctuation if len(piece) == 1],
    }
    declarations = [f"// {comment}\nvar {comment.split()[0]} = {ranges(chars)}" for comment, chars in sets.items()]
    write("ucd", [*declarations, "// scripts is sorted.\nvar scripts = [...]scriptRange" + rows(script_runs())], "steps.go")


def combining_classes(chars: list[str]) -> dict[str, int]:
    """The marks among chars, numbered from 1 in the order that NFD sorts them."""
    nfd = normalizers.NFD()
    # Between a mark of the highest class and one of the lowest, only a starter keeps the two apart.
    marks = nfd.normalize_str("".join(text[1] for text in changed_by(nfd, [f"\u0345{c}\u0334" for c in chars])))
    classes = {marks[0]: 1}
    for a, b in itertools.pairwise(marks):
        classes[b] = classes[a] + (nfd.normalize_str(b + a) != b + a)
    return classes


def write_norm() -> None:
    chars = [c for c in CHARS if c != "\n"]
    forms = (normalizers.NFD(), normalizers.NFKD(), normalizers.NFC(), normalizers.NFKC(), normalizers.Lowercase())
    nfd, nfkd, nfc, nfkc, lower = (changed_by(form, chars) for form in forms)
    classes = combining_classes([c for c in chars if c not in nfd])
    pairs = {(normalizers.NFC().normalize_str(parts[:-1]), parts[-1]): c for c, parts in nfd.items() if c not in nfc}
    hangul = {chr(c) for c in range(0xAC00, 0xD7A4)}  # left to arithmetic

    # The layout is that of the type props, in pkg/internal/norm/props.go.
    flags: list[Container[str]] = [nfd, nfkd, nfc, nfkc, lower, {a for a, _ in pairs}, {b for _, b in pairs}]
    records: dict[tuple[str, ...], int] = {("", "", ""): 0}
    size = 3
    values = [0] * 0x110000
    for c in sorted({*classes, *nfkd, *lower, *(c for pair in pairs for c in pair)}):
        record = ("", "", "") if c in hangul else (nfd.get(c, ""), nfkd.get(c, ""), lower.get(c, ""))
        if record not in records:
            records[record] = size
            size += 3 + len("".join(record).encode())
        values[ord(c)] = classes.get(c, 0) | sum(64 << i for i, flag in enumerate(flags) if c in flag) | records[record] << 13
    assert max(classes.values()) < 64 and size < 1 << 19

    blocks: dict[tuple[int, ...], int] = {(0,) * 64: 0}
    index = [blocks.setdefault(tuple(values[at : at + 64]), len(blocks)) for at in range(0, len(values), 64)]
    fields = ["".join(f"\\x{len(text.encode()):02x}{quoted(text)[1:-1]}" for text in record) for record in records]
    write(
        "norm",
        [
            "// blockOf gives the block of each 64 code points.\nvar blockOf = [0x110000 / 64]uint16"
            + rows((f"{at:#x}: {block}" for at, block in enumerate(index) if block), 12),
            "var blocks = [...][64]props" + rows((rows((f"{v:#x}" if v else "0" for v in block), 16) for block in blocks), 1),
            "// records holds triples of NFD, NFKD and lower case, each after its length.\nconst records = "
            + " +\n".join('"' + "".join(fields[i : i + 32]) + '"' for i in range(0, len(fields), 32)),
            "// compositions is sorted.\nvar compositions = [...]composition"
            + rows((f"{{{ord(a):#x}, {ord(b):#x}, {ord(c):#x}}}" for (a, b), c in sorted(pairs.items()) if c not in hangul), 5),
        ],
    )


def main() -> None:
    writers = {"ucd": write_ucd, "steps": write_steps, "norm": write_norm}
    if not set(sys.argv[1:]) <= set(writers):
        sys.exit(__doc__)
    for name in sys.argv[1:] or writers:
        writers[name]()


if __name__ == "__main__":
    main()
