"""Runs the chosen parts, prints the tables and writes the JSON."""

import shlex
import sys

from bench.checkpoint import choose_checkpoint
from bench.conditions import time_busy, time_demo
from bench.errors import InputError, Unsupported, WinnowFailed
from bench.export import time_export
from bench.jobs import Jobs
from bench.kernels import time_kernel_peers, time_kernels
from bench.options import Options, parse_options
from bench.process import say
from bench.results import JOB_TITLES, WINNOW, NotRun, Results
from bench.run import start_run, write_json
from bench.tables import render


def measure(options: Options, command: str) -> Results:
    shape, runtime, results = start_run(options, command)
    # Made first, so that bad data is refused before anything is timed.
    try:
        jobs = Jobs(options, shape, runtime, results) if "jobs" in options.only else None
    except Unsupported as error:
        jobs = None
        results.not_run += [NotRun(WINNOW, job, str(error), False) for job in JOB_TITLES.values()]
    if "kernels" in options.only:
        time_kernels(options, runtime, results)
    if "kernel-peers" in options.only:
        time_kernel_peers(options, shape, runtime, results)
    try:
        if jobs:
            jobs.run()
        if "export" in options.only:
            results.exports = time_export(options, choose_checkpoint(options, shape, runtime))
    except Unsupported as error:
        results.not_run.append(NotRun(WINNOW, "pruned export", str(error)))
    except (InputError, WinnowFailed) as error:
        results.failures.append(str(error))
    try:
        for part, time_part in {"demo": time_demo, "busy": time_busy}.items():
            if part in options.only:
                results.conditions += time_part(options)
    except (InputError, WinnowFailed) as error:
        results.failures.append(str(error))
    if options.strict:
        results.fail_with_peers()
    return results


def main(arguments: list[str]) -> int:
    try:
        options = parse_options(arguments)
        flags = shlex.join(arguments)
        results = measure(options, f'make bench BENCH_FLAGS="{flags}"' if flags else "make bench")
    except (InputError, WinnowFailed) as error:
        say(str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    print(render(results), end="", flush=True)
    write_json(options.out, results.to_json())
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
