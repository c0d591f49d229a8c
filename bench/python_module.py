"""Times the Python module's calls beside the commands, and its back end for lm_eval beside `hf`.

It also measures how long Ctrl-C could have to wait. The two of each pair take turns, so that a
machine whose speed drifts treats both alike.
"""

import argparse
import functools
import itertools
import json
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import winnow_moe as winnow
from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.models.huggingface import HFLM
from winnow_moe.harness import WinnowLM

from bench.tables import table
from bench.trained_tokenizer import ROOT, prose_and_code
from bench.workload import write_ids

PROGRAM = Path(os.environ.get("WINNOW_BUILD", ROOT / "build")) / "winnow"
DATA = ROOT / "experiments" / "configs" / "data"
GRANITE = "ibm-granite/granite-3.1-1b-a400m-instruct"
Work = Callable[[], object]


def side_by_side(first: Work, second: Work, runs: int) -> tuple[float, float]:
    """The median seconds of each."""
    times: dict[Work, list[float]] = {first: [], second: []}
    for run in range(runs):
        for work in (first, second) if run % 2 else (second, first):
            start = time.perf_counter()
            work()
            times[work].append(time.perf_counter() - start)
    return statistics.median(times[first]), statistics.median(times[second])


def rows_of(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def time_calls(model: str, scratch: Path, runs: int) -> Iterator[list[str]]:
    """A call's time includes loading the model, as a command's does."""
    text, prompts, out = scratch / "text.jsonl", DATA / "prompts.jsonl", scratch / "out" / "output"
    rows = winnow.tokenize(model, prose_and_code(), samples=16, max_length=256, pack=True)
    write_ids(text, rows)

    def command(*words: str | Path) -> Work:
        line = [PROGRAM, words[0], model, *words[1:], "--out", out, "--quiet"]
        return lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL)

    def afresh(work: Work) -> Work:
        def then_remove() -> None:
            work()
            shutil.rmtree(out.parent, ignore_errors=True)

        return then_remove

    def load() -> winnow.Model:
        return winnow.load(model, quiet=True, scratch=scratch)

    pairs: dict[str, tuple[Work, Work]] = {
        "calibrate for REAP, 4,096 tokens": (
            command("calibrate", "--data", text, "--for", "reap"),
            lambda: winnow.calibrate(load(), text, methods="reap"),
        ),
        "calibrate, prune by half, and save": (
            command("compress", "--data", text, "--method", "reap", "--ratio", "0.5"),
            lambda: winnow.compress(load(), "reap", ratio=0.5, data=text).save(out),
        ),
        "score 4,096 tokens": (
            command("score", "--data", text),
            lambda: winnow.score(load(), text),
        ),
        "generate 32 x 48 tokens": (
            command("generate", "--prompts", prompts, "--max-new-tokens", "48"),
            lambda: winnow.generate(load(), prompts, max_new_tokens=48),
        ),
    }
    for name, (by_command, by_call) in pairs.items():
        theirs, ours = side_by_side(afresh(by_command), afresh(by_call), runs)
        yield [name, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}"]


def longest_deafness(work: Work) -> float:
    """The most seconds in which no signal's handler could run. A timer keeps one pending."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    heard.append(time.perf_counter())
    return max(later - earlier for earlier, later in itertools.pairwise(heard))


def time_signals(name: str, scratch: Path) -> Iterator[list[str]]:
    model = winnow.load(name, quiet=True, scratch=scratch)
    rows = winnow.tokenize(name, prose_and_code(), samples=2, max_length=2048, pack=True)
    half = functools.partial(winnow.compress, model, ratio=0.5, data=rows)
    pruned = half("reap")
    works: dict[str, Work] = {
        "calibrate for all methods": lambda: winnow.calibrate(model, rows[:1]),
        "score with a reference": lambda: winnow.score(pruned, rows, reference=model),
        "generate": lambda: winnow.generate(pruned, DATA / "prompts.jsonl", max_new_tokens=32),
        "M-SMoE, and save": lambda: half("m-smoe").save(scratch / "merged"),
        "slim": lambda: half("slim"),
        "refit": lambda: winnow.refit(pruned, rows, epochs=1, sampled=0),
    }
    for label, work in works.items():
        yield [label, f"{longest_deafness(work):.2f}"]


def harness_requests() -> dict[str, tuple[str, list[tuple[str, Any]]]]:
    """By a name, the kind of the requests and their arguments."""
    sums = [(row["question"], str(row["answer"])) for row in rows_of("sums.jsonl")]
    shots = "".join(f"Question: {ask}\nAnswer: {answer}\n\n" for ask, answer in sums[:3])
    asked = [(f"{shots}Question: {ask}\nAnswer:", answer) for ask, answer in sums[3:35]]
    choices = [
        (context, f" The result is {wrong}{answer}.")
        for context, answer in asked[:12]
        for wrong in ("", "1", "2", "3")
    ]
    limits = {"until": ["Question:"], "max_gen_toks": 32, "do_sample": False}
    return {
        "log-likelihood, 12 x 4 choices": ("loglikelihood", choices),
        "generation, 32 answers": ("generate_until", [(context, limits) for context, _ in asked]),
    }


def asking(requests: list[Instance], back_end: LM, batch: int = 0) -> Work:
    def work() -> object:
        back_end.batch_size_per_gpu = batch
        return getattr(back_end, requests[0].request_type)(requests, disable_tqdm=True)

    return work


def time_harness(model: str, runs: int) -> Iterator[list[str]]:
    """transformers gets the best of its types and batch sizes. Loading is not timed."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    ours = WinnowLM(model, quiet=True)
    peers = {dtype: HFLM(model, device=device, dtype=dtype) for dtype in ("bfloat16", "float32")}
    for name, (kind, arguments) in harness_requests().items():
        requests = [Instance(kind, {}, one, index) for index, one in enumerate(arguments)]
        ask = functools.partial(asking, requests)
        trials: dict[tuple[str, int], float] = {}
        for dtype, peer in peers.items():
            small, large = side_by_side(ask(peer, 8), ask(peer, 32), 1)
            trials |= {(dtype, 8): small, (dtype, 32): large}
        dtype, batch = min(trials, key=trials.__getitem__)
        theirs, own = side_by_side(ask(peers[dtype], batch), ask(ours), runs)
        yield [
            name,
            f"{own:.1f}",
            f"{theirs:.1f}",
            f"{dtype}, batch {batch}",
            f"{theirs / own:.2f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=GRANITE, help="a folder or a hub name")
    parser.add_argument("--runs", type=int, default=5, help="of each, for the median")
    parser.add_argument("--only", choices=["calls", "signals", "lm_eval"])
    options = parser.parse_args()
    if options.only in (None, "calls"):
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(time_calls(options.model, Path(scratch), options.runs))
        print(table(["Work", "Command, s", "Call, s", "Call / command"], rows, "<>>>"), flush=True)
    if options.only in (None, "signals"):
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(time_signals(options.model, Path(scratch)))
        print(table(["Work", "Longest wait for Ctrl-C, s"], rows, "<>"), flush=True)
    if options.only in (None, "lm_eval"):
        header = ["Requests", "winnow, s", "hf, s", "hf's best", "hf / winnow"]
        print(table(header, list(time_harness(options.model, options.runs)), "<>><>"))


if __name__ == "__main__":
    main()
