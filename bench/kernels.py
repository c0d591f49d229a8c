"""The kernels: winnow_bench, and then the peers of what it has timed."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench.errors import InputError
from bench.options import Options
from bench.process import call, describe_exit, say
from bench.results import WINNOW, KernelTiming, NotRun, Results
from bench.roster import obstacle
from bench.setting import Runtime, Shape
from bench.timing import Effort

# The function that times each peer, and the kernels that it is a peer of.
KERNEL_PEERS = {
    "pytorch": ("bench.peers.scoring:measure", ("score", "compare")),
    "torch.compile": ("bench.peers.scoring:measure", ("score", "compare")),
    "cut-cross-entropy": ("bench.peers.scoring:measure", ("score",)),
    "liger-kernel": ("bench.peers.scoring:measure", ("score", "compare")),
    "transformers": ("bench.peers.layer:measure", ("layer", "layer-step")),
}
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def time_kernels(options: Options, runtime: Runtime, results: Results) -> None:
    say("timing winnow's kernels")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "kernels.json")
        command = [str(options.build / "winnow_bench"), *options.shape_flags()]
        command += ["--threads", str(runtime.threads)]
        command += ["--benchmark_min_time=0.02"] if options.quick else []
        command += [*options.google_flags, f"--benchmark_out={out}", "--benchmark_out_format=json"]
        status = subprocess.run(command, stdout=sys.stderr).returncode
        written = out.read_text() if out.exists() else ""
    if status == 2 or (status == 0 and not written):
        raise InputError("winnow_bench timed nothing, for the reason above")
    if status != 0:
        results.failures.append(f"winnow_bench {describe_exit(status)}")
    try:
        entries = json.loads(written)["benchmarks"]
    except json.JSONDecodeError as error:
        results.failures.append(f"winnow_bench's results cannot be read: {error}")
        return
    read_benchmarks(entries, results)


def read_benchmarks(entries: list[dict[str, Any]], results: Results) -> None:
    """Adds the "benchmarks" of Google Benchmark's JSON. Of repetitions it takes the median."""
    runs: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for entry in entries:
        kernel, tokens, form = entry["run_name"].split("/")[:3]
        key = (f"{kernel}/{tokens}", WINNOW if form == "tuned" else f"winnow, {form}")
        if entry.get("error_occurred"):
            results.failures.append(f"{entry['run_name']}: {entry['error_message']}")
        elif entry["run_type"] == "iteration":
            runs.setdefault(key, []).append(entry)
        elif entry["aggregate_name"] == "median":
            runs[key] = [entry]
    for (work, by), group in runs.items():
        middle = statistics.median_low(entry["real_time"] for entry in group)
        entry = next(entry for entry in group if entry["real_time"] == middle)
        seconds = middle * SECONDS[entry["time_unit"]]
        timing = KernelTiming(
            work, by, seconds, entry.get("error"), entry.get("flops"), entry.get("bytes")
        )
        timing.extra_device_bytes = int(entry["extra"]) if "extra" in entry else None
        results.kernels.append(timing)


def time_kernel_peers(options: Options, shape: Shape, runtime: Runtime, results: Results) -> None:
    """Of the kernels that winnow has run, or else of all."""
    offered = [f"{kernel}/{shape.tokens}" for kernel in ("score", "compare", "layer")]
    offered.append(f"layer-step/{shape.rows}")
    if "kernels" in options.only:
        offered = [work for work in offered if any(t.work == work for t in results.kernels)]
    effort = Effort(options.repeats, 0 if options.quick else 0.5)
    for peer, (function, kernels) in KERNEL_PEERS.items():
        works = [work for work in offered if work.partition("/")[0] in kernels]
        if not works:
            continue
        if reason := obstacle(peer, runtime.on_gpu, options.skip):
            results.not_run += [NotRun(peer, work, reason) for work in works]
            continue
        say(f"timing {peer}: {', '.join(works)}")
        log = options.cache / "logs" / f"{peer}-kernels.log"
        outcome = call(function, peer, works, shape, runtime, effort, log=log, runtime=runtime)
        results.kernels += [value for value in outcome.values if isinstance(value, KernelTiming)]
        results.not_run += [value for value in outcome.values if isinstance(value, NotRun)]
        if outcome.problem:
            reached = works.index(outcome.values[-1].work) if outcome.values else 0
            rest = "what is left of " if outcome.values else ""
            work = rest + ", ".join(works[reached:])
            results.not_run.append(NotRun(peer, work, outcome.problem, outcome.failed))
