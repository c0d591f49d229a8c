"""Writes a fuzzer's first inputs and its dictionary, from the repository's own files.

Usage: seeds.py FUZZER FOLDER
"""

import ast
import base64
import itertools
import json
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
POCKET = ROOT / "models" / "pocket-moe"


def load(path: Path) -> Any:  # noqa: ANN401
    return json.loads(path.read_text())


def parts(*values: object) -> bytes:
    """Joins them as parts.h expects. What is not bytes becomes JSON."""
    return b"\0".join(v if isinstance(v, bytes) else json.dumps(v).encode() for v in values)


def tensors(contents: dict[str, tuple[str, list[int], bytes]]) -> bytes:
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    data = b""
    for name, (dtype, shape, values) in contents.items():
        offsets = [len(data), len(data) + len(values)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += values
    return parts(header, data)


def jinja() -> Iterator[bytes]:
    """pocket-moe's template, and each line of each string in the tests."""
    yield load(POCKET / "tokenizer_config.json")["chat_template"].encode()
    for node in ast.walk(ast.parse((ROOT / "tests/text/jinja_test.py").read_text())):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            for line in node.value.splitlines():
                source = line if "{%" in line or line.startswith("{{") else "{{ " + line + " }}"
                yield source.encode(errors="replace")


def safetensors() -> Iterator[bytes]:
    """The start of a real file, and a small tensor of each type that the reader names."""
    with min(POCKET.glob("*.safetensors")).open("rb") as file:
        yield file.read(512)
    source = (ROOT / "checkpoint/format/safetensors.cc").read_text()
    for dtype in re.findall(r'\{"(\w+)", at::k', source):
        bits = re.search(r"\d+", dtype)
        item = bytes(int(bits[0]) // 8 if bits else 1)
        yield tensors({"a": (dtype, [2, 3], item * 6), "b": (dtype, [], item)})
        yield tensors({"odd": ("U8", [1], b"x"), "empty": (dtype, [0, 5], b"")})


def gguf() -> Iterator[bytes]:
    """Two layers of four experts, plain and quantised, with and without multi-token prediction."""

    def text(value: str) -> bytes:
        return struct.pack("<Q", len(value)) + value.encode()

    for (kind, row_bytes), drafts in itertools.product([(1, 64), (2, 18), (39, 17)], [0, 1]):
        counts = {"block_count": 2, "nextn_predict_layers": drafts, "expert_count": 4}
        counts |= {"embedding_length": 1, "expert_used_count": 2, "expert_group_count": 1}
        keys = [text(f"m.{key}") + struct.pack("<II", 4, count) for key, count in counts.items()]
        keys += [
            text("general.architecture") + struct.pack("<I", 8) + text("m"),
            text("general.alignment") + struct.pack("<II", 4, 8),
            text("split.count") + struct.pack("<IH", 2, 1),
            text("m.heads") + struct.pack("<IIQii", 9, 5, 2, 1, 2),
            text("tokens") + struct.pack("<IIQ", 9, 8, 2) + text("a") + text("bc"),
        ]
        forms = {"ffn_down_exps.weight": ([32, 1, 4], kind, 4 * row_bytes)}
        forms |= {"ffn_gate_inp.weight": ([1, 4], 0, 16), "exp_probs_b.bias": ([4], 0, 16)}
        table, offset = b"", 0
        for layer, (name, (shape, own_kind, size)) in itertools.product(range(2), forms.items()):
            table += text(f"blk.{layer}.{name}")
            table += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, own_kind, offset)
            offset += size + -size % 8
        head = b"GGUF" + struct.pack("<IQQ", 3, 2 * len(forms), len(keys)) + b"".join(keys) + table
        yield head + bytes(-len(head) % 8 + offset)


def plan() -> Iterator[bytes]:
    """The manual's example, with each optional key, for each model of plan_fuzzer.cc."""
    manual = (ROOT / "docs/formats.md").read_text()
    example = json.loads(re.findall(r'\{"format": 1, "layers".*?^\]\}', manual, re.S | re.M)[0])
    ones = struct.pack("f", 1)
    stored = tensors(
        {
            "layers.0.groups.0.gate": ("F32", [2, 3], ones * 6),
            "layers.0.groups.0.up": ("F32", [2, 3], ones * 6),
            "layers.0.groups.0.down": ("F32", [3, 2], ones * 6),
            "layers.0.groups.1.permutations": ("I64", [2, 2], struct.pack("4q", 0, 1, 1, 0)),
            "layers.1.router": ("F32", [5, 3], ones * 15),
        }
    )
    shape = {"layers": 2, "experts": 8, "hidden": 3, "expert_width": 2}
    slots = {"groups": [[0, 1], [4], [5]], "slots": [[0, 0], [1, 0], [4, 1], [5, 2]]}
    in_checkpoint = {"layer": 0, "groups": [[e] for e in range(32)], "in_checkpoint": [1]}
    for edit, padding in itertools.product(
        [
            {"shape": shape, "method": "reap", "keep": 4},
            {"tensors": {"file": "tensors"}},
            {"tensors": {"file": "tensors", "sha256": "0"}},
            {"layers": [{"layer": layer, **slots} for layer in range(2)]},
            {"layers": [in_checkpoint]},
        ],
        range(3),
    ):
        yield parts(json.dumps(example | edit).encode() + b" " * padding, stored)


def tokenizer() -> Iterator[bytes]:
    """Each family's stages as the tests have them, on the first of pocket-moe's merges.

    The last seed is a tiktoken.model of Kimi's class.
    """
    pocket = load(POCKET / "tokenizer.json")
    merges = pocket["model"]["merges"][:8]
    pieces = [piece for merge in merges for piece in [*merge, "".join(merge)]]
    words = dict.fromkeys(["<unk>", "<s>", "\u2581", "<0xC3>", "<0xA9>", "<0x0A>", *pieces])
    model = {"vocab": {word: index for index, word in enumerate(words)}, "merges": merges}
    added = pocket["added_tokens"][:2]
    added[1] |= {"content": "A b", "normalized": True, "lstrip": True, "single_word": True}
    config = {"eos_token": "<s>", "extra_special_tokens": ["<e>"]}
    decoder = {"added_tokens_decoder": {"90": added[1] | {"rstrip": True}}}
    text = f" The caf\xe9's  12 a b\n\n\u4e2d\ufb01e\u0301 {added[0]['content']} in<s> ".encode()
    for stages in load(ROOT / "tests/data/tokenizer_stages.json").values():
        document = stages | {"added_tokens": added, "model": stages["model"] | model}
        yield parts(document, config, text)
        yield parts(document, decoder, text + b"in the" * 60 + b" " * 300)
    tokens = [*(bytes([byte]) for byte in range(256)), b"the", b"he", b"th", b"  ", b"\xc3\xa9"]
    ranks = b"".join(b"%s %d\n" % (base64.b64encode(one), i) for i, one in enumerate(tokens))
    kimi = {
        "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]},
        "added_tokens_decoder": {str(len(tokens)): {"content": "<s>"}},
    }
    yield parts(ranks, config | kimi, text + b"inthe" * 60 + b" " * 300)


FUZZERS = {
    "jinja": (jinja, "text/jinja/*.cc"),
    "safetensors": (safetensors, "checkpoint/format/safetensors.cc"),
    "gguf": (gguf, "checkpoint/gguf/*.cc"),
    "plan": (plan, "checkpoint/plan/plan*.cc"),
    "tokenizer": (tokenizer, "text/tokenizer/*.cc"),
}


def main(name: str, folder: Path) -> None:
    seeds, sources = FUZZERS[name]
    for index, seed in enumerate(seeds()):
        (folder / "corpus" / f"seed-{index}").write_bytes(seed)
    # The dictionary is the parser's own short string literals.
    text = "".join(path.read_text() for path in ROOT.glob(sources))
    words = set(re.findall(r'"[\w{}%#<>=!*/+-]{2,24}"', text, re.ASCII))
    (folder / "words").write_text("".join(word + "\n" for word in sorted(words)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
