"""The parts of a results.json, for tests to put together, and the report of one."""

import json

import numpy as np
import winnow_internals
from support.in_process import caller

HOSTILE_NAMES = [
    "</svg><script>alert(1)</script>",
    "=1+1",
    " @SUM(A1)",
    '"><img src=x onerror=alert(1)>',
    'a,"b"\n+c\r\t\x00\x1b[2J\x7f\x85\u202e\uffff',
    "]]>&amp;<!--",
    "专家合并",
]
HOSTILE_TEXTS = ["</pre></script><script>alert(1)</script>", "\n=1+1\n\t-2", *HOSTILE_NAMES]
CODE = "def count(rows):\n    if not rows:\n        return 0\n\n    return len(rows)\n"
EXPERTS = 32


def estimate(value, low=None, high=None):
    return {"value": value, "low": low, "high": high}


def completion(value, **changes):
    return {
        "text": CODE,
        "tokens": 20,
        "stopped": True,
        "empty": False,
        "loops": False,
        "cross_perplexity": value,
        "cross_perplexity_no_prompt": value,
        "diversity": [0.8, 0.9, 1.0],
    } | changes


def looping(value=1.1):
    text = "return " + "self.value, " * 21
    diversity = [0.06, 0.07, 0.08]
    return completion(value, text=text, tokens=64, stopped=False, loops=True, diversity=diversity)


def silent(value=1e4):
    undefined = {"cross_perplexity_no_prompt": None, "diversity": [None] * 3}
    return completion(value, text="", tokens=1, empty=True, **undefined)


def answers(completions, positions=()):
    return {"completions": list(completions), "positions": list(positions)}


def scored(kls, tokens=None):
    """A text source's rows, of these KLs."""
    rows = [
        {
            "tokens": int(n),
            "nll": 1.5 + kl,
            "kl": kl,
            "jsd": kl / (5 + 2 * kl),
            "top1": 1 / (1 + kl),
        }
        for kl, n in zip(kls, [255] * len(kls) if tokens is None else tokens, strict=True)
    ]
    tails = [factor * float(np.mean(kls)) for factor in (2.5, 4, 8)]
    bounded = len(kls) > 1
    return {
        "rows": rows,
        "kl_tail": [estimate(t, 0.9 * t, 1.2 * t) if bounded else estimate(t) for t in tails],
    }


def chosen(correct, normalized=None):
    pairs = zip(correct, correct if normalized is None else normalized, strict=True)
    return [{"correct": bool(a), "correct_normalized": bool(b)} for a, b in pairs]


def variant(method, ratio, values=(), seed=None, **changes):
    """The original, a compressed variant or, without a ratio, an outside one.

    `values` are its cross perplexities on the prompts "chat". It is also scored on the text "wiki".
    """
    contender = f"{method}-{100 * ratio:g}" if ratio else method
    return {
        "name": contender if seed is None else f"{contender}-seed{seed}",
        "kind": "compressed" if ratio else "original" if method == "original" else "outside",
        "method": method if ratio else None,
        "ratio": ratio,
        "seed": (seed or 0) if ratio else None,
        "contender": contender,
        "bytes": int(17.6e6 * (1 - 0.8 * (ratio or 0))),
        "stock_bytes": int(17.6e6 * (1 - (0 if "smoe" in method else 0.8 * (ratio or 0)))),
        "prompts": {"chat": answers(map(completion, values))} if len(values) else {},
        "text": {"wiki": scored([ratio or 0] * min(len(values) or 16, 16))},
        "choices": {},
        "depth": [],
        "remarks": "chose <reap>" if method == "reap" else "",
        "groups": {},
        "subspace": {},
    } | changes


def sources_of(original):
    def source(kind, name, count, unit):
        prompts = [f"Write a Python function. Return row {i} of the table." for i in range(count)]
        return {
            "kind": kind,
            "name": name,
            "description": f"{count} {unit}",
            "prompts": prompts if kind == "prompts" else [],
        }

    return [
        *(
            source("prompts", n, len(r["completions"]), "prompts")
            for n, r in original["prompts"].items()
        ),
        *(source("text", n, len(r["rows"]), "sequences") for n, r in original["text"].items()),
        *(source("choices", n, len(r), "items") for n, r in original["choices"].items()),
    ]


def results(variants, **changes):
    """A run of `variants`, with the sources that the first has."""
    return {
        "format": 1,
        "model": "pocket-moe",
        "fingerprint": "0123456789abcdef" * 4,
        "version": "0.1.0",
        "libtorch": "2.9.0",
        "device": "cpu",
        "dtype": "float32",
        "seed": 7,
        "config": "model: pocket-moe\ncompress:\n  methods: [reap, m-smoe]\n  ratios: [0.5]\n",
        "kernel_fallbacks": [],
        "warnings": [],
        "timings": [
            {"stage": "statistics.safetensors", "seconds": 185.0, "reused": True},
            {"stage": "scores/original.jsonl", "seconds": 8.25, "reused": False},
        ],
        "sources": sources_of(variants[0]),
        "depth": None,
        "experts": EXPERTS,
        "saliency": {},
        "subspace_variance": {},
        "variants": variants,
    } | changes


def spread(least, most, count=32, seed=0):
    """Values skewed towards `least` that reach both ends."""
    draws = np.random.default_rng(seed).gamma(3, size=count)
    return (least * (most / least) ** ((draws - draws.min()) / np.ptp(draws))).tolist()


def at_half(original, *others, methods=("reap", "m-smoe", "hc-smoe"), **changes):
    """The original's cross perplexities, and those of each method at 50%."""
    compressed = [variant(m, 0.5, v, **changes) for m, v in zip(methods, others, strict=False)]
    return results([variant("original", None, original, **changes), *compressed])


def write_report(run, folder, command="report"):
    """Writes the report of `run` into `folder`, and returns the terminal's summary.

    The command "results" leaves out everything but results.json.
    """
    folder.mkdir(exist_ok=True)
    (folder / "results.json").write_text(json.dumps(run))
    return winnow_internals.finish_run(caller(), folder, command == "report")
