"""Checks each character against `tokenizers`, whose versions of Unicode differ from ours."""

import itertools
import unicodedata

import pytest
from support.tokenizer_oracle import (
    NORMALIZERS,
    ask,
    build,
    byte_level,
    encode,
)
from tokenizers import AddedToken, Regex, Tokenizer
from tokenizers import pre_tokenizers as pre


def every_character(context):
    """Texts that put each character of the planes in use into `context`."""
    points = itertools.chain(range(0xD800), range(0xE000, 0x34000), range(0xE0000, 0xE0200))
    filled = [context(chr(point)) for point in points]
    return ["".join(filled[start : start + 64]) for start in range(0, len(filled), 64)]


def check_ids(folder, texts):
    oracle = Tokenizer.from_file(str(folder / "tokenizer.json"))
    _, answers = ask(folder, [{"encode": text, "add": False} for text in texts])
    for text, answer in zip(texts, answers, strict=True):
        assert answer == encode(oracle, text, False), ascii(text)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["NFC", "NFD", "NFKC", "NFKD", "Lowercase"])
def test_every_character_normalizes_alike(tmp_path, name):
    build(tmp_path, normalizer=NORMALIZERS[name])
    texts = every_character(
        lambda c: f"\u0345{c}\u0334 \uac00{c} {unicodedata.normalize('NFD', c)} "
    )
    check_ids(tmp_path, texts)


CLASSES = {
    "Digits": pre.Digits(),
    "Punctuation": pre.Punctuation(),
    **{
        name: pre.Split(Regex(rf"\p{{{name}}}"), "isolated")
        for name in ["L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N", "P", "S"]
    },
    "space": pre.Split(Regex(r"\s"), "isolated"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CLASSES)
def test_every_character_splits_alike(tmp_path, name):
    # The prefix space marks each cut, and U+E000 is in none of the classes.
    build(tmp_path, splitter=pre.Sequence([CLASSES[name], byte_level(add_prefix_space=True)]))
    check_ids(tmp_path, every_character(lambda c: c + "\ue000"))


@pytest.mark.slow
def test_every_character_borders_an_added_token_alike(tmp_path):
    build(tmp_path, added=[AddedToken("<w", single_word=True), AddedToken("<s", lstrip=True)])
    check_ids(tmp_path, every_character(lambda c: f"{c}<w.{c}<s"))
