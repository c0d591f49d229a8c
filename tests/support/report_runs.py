"""Results to draw reports from: the oracle's, and made-up ones of awkward shapes."""

import json
import subprocess

import numpy as np
from support.paths import BUILD, ORACLE

HOSTILE_NAMES = [
    "</svg><script>alert(1)</script>",
    "=1+1",
    " @SUM(A1)",
    '"><img src=x onerror=alert(1)>',
    'a,"b"\n+c\r\t\x00\x1b[2J\x7f\x85\u202e\uffff',
    "]]>&amp;<!--",
    "专家合并",
]


def completion(value, **changes):
    return {
        "tokens": 20,
        "stopped": True,
        "empty": False,
        "loops": False,
        "cross_perplexity": value,
        "cross_perplexity_no_prompt": value,
    } | changes


def variant(method, ratio, values, **changes):
    return {
        "name": f"{method}-{100 * ratio:g}" if ratio else method,
        "kind": "compressed" if ratio else "original" if method == "original" else "outside",
        "method": method if ratio else None,
        "ratio": ratio,
        "bytes": int(17.6e6 * (1 - 0.8 * (ratio or 0))),
        "stock_bytes": int(17.6e6 * (1 - (0 if "smoe" in method else 0.8 * (ratio or 0)))),
        "text_tokens": 4080,
        "nll": 1.5,
        "kl": ratio or 0,
        "jsd": 0.1,
        "top1": 0.7,
        "completions": [completion(value) for value in values],
    } | changes


def results(variants, **changes):
    return {
        "format": 1,
        "model": "pocket-moe",
        "fingerprint": "0123456789abcdef" * 4,
        "version": "0.1.0",
        "device": "cpu",
        "dtype": "float32",
        "text_source": "evaluation.jsonl",
        "kernel_fallbacks": [],
        "variants": variants,
    } | changes


def loops(ids):
    """Whether the last 32 tokens or more are one span repeated at least three times."""
    tails = ((span, ids[-max(32, 3 * span) :]) for span in range(1, len(ids) // 3 + 1))
    return len(ids) >= 32 and any(tail[span:] == tail[:-span] for span, tail in tails)


def from_expected(path=ORACLE / "expected.json"):
    expected = json.loads(path.read_text())
    variants = []
    for entry in [expected["original"], *expected["compressed"]]:
        completions = [
            completion(
                given,
                cross_perplexity_no_prompt=alone,
                tokens=len(ids),
                stopped=len(ids) < 64,
                empty=len(ids) == 1,
                loops=loops(ids),
            )
            for ids, given, alone in zip(
                entry["completion_ids"],
                entry["cross_perplexity"],
                entry["cross_perplexity_no_prompt"],
                strict=True,
            )
        ]
        measured = {key: entry[key] for key in ("nll", "kl", "jsd", "top1") if key in entry}
        method = entry.get("method", "original")
        variants.append(
            variant(method, entry.get("ratio"), [], completions=completions, **measured)
        )
    return results(variants)


def spread(least, most, count=32, seed=0):
    """Values skewed towards `least` that reach both ends."""
    draws = np.random.default_rng(seed).gamma(3, size=count)
    return (least * (most / least) ** ((draws - draws.min()) / np.ptp(draws))).tolist()


def at_half(original, *others, methods=("reap", "m-smoe", "hc-smoe"), **changes):
    """The original's values, and those of each method at 50%."""
    compressed = [variant(m, 0.5, v, **changes) for m, v in zip(methods, others, strict=False)]
    return results([variant("original", None, original, **changes), *compressed])


def sweep(methods, ratios, outside=()):
    shapes = [("original", None), *((m, r) for m in methods for r in ratios)]
    shapes += [(name, None) for name in outside]
    return results(
        [
            variant(method, ratio, spread(1.1 + (ratio or 0), 4 + 60 * (ratio or 0), seed=seed))
            for seed, (method, ratio) in enumerate(shapes)
        ]
    )


def hostile():
    run = sweep(HOSTILE_NAMES, [0.5], outside=HOSTILE_NAMES[:2])
    fields = ("model", "fingerprint", "version", "device", "dtype", "text_source")
    return run | dict.fromkeys(fields, HOSTILE_NAMES[0]) | {"kernel_fallbacks": HOSTILE_NAMES}


LONG_METHODS = [
    "m-smoe:distance=cosine-of-distances",
    "reap:protect=true,normalise=false,blend=code+chat+mathematics,floor=0.001",
    "a-very-long-method-name-from-somebodys-plugin",
    "W" * 200,
]

RUNS = {
    "oracle": from_expected,
    "one-value": lambda: at_half([1.2], [2.0], [31.0], [9.0]),
    "equal-values": lambda: at_half([1.1] * 9, [3.3] * 9, [2.0] * 8 + [7.0], [2.0] + [2.001] * 8),
    "all-ones": lambda: at_half([1.0] * 3, [1.0] * 3),
    "one-undefined": lambda: at_half(spread(1.1, 3), [None] * 32, spread(2, 20)),
    "all-undefined": lambda: at_half([None] * 4, [None] * 4),
    "eight-decades": lambda: at_half(spread(1, 2), spread(2, 300), spread(1e3, 1e8)),
    "all-doubles": lambda: at_half(spread(1, 2), spread(1, 1e300), [1e300] + [1.7e308] * 31),
    "within-a-decade": lambda: at_half(spread(2.1, 3), spread(2.4, 4), spread(3, 6.5)),
    "narrow-and-high": lambda: at_half(spread(1.21e8, 1.3e8), spread(1.25e8, 1.42e8)),
    "long-names": lambda: sweep(LONG_METHODS, [0.5], outside=["org/Model-30B-A3B-pruned-v2"]),
    "many-ratios": lambda: sweep(
        ["reap", "m-smoe", "hc-smoe", "ean", "frequency"], [0.5, 0.125, 0.29, 0.75]
    ),
    "many-methods": lambda: sweep(["reap", *(f"method-{i}" for i in range(19))], [0.5]),
    "no-kl": lambda: at_half(spread(1, 2), spread(1.5, 9), text_tokens=None),
    "original-alone": lambda: at_half(spread(1, 4)),
    "hostile": hostile,
}


def write_report(run, folder):
    """Writes the report of `run` into `folder`, and returns the terminal's table."""
    folder.mkdir(exist_ok=True)
    (folder / "results.json").write_text(json.dumps(run))
    return subprocess.check_output([BUILD / "report_probe", "report", folder], encoding="utf-8")
