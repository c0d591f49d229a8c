"""What is checked, in order of value. Every part but the builds can run by itself."""

import ast
import dataclasses
import functools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

from includes import ROOT

from gpu_check.steps import Step

DTYPES = ("float32", "bfloat16", "float16")


@dataclasses.dataclass(frozen=True)
class Host:
    build: Path
    cores: int
    rehearsal: bool  # the CPU plays the GPU, on small shapes
    cmake_flags: list[str]
    bench_flags: list[str]

    @property
    def compilers(self) -> int:
        """One takes up to 2 GB."""
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return max(1, min(self.cores, memory // 2_000_000_000))

    @property
    def device(self) -> str:
        return "cpu" if self.rehearsal else "cuda"


@dataclasses.dataclass(frozen=True)
class Part:
    name: str
    minutes: float  # that it may take with 16 cores and an H100, when time is limited
    does: str
    # Given an empty folder for results, returns steps that can run side by side.
    steps: Callable[[Host, Path], list[Step]]
    builds: bool = False  # so it runs every time, and goes on from where it stopped


def build(targets: str, host: Host, _: Path) -> list[Step]:
    """Ninja goes on past a file that does not compile, so that one run shows every error."""
    configure = 'cmake -G Ninja -S . -B "$0" "$@"'
    script = f'{configure} && exec ninja -C "$0" -j {host.compilers} -k 0 {targets}'
    return [Step("build", ["sh", "-c", script, host.build, *host.cmake_flags])]


def selftest(host: Host, dtype: str) -> list[str | Path]:
    return [host.build / "winnow", "selftest", "--device", host.device, "--dtype", dtype]


def selftests(host: Host, _: Path) -> list[Step]:
    return [Step(dtype, selftest(host, dtype)) for dtype in DTYPES]


def demo(host: Host, folder: Path) -> list[Step]:
    run: list[str | Path] = [host.build / "winnow", "run", "experiments/configs/demo.yaml"]
    return [Step("demo", [*run, "--device", host.device, "--out", folder / "run"])]


def not_all_ran(report: Path, may_skip: bool, _: str) -> str | None:
    """Both runners pass when a test skips, and GoogleTest also when its filter matches none."""
    cases = list(ElementTree.parse(report).iter("testcase"))
    skipped = [case.get("name") for case in cases if case.find("skipped") is not None]
    if skipped and not may_skip:
        return f"skipped {len(skipped)} of {len(cases)} tests, such as {skipped[0]}"
    return None if cases else "ran no test"


def google_tests(host: Host, folder: Path) -> list[Step]:
    """In several processes, since a fault on the GPU fails every later test of its process."""
    shards = 4
    steps = []
    for shard in range(shards):
        report = folder / f"shard-{shard}.xml"
        flags = ["--gtest_filter=*cuda*:*Cuda*", f"--gtest_output=xml:{report}"]
        share = {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(shard)}
        judge = functools.partial(not_all_ran, report, host.rehearsal)
        steps.append(Step(report.stem, [host.build / "tensor_tests", *flags], share, judge))
    return steps


def python_tests(files: list[str], host: Host, folder: Path, parallel: bool = True) -> list[Step]:
    report = folder / "pytest.xml"
    command: list[str | Path] = [sys.executable, "-m", "pytest", "-m", "gpu and not slow", "-v"]
    command += ["-rfEsP", "--tb=short", "--continue-on-collection-errors", f"--junitxml={report}"]
    environment = {}
    if parallel:
        workers = min(host.cores, 8)
        command += ["--numprocesses", str(workers)]
        environment = {"OMP_NUM_THREADS": str(host.cores // workers), "OMP_WAIT_POLICY": "passive"}
    judge = functools.partial(not_all_ran, report, False)
    return [Step("pytest", [*command, *files], environment, judge)]


def files_with_gpu_tests() -> list[str]:
    """Other files are not even imported, since a GPU host may lack their oracles."""

    def asks_for_gpu(node: ast.AST) -> bool:
        if isinstance(node, ast.FunctionDef):
            return "device" in [argument.arg for argument in node.args.args]
        return isinstance(node, ast.Constant) and node.value == "cuda"

    return [
        str(path.relative_to(ROOT))
        for path in sorted(ROOT.glob("tests/**/*_test.py"))
        if any(map(asks_for_gpu, ast.walk(ast.parse(path.read_text()))))
    ]


ORACLE = ["tests/oracle_test.py", "tests/gpu/accuracy_test.py"]
LARGE = ["tests/gpu/large_layers_test.py"]
FAMILIES = ["tests/model/family_test.py"]
COMMANDS = ["tests/stand_in/commands_test.py"]


def other_tests(host: Host, folder: Path) -> list[Step]:
    named = ORACLE + LARGE + FAMILIES + COMMANDS
    return python_tests([f for f in files_with_gpu_tests() if f not in named], host, folder)


def unwritten_read(output: str) -> str | None:
    """CUB's sorts and scans read unwritten padding on purpose, so only winnow's kernels count."""
    found = re.search(r"^=+ +at (.*winnow::.*)", output, re.M)
    return f"reads unwritten memory at {found[1][:200]}" if found else None


def sanitized(tools: list[str], host: Host, _: Path) -> list[Step]:
    # Without PyTorch's caching every tensor is an allocation of its own, so its bounds are real.
    environment = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    strict = ["--error-exitcode", "1"]
    flags = {
        "memcheck": strict,
        # These two look inside one kernel at a time, so they can leave out the libraries' kernels.
        "racecheck": [*strict, "--kernel-name", "kns=winnow"],
        "synccheck": [*strict, "--kernel-name", "kns=winnow"],
        "initcheck": ["--print-limit", "0", "--show-backtrace", "device"],
    }
    steps = []
    for tool in tools:
        # Errors of CUDA calls are left to their callers: the libraries provoke some on purpose.
        sanitizer = ["compute-sanitizer", "--tool", tool, "--report-api-errors", "no", *flags[tool]]
        for dtype in DTYPES:
            command = [*([] if host.rehearsal else sanitizer), *selftest(host, dtype)]
            steps.append(Step(f"{tool}-{dtype}", command, environment, unwritten_read))
    return steps


def timed(module: list[str], host: Host, folder: Path) -> list[Step]:
    small = ["--model", "pocket-moe", "--layers", "2", "--quick"] if host.rehearsal else []
    flags = ["--device", host.device, *small, *host.bench_flags]
    out = folder / "bench.json"
    return [Step("bench", [sys.executable, "-m", *module, *flags, "--out", out])]


def target(name: str) -> Callable[[Host, Path], list[Step]]:
    return functools.partial(timed, ["bench.targets", name])


def alone(files: list[str]) -> Callable[[Host, Path], list[Step]]:
    return functools.partial(python_tests, files, parallel=False)


TEST_PROGRAMS = "tensor_tests python winnow_internals stand_in winnow_bench"
JOBS = [
    "bench",
    "--only",
    "jobs",
    "--layers",
    "8",
    "--calibration-rows",
    "64",
    "--evaluation-rows",
    "16",
]

PARTS = [
    Part("build", 9, "builds the program", functools.partial(build, "winnow_cli"), builds=True),
    Part("selftest", 1, "every kernel against its plain form, in three types", selftests),
    Part("demo", 2, "the demo, with the default flags", demo),
    Part(
        "build-tests",
        5,
        "builds the tests, the module and the benchmarks",
        functools.partial(build, TEST_PROGRAMS),
        builds=True,
    ),
    Part("kernels", 2, "the C++ tests of the kernels, the graphs and NCCL", google_tests),
    Part("oracle", 3, "float32 against the oracle, and bfloat16 against float32", alone(ORACLE)),
    Part("large", 4, "streaming and a sweep, with layers of Qwen3-30B's size", alone(LARGE)),
    Part(
        "memcheck",
        3,
        "selftest under compute-sanitizer's memcheck",
        functools.partial(sanitized, ["memcheck"]),
    ),
    Part("scoring", 4, "times scoring and comparing beside their peers", target("scoring")),
    Part(
        "families",
        3,
        "every family against transformers",
        functools.partial(python_tests, FAMILIES),
    ),
    Part(
        "commands",
        4,
        "every method, refit, slim and the quantised formats against the CPU",
        functools.partial(python_tests, COMMANDS),
    ),
    Part(
        "calibration",
        2,
        "times a layer with its statistics, and its kernels",
        target("calibration"),
    ),
    Part("decoding", 3, "times generation beside transformers", target("decoding")),
    Part("fitting", 3, "times slim and a refit, beside --dry-run's estimate", target("fitting")),
    Part("other-tests", 4, "every other Python test for a GPU", other_tests),
    Part(
        "sanitizers",
        4,
        "selftest under racecheck, synccheck and initcheck",
        functools.partial(sanitized, ["racecheck", "synccheck", "initcheck"]),
    ),
    Part(
        "capacity",
        4,
        "256 rows of 512 tokens beside all of Qwen3-30B's weights",
        target("capacity"),
    ),
    Part("jobs", 4, "times whole commands beside transformers", functools.partial(timed, JOBS)),
]
