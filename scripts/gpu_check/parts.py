"""What is checked, in order of value. Every part needs only the builds before it."""

import dataclasses
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gpu_check.commands import (
    Host,
    build,
    demo,
    files_with_gpu_tests,
    google_tests,
    python_tests,
    sanitized,
    selftests,
    timed,
)
from gpu_check.steps import Step

Steps = Callable[[Host, Path], list[Step]]


@dataclasses.dataclass(frozen=True)
class Part:
    name: str
    minutes: float  # that it may take with 16 cores and an H100, when time is limited
    does: str
    # Given an empty folder for results, returns steps that can run side by side.
    steps: Steps
    builds: bool = False  # so it runs every time, and goes on from where it stopped


ORACLE = ["tests/oracle_test.py", "tests/gpu/accuracy_test.py"]
LARGE = ["tests/gpu/large_layers_test.py"]
FAMILIES = ["tests/model/family_test.py"]
COMMANDS = ["tests/stand_in/commands_test.py"]


def other_tests(host: Host, folder: Path) -> list[Step]:
    named = ORACLE + LARGE + FAMILIES + COMMANDS
    return python_tests([f for f in files_with_gpu_tests() if f not in named], host, folder)


def tests(files: list[str], parallel: bool = True) -> Steps:
    return partial(python_tests, files, parallel=parallel)


def target(arguments: str) -> Steps:
    return partial(timed, f"bench.targets {arguments}")


build_program = partial(build, "winnow_cli")
build_rest = partial(build, "tensor_tests python winnow_internals stand_in winnow_bench")
memcheck = partial(sanitized, ["memcheck"])
other_sanitizers = partial(sanitized, ["racecheck", "synccheck", "initcheck"])
# The peers that are left out here take minutes to compile their kernels.
quick_scoring = target("scoring --skip torch.compile,cut-cross-entropy,liger-kernel")
jobs = partial(timed, "bench --only jobs --layers 8 --calibration-rows 64 --evaluation-rows 16")

PARTS = [
    Part("build", 9, "builds the program", build_program, builds=True),
    Part("selftest", 1, "every kernel against its plain form, in three types", selftests),
    Part("demo", 2, "the demo, with the default flags", demo),
    Part("memcheck", 3, "selftest under compute-sanitizer's memcheck", memcheck),
    Part("build-tests", 9, "builds the tests and the benchmarks", build_rest, builds=True),
    Part("kernels", 2, "the C++ tests of the kernels, the graphs and NCCL", google_tests),
    Part("oracle", 3, "float32 against the oracle, and 16 bits against that", tests(ORACLE, False)),
    Part("large", 4, "streaming and a sweep, at Qwen3-30B's size", tests(LARGE, False)),
    Part("scoring", 2, "times scoring and comparing beside the bare products", quick_scoring),
    Part("families", 3, "every family against transformers", tests(FAMILIES)),
    Part("commands", 4, "every method and quantised format against the CPU", tests(COMMANDS)),
    Part("calibration", 2, "times a layer with its statistics", target("calibration")),
    Part("decoding", 3, "times generation beside transformers", target("decoding")),
    Part("fitting", 3, "times slim and a refit, beside --dry-run's estimate", target("fitting")),
    Part("other-tests", 4, "every other Python test for a GPU", other_tests),
    Part("sanitizers", 4, "selftest under racecheck, synccheck and initcheck", other_sanitizers),
    Part("capacity", 4, "256 rows of 512 tokens beside all 48 layers", target("capacity")),
    Part("peers", 6, "times scoring beside every peer", target("scoring")),
    Part("jobs", 4, "times whole commands beside transformers", jobs),
]
