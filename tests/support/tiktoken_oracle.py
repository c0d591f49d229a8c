"""Folders with a tiktoken.model, and what the `tiktoken` package makes of them as Kimi's."""

import base64
import functools
import itertools
import json
import os
from unittest import mock

import tiktoken
from support.paths import POCKET
from tiktoken.load import load_tiktoken_bpe

UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
LEAD = r"[^\r\n\p{L}\p{N}]?"
ENDING = "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
ALTERNATIVES = [
    *[r"[\p{Han}]+", f"{LEAD}{UPPER}*{LOWER}+{ENDING}", f"{LEAD}{UPPER}+{LOWER}*{ENDING}"],
    *[r"\p{N}{1,3}", r" ?[^\s\p{L}\p{N}]+[\r\n]*", r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"],
]
BYTES = [bytes([byte]) for byte in range(256)]
# By their place after the ranks. Decoding can skip those of the first table.
SKIPPED = {0: "[BOS]", 1: "[EOS]", 2: "<|im_end|>", 3: "<|im_user|>", 4: "<|im_assistant|>"}
SKIPPED |= {17: "<|im_middle|>", 254: "[UNK]", 255: "[PAD]"}
KEPT = {11: "<|tool_calls_section_begin|>", 22: "<think>", 23: "\u25c1 \xe9\u25b7"}
TEMPLATE = (
    "{% for turn in messages %}<|im_{{ turn.role }}|>{{ turn.role }}<|im_middle|>{{ turn.content }}"
    "<|im_end|>{% endfor %}{% if add_generation_prompt %}<|im_assistant|>assistant<|im_middle|>"
    "{% endif %}"
)


@functools.cache
def trained_tokens():
    """pocket-moe's first 3,840 ordinary tokens. With the reserved ids they fill its vocabulary."""
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    hidden = [byte for byte in range(256) if byte not in visible]
    byte_of = {chr(byte): byte for byte in visible} | dict(
        zip(map(chr, itertools.count(0x100)), hidden, strict=False)
    )
    document = json.loads((POCKET / "tokenizer.json").read_text())
    added = {token["content"] for token in document["added_tokens"]}
    vocab = document["model"]["vocab"]
    spellings = [word for word in sorted(vocab, key=vocab.get) if word not in added]
    return [bytes(byte_of[letter] for letter in word) for word in spellings[:3840]]


def write_kimi(folder, tokens):
    """Writes a tokenizer of Kimi's class, whose ranks are the places in `tokens`."""
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))
    (folder / "tiktoken.model").write_bytes(b"".join(lines))
    config = {
        "added_tokens_decoder": {
            len(tokens) + place: {"content": content, "special": place in SKIPPED}
            for place, content in (SKIPPED | KEPT).items()
        },
        "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]},
        "tokenizer_class": "TikTokenTokenizer",
        "chat_template": TEMPLATE,
        **{f"{role}_token": f"[{role.upper()}]" for role in ["bos", "eos", "unk", "pad"]},
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def encoding_of(folder):
    """The folder's `tiktoken.Encoding`, from tiktoken's own reading of the file."""
    with mock.patch.dict(os.environ, TIKTOKEN_CACHE_DIR=""):  # It would cache the file by its path.
        ranks = load_tiktoken_bpe(str(folder / "tiktoken.model"))
    named = json.loads((folder / "tokenizer_config.json").read_text())["added_tokens_decoder"]
    names = {id_: f"<|reserved_token_{id_}|>" for id_ in range(len(ranks), len(ranks) + 256)}
    names |= {int(id_): token["content"] for id_, token in named.items()}
    return tiktoken.Encoding(
        "kimi",
        pat_str="|".join(ALTERNATIVES),
        mergeable_ranks=ranks,
        special_tokens={name: id_ for id_, name in names.items()},
    )


def ids_of(encoding, *parts):
    """The ids of a text that is cut into `parts`."""
    return [id_ for part in parts for id_ in encoding.encode(part, allowed_special="all")]
