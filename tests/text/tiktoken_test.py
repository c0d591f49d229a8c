"""A tiktoken.model of Kimi's class gives the ids and the text that `tiktoken` gives."""

import itertools
import random
import sys

import pytest
from support.cli import edit_json
from support.tiktoken_oracle import (
    ALTERNATIVES,
    BYTES,
    KEPT,
    SKIPPED,
    encoding_of,
    ids_of,
    trained_tokens,
    write_kimi,
)
from support.tokenizer_oracle import CODE, random_texts
from winnow_moe import InputError, Tokenizer

HAN = ["\u4e2d", "\u3005", "\u3007", "\u2e80", "\u3001", "\U00016ff0", "\U0002ebf0", "\U00031350"]


def check(folder, texts):
    ours, theirs = Tokenizer(folder), encoding_of(folder)
    assert ours.size == theirs.n_vocab
    for text in texts:
        ids = ids_of(theirs, text)
        assert ours.encode(text) == ours.encode(text, add_special_tokens=False) == ids, ascii(text)
        assert ours.decode(ids) == text


@pytest.fixture(scope="module")
def seams(tmp_path_factory):
    """Any two bytes that meet between characters are a token, so a wrong cut changes the ids."""
    pairs = [a + b for a in BYTES for b in BYTES if not 0x80 <= b[0] < 0xC0]
    random.Random(0).shuffle(pairs)
    return write_kimi(tmp_path_factory.mktemp("seams"), BYTES + pairs)


def test_trained_ranks(tmp_path):
    names = [*SKIPPED.values(), *KEPT.values()]
    names += [f"<|reserved_token_{id_}|>" for id_ in (3839, 3840, 3845, 4093, 4096)]
    extra = [name[:end] for name in names for end in (None, -1)]
    runs = [letter * 3001 + "x" for letter in " \n\teE=7\u4e2d"]
    check(write_kimi(tmp_path, trained_tokens()), [*random_texts(500, extra), CODE, *runs])


def test_words_are_cut_alike(seams):
    check(seams, random_texts(1000, [*HAN, "\u01c5", "\u02b0", "'Re", "'d", "A", "a", "/\r\n"]))


@pytest.mark.slow
def test_every_character_is_cut_alike(seams):
    points = itertools.chain(range(0xD800), range(0xE000, 0x34000), range(0xE0000, 0xE0200))
    filled = [f"a{c}a {c}Aa !!{c} 1{c} x'{c}a x'{c}ea x'l{c}a \u4e2d{c}." for c in map(chr, points)]
    check(seams, ["".join(filled[start : start + 64]) for start in range(0, len(filled), 64)])


@pytest.mark.parametrize("seed", range(20))
def test_ranks_that_no_training_gives(tmp_path, seed):
    """A token may rank before its parts, be made in several ways, or be made in none."""
    rng = random.Random(seed)
    letters = "abc"[: 2 + seed % 2]

    def word(longest):
        return "".join(rng.choices(letters, k=rng.randint(2, longest)))

    words = list(dict.fromkeys(word(6) for _ in range(10 + 5 * seed)))
    tokens = BYTES + [one.encode() for one in words]
    rng.shuffle(tokens)
    check(write_kimi(tmp_path, tokens), words + [word(most) for most in (12, 90, 900) * 20])


@pytest.mark.parametrize(
    ("tokens", "text", "expected"),
    [
        # A list of merges would make "abc" of "ab" and "c" only, and so end with a, bc, d.
        (["bc", "ab", "abc"], "abcd", ["abc", "d"]),
        # A list of all the ways to make "aaa" would have to prefer one, and not the leftmost.
        (["aaa", "aa"], "aaaaab", ["aaa", "aa", "b"]),
        # No merge leads to this token, so only a whole word is it.
        (["abc"], "abc\nabcd", ["abc", "\n", "a", "b", "c", "d"]),
    ],
)
def test_where_a_list_of_merges_differs(tmp_path, tokens, text, expected):
    check(write_kimi(tmp_path, BYTES + [token.encode() for token in tokens]), [text])
    ours = Tokenizer(tmp_path)
    assert [ours.decode([id_]) for id_ in ours.encode(text)] == expected


def test_decoding_of_any_ids(tmp_path):
    """Random ids are seldom UTF-8. Those that are not in the vocabulary are left out."""
    tokens = trained_tokens()[:300]
    ours, theirs = Tokenizer(write_kimi(tmp_path, tokens)), encoding_of(tmp_path)
    rng = random.Random(0)
    for _ in range(2000):
        ids = [rng.randrange(-2, rng.choice([256, 330, 560])) for _ in range(8)]
        known = [id_ for id_ in ids if 0 <= id_ < theirs.n_vocab]
        assert ours.decode(ids) == theirs.decode(known)
        kept = [id_ for id_ in known if id_ - len(tokens) not in SKIPPED]
        assert ours.decode(ids, skip_special_tokens=True) == theirs.decode(kept)


def test_tokens_that_the_config_names_are_special_without_the_flag(tmp_path):
    names = {256: "[EOS]", 257: "<listed>", 513: "<last>"}
    edit_json(
        write_kimi(tmp_path, BYTES) / "tokenizer_config.json",
        added_tokens_decoder={id_: {"content": name} for id_, name in names.items()},
        additional_special_tokens=["<listed>", "<absent>"],
        **dict.fromkeys(["bos_token", "unk_token", "pad_token"]),
    )
    check(tmp_path, ["[EOS]<listed><last><absent>"])
    assert Tokenizer(tmp_path).decode(names, skip_special_tokens=True) == "<last>"


# Each text is given as the parts into which Kimi's class cuts it.
LONG_TEXTS = {
    "digits": ["x " + "1" * 25_000, "1" * 25_000, "11"],
    "spaces": ["x" + " " * 25_000, "  y"],
    "characters, not bytes": ["\u4e2d" * 25_000, "\u6587"],
    "any mixture is a run": ["a." * 12_500, "a"],
    "a part": ["\xe9a " * 133_333 + "\xe9", "a b"],
    "a part starts a new run": ["ab " * 133_000 + "1" * 1000, "1" * 25_000, "11"],
}


@pytest.mark.parametrize("name", LONG_TEXTS)
def test_long_texts_are_cut(tmp_path, name):
    pairs = [b"11", b"111", b"  ", b"   ", b"\xad\xe6", b".a", b"\xa9a"]
    theirs, parts = encoding_of(write_kimi(tmp_path, BYTES + pairs)), LONG_TEXTS[name]
    expected = ids_of(theirs, *parts)
    assert expected != ids_of(theirs, "".join(parts))
    assert Tokenizer(tmp_path).encode("".join(parts)) == expected


def test_a_run_ends_at_what_python_calls_white_space(tmp_path):
    spaces = [c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace()]
    ours, theirs = Tokenizer(write_kimi(tmp_path, [*BYTES, b"11"])), encoding_of(tmp_path)
    for middle in [*spaces, "\0", "\x1b", "\u180e", "\u200b", "\ufeff"]:
        start, end = "." * 24_998 + middle + "1", "1"
        parts = [start + end] if middle.isspace() else [start, end]
        assert ours.encode(start + end) == ids_of(theirs, *parts), ascii(middle)


def test_no_cut_falls_in_a_special_token(tmp_path):
    parts = ["1" * 24_997, "<|im_end|>", "1" * 25_000, "11"]
    ours, theirs = Tokenizer(write_kimi(tmp_path, [*BYTES, b"11"])), encoding_of(tmp_path)
    assert ours.encode("".join(parts)) == ids_of(theirs, *parts)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda lines: b"\r\n".join(lines),
        lambda lines: b"\r".join(lines),
        lambda lines: b"\xef\xbb\xbf" + b"\n\n".join(lines),
        lambda lines: b"\n".join(b" " + line.replace(b" ", b"\t ") + b" " for line in lines),
        lambda lines: b"\n".join(reversed(lines)),
    ],
    ids=["CRLF", "CR", "BOM and empty lines", "padded", "reversed"],
)
def test_other_layouts_of_the_file(tmp_path, rewrite):
    file = write_kimi(tmp_path, trained_tokens()[:400]) / "tiktoken.model"
    file.write_bytes(rewrite(file.read_bytes().splitlines()))
    check(tmp_path, [CODE[:2000]])


def write_source(folder, alternatives):
    listed = "".join(f'        r"""{one}""",\n' for one in alternatives)
    code = f'raise SystemExit("never run")\npat_str = "|".join(\n    [\n{listed}    ]\n)\n'
    (folder / "tokenization_kimi.py").write_text(code)


@pytest.mark.parametrize(
    "edited",
    [
        [one.replace("{1,3}", "") for one in ALTERNATIVES],
        ALTERNATIVES[1:],
        [r"\d", *ALTERNATIVES],
        [*ALTERNATIVES, "."],
    ],
    ids=["changed", "fewer", "one before", "one after"],
)
def test_the_source_of_the_class_must_have_the_same_pattern(tmp_path, edited):
    write_source(write_kimi(tmp_path, BYTES), ALTERNATIVES)
    check(tmp_path, ["text"])
    write_source(tmp_path, edited)
    with pytest.raises(InputError, match=r"tokenization_kimi\.py: its 'pat_str' is not"):
        Tokenizer(tmp_path).encode("text")
