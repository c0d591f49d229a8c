"""How a run begins and ends: its shape, runtime and context, and its JSON."""

import dataclasses
import datetime
import json
import os
from pathlib import Path
from typing import Any

from bench.machine import inspect_machine, versions
from bench.options import Options
from bench.process import run_winnow, say
from bench.results import Results
from bench.setting import Runtime, Shape


def start_run(options: Options, command: str) -> tuple[Shape, Runtime, Results]:
    """The results have only their context so far, in which `command` is what repeats the run."""
    program = options.build / "winnow_bench"
    printed = json.loads(run_winnow([program, "--print-shape", *options.shape_flags()])[0])
    shape = Shape.parse(printed | {"model": options.model or printed["model"]})
    runtime, hardware = inspect_machine(options, printed["device"], printed["dtype"])
    results = Results(
        {
            "command": command,
            "date": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "hardware": hardware,
            "versions": versions(options),
            "device": runtime.device,
            "dtype": runtime.dtype,
            "threads": runtime.threads,
            "shape": dataclasses.asdict(shape),
        }
    )
    return shape, runtime, results


def write_json(out: Path, results: dict[str, Any]) -> None:
    partial = out.with_name(f".{out.name}.{os.getpid()}")
    partial.write_text(json.dumps(results, indent=2) + "\n")
    partial.replace(out)
    say(f"wrote {out}")
