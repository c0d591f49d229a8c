"""Usage: make bench-targets BENCH_FLAGS="[NAME,...] [FLAG]..."

The names come first: scoring, calibration, decoding, capacity or fitting (default all). The flags
are those of `make bench`, without --only. The exit status is 0 whether a target is met or missed,
and 1 if winnow fails, or if on a GPU a figure cannot be measured.
"""

import dataclasses
import shlex
import sys

from bench.errors import InputError, Unsupported, WinnowFailed
from bench.options import choose, parse_options
from bench.process import say
from bench.run import start_run, write_json
from bench.tables import number, render, table
from bench.targets import commands, kernels
from bench.targets.target import Target

MEASURES = {
    "scoring": kernels.scoring,
    "calibration": kernels.calibration,
    "decoding": commands.decoding,
    "capacity": commands.capacity,
    "fitting": commands.fitting,
}


def target_table(targets: list[Target]) -> str:
    rows = [
        [
            t.what,
            "" if t.measured is None else number(t.measured) + t.unit,
            f"{t.relation} {t.goal:g}{t.unit}",
            t.verdict,
        ]
        for t in targets
    ]
    return table(["Figure", "Measured", "Target", "Verdict"], rows, "<><<")


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(__doc__)
        return 0
    named = bool(arguments) and not arguments[0].startswith("-")
    command = f'make bench-targets BENCH_FLAGS="{shlex.join(arguments)}"'
    try:
        names = choose("target", arguments[0], list(MEASURES)) if named else list(MEASURES)
        options = parse_options(arguments[1:] if named else arguments)
        shape, runtime, results = start_run(options, command)
    except (InputError, WinnowFailed) as error:
        say(str(error))
        return 2
    targets: list[Target] = []
    for name in names:
        try:
            targets += MEASURES[name](options, shape, runtime, results)
        except (InputError, Unsupported, WinnowFailed) as error:
            results.failures.append(f"{name}: {error}")
    if runtime.on_gpu:
        results.failures += [f"not measured: {t.what}" for t in targets if t.measured is None]
    if options.strict:
        results.fail_with_peers()
    print(render(results), target_table(targets), sep="\n", flush=True)
    judged = [dataclasses.asdict(target) | {"verdict": target.verdict} for target in targets]
    write_json(options.out, results.to_json() | {"targets": judged})
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
