"""Texts, small tokenizers, and the comparison of winnow's tokenizer with an oracle."""

import json
import random
from pathlib import Path

import winnow_moe
from support.paths import ROOT
from tokenizers import Tokenizer, decoders, models
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

ALPHABET = sorted(pre.ByteLevel.alphabet())
CODE = (ROOT / "io" / "json.cc").read_text() + Path(__file__).read_text()
SPACES = " " * 8 + "\n\n\t\r\v\f\0\x1c\x85\xa0\u1680\u180e\u2003\u200b\u2028\u3000\ufeff"
FRAGMENTS = [
    *["'s", "'S", "'\u017f", "'LL", "don't", "camelCase", "HTTPServer", "a_b", "x.y", "-", "--"],
    *["1", "2024", "3.14159", "\u0663\u0664", "\xbd", "\u2167", "\ufb01", "\u212b", "\u0130"],
    *["caf\xe9", "cafe\u0301", "a\u0323\u0307", "\u039f\u03a3", "\u4e2d\u6587", "\u304b\u3099"],
    *["\uac00", "\u1100\u1161", "\u11a7", "\u11a8", "\U0001f469\u200d\U0001f4bb", "\U0001fa77"],
]
# Latin, marks, Greek to Thai, Hangul letters, symbols, CJK, compatibility forms, other planes.
BLOCKS = [
    *[(0, 0x80), (0x80, 0x250), (0x300, 0x370), (0x370, 0xE80), (0x1100, 0x1200)],
    *[(0x1E00, 0x3400), (0x4E00, 0xD800), (0xF900, 0x10000), (0x10000, 0x12000)],
    *[(0x1D000, 0x1FC00), (0x20000, 0x110000)],
]


def random_texts(count, extra=()):
    """Seeded mixtures of code, white space, awkward fragments, random Unicode and `extra`."""
    rng = random.Random(0)

    def code():
        start = rng.randrange(len(CODE))
        return CODE[start : start + rng.randrange(60)]

    def unicode():
        block = rng.choice(BLOCKS)
        return "".join(chr(rng.randrange(*block)) for _ in range(rng.randint(1, 4)))

    def space():
        return "".join(rng.choices(SPACES, k=rng.randint(1, 4)))

    makers = [code, unicode, space, lambda: rng.choice(FRAGMENTS)]
    if extra:
        makers += [lambda: rng.choice(extra)] * 3
    mixed = ("".join(rng.choice(makers)() for _ in range(rng.randint(1, 12))) for _ in range(count))
    return ["", " ", "\0", *extra, *mixed]


def ask(folder, requests):
    """The size of the folder's tokenizer, and the answer to each request."""
    ours = winnow_moe.Tokenizer(folder)
    return ours.size, [
        ours.encode(request["encode"], add_special_tokens=request["add"])
        if "encode" in request
        else ours.decode(request["decode"], skip_special_tokens=request["skip"])
        for request in requests
    ]


def encode(oracle, text, add):
    encoded = oracle.encode(text, add_special_tokens=add)
    return encoded.ids if isinstance(oracle, Tokenizer) else encoded


def check(folder, texts, oracle=None):
    """Encodes each text, and decodes both its ids and random ids, which are seldom UTF-8."""
    if oracle is None:
        oracle = Tokenizer.from_file(str(folder / "tokenizer.json"))
    size = max(oracle.get_vocab().values()) + 1
    rng = random.Random(1)
    cases = []
    for text in texts:
        for flag in (False, True):
            ids = encode(oracle, text, flag)
            noise = [rng.randrange(rng.choice([260, size + 9])) for _ in range(8)]
            cases.append(({"encode": text, "add": flag}, ids))
            decoded = oracle.decode(ids + noise, skip_special_tokens=flag)
            cases.append(({"decode": ids + noise, "skip": flag}, decoded))
    found_size, answers = ask(folder, [request for request, _ in cases])
    assert found_size == size
    for (request, expected), answer in zip(cases, answers, strict=True):
        assert answer == expected, ascii(request)


def byte_level(**options):
    return pre.ByteLevel(**{"add_prefix_space": False, "use_regex": False, **options})


def build(folder, texts=(), splitter=None, normalizer=None, added=(), post_processor=None):
    """Saves a tokenizer in which each word of `texts` is one token, so a wrong cut changes ids."""
    splitter = splitter or byte_level()
    normal = map(normalizer.normalize_str, texts) if normalizer else texts
    words = [word for text in normal for word, _ in splitter.pre_tokenize_str(text)]
    vocab = {word: index for index, word in enumerate(dict.fromkeys(ALPHABET + words))}
    tokenizer = Tokenizer(models.BPE(vocab, [], ignore_merges=True))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = splitter
    tokenizer.post_processor = post_processor
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_tokens(list(added))
    tokenizer.save(str(folder / "tokenizer.json"))


def auto_tokenizer(folder):
    from transformers import AutoTokenizer  # takes seconds to import

    return AutoTokenizer.from_pretrained(folder)


def texts_for(folder, count):
    """Random texts with the folder's added tokens, whole and cut short, and long runs."""
    added = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
    extra = [token["content"][:end] for token in added for end in (None, -1)]
    return random_texts(count, extra) + [letter * 3001 + "x" for letter in " \n\te=7\u4e2d"]


NORMALIZERS = {
    "NFC": norm.NFC(),
    "NFD": norm.NFD(),
    "NFKC": norm.NFKC(),
    "NFKD": norm.NFKD(),
    "Lowercase": norm.Lowercase(),
    "Sequence": norm.Sequence([norm.NFKD(), norm.Sequence([norm.Lowercase()]), norm.NFC()]),
    "empty": norm.Sequence([]),
}
