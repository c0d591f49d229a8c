"""The targets for generation and for slim with a refit, from whole commands on random weights."""

import dataclasses
import json
import re
import tempfile
from pathlib import Path

from bench.checkpoint import random_checkpoint
from bench.jobs import Jobs
from bench.options import Options
from bench.process import Command, run_winnow, run_with_messages
from bench.results import WINNOW, Results
from bench.setting import Runtime, Shape
from bench.targets.target import Target, quotient
from bench.timing import Effort
from bench.workload import random_ids, write_ids

DECODING_LAYERS = 8  # 11 GB of Qwen3-30B. Fewer layers give the output head more weight.
FITTING_LAYERS = 2
CAPACITY_TOKENS = 512


def with_layers(layers: int, options: Options, shape: Shape) -> tuple[Options, Shape]:
    """Unless --layers was given."""
    sizes = {"layers": layers} | options.sizes
    return dataclasses.replace(options, sizes=sizes), dataclasses.replace(
        shape, layers=sizes["layers"]
    )


def decoding(options: Options, shape: Shape, runtime: Runtime, results: Results) -> list[Target]:
    """transformers is timed once it is loaded. So winnow's time for a single token, which is its
    start and its upload of the weights, is taken off."""
    options, shape = with_layers(DECODING_LAYERS, options, shape)
    options = dataclasses.replace(
        options,
        batch=shape.rows,
        new_tokens=options.new_tokens * 8,
        calibration_rows=1,
        evaluation_rows=1,
    )
    jobs = Jobs(options, shape, runtime, results)
    jobs.time_start()
    task = jobs.tasks[-1]
    peers_effort, jobs.effort = jobs.effort, Effort(max(3, options.repeats), 0)
    start, _ = jobs.time_winnow(dataclasses.replace(task, new_tokens=1), WINNOW, jobs.runtime)
    whole, answer = jobs.time_winnow(task, WINNOW, jobs.runtime)
    results.jobs.append(whole)
    jobs.effort = peers_effort
    jobs.time_peer("transformers", jobs.checkpoint.folder, task, {}, answer)
    step = max(0, whole.seconds - start.seconds) / (task.new_tokens - 1)
    theirs = next(
        (t.seconds / task.new_tokens for t in results.jobs if t.by == "transformers"), None
    )
    what = f"decoding {shape.rows} rows through {shape.layers} layers: speed over transformers'"
    return [Target(what, quotient(theirs, step), "at least", 6, "x")]


def capacity(options: Options, shape: Shape, runtime: Runtime, _: Results) -> list[Target]:
    """With all the layers. A generation that streams or runs out of memory counts as 0 rows."""
    rows = 4 * shape.rows
    new_tokens = 64  # the prompts start a few at a time, and all must be under way together
    model = random_checkpoint(options, shape, runtime, hollow=True)
    with tempfile.TemporaryDirectory() as scratch:
        ids = random_ids("capacity", rows, CAPACITY_TOKENS - new_tokens, shape.vocabulary)
        command: list[str | Path] = [
            options.build / "winnow",
            "generate",
            model,
            "--out",
            Path(scratch, "out"),
        ]
        command += ["--prompts", write_ids(Path(scratch, "prompts.jsonl"), ids)]
        flags = ["--batch", str(rows), "--max-new-tokens", str(new_tokens), "--ignore-stop"]
        messages = run_with_messages([*command, *flags, *runtime.flags()])[1]
    fewer = re.search(r"the memory holds only (\d+)", messages)
    held = int(fewer[1]) if fewer else rows
    if "out of device memory" in messages or "generating is slow" in messages:
        held = 0
    what = f"rows of {CAPACITY_TOKENS} tokens that {shape.layers} layers decode at once"
    return [Target(what, held, "at least", rows, "")]


def estimated_seconds(dry_run: str) -> int:
    """From a line such as `time  roughly 3m05s`."""
    line = next(line for line in dry_run.splitlines() if line.startswith("time "))
    units = {"h": 3600, "m": 60, "s": 1}
    return sum(int(count) * units[unit] for count, unit in re.findall(r"(\d+)([hms])", line))


def fitting(options: Options, shape: Shape, runtime: Runtime, _: Results) -> list[Target]:
    """Slim gets a fixed shape, since its comparison of shapes is not paid for each layer alike."""
    options, shape = with_layers(FITTING_LAYERS, options, shape)
    tokens = 16 * shape.tokens
    method = f"slim:experts={shape.experts * 3 // 4},width={shape.width // 48 * 32}"
    with tempfile.TemporaryDirectory(dir=options.cache) as scratch:
        ids = random_ids("fitting", tokens // shape.positions, shape.positions, shape.vocabulary)
        data = str(write_ids(Path(scratch, "rows.jsonl"), ids))
        config = {
            "model": str(random_checkpoint(options, shape, runtime)),
            "calibration": {"data": data, "max_length": shape.positions, "samples": len(ids)},
            "compress": {"methods": [f"{method},refit=true,refit_sampled=0"]},
            "evaluate": {"text": {"path": data, "samples": 1}},
        }
        path, out = Path(scratch, "fitting.yaml"), Path(scratch, "run")
        path.write_text(json.dumps(config))
        command: Command = [options.build / "winnow", "run", path, "--out", out]
        estimate = estimated_seconds(run_winnow([*command, *runtime.flags(), "--dry-run"])[0])
        run_winnow([*command, *runtime.flags()])
        stages = json.loads((out / "results.json").read_text())["timings"]
    fit = sum(stage["seconds"] for stage in stages if stage["stage"].endswith("winnow-plan.json"))
    ratio = estimate / sum(stage["seconds"] for stage in stages)
    return [
        Target(
            f"slim and refit on {tokens:,} tokens, a layer", fit / shape.layers, "at most", 10, " s"
        ),
        Target("--dry-run's estimate over that run's time", ratio, "at least", 0.5, "x"),
        Target("--dry-run's estimate over that run's time", ratio, "at most", 2, "x"),
    ]
