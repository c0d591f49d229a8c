"""The commands of each kind of part, and the faults to look for in their output."""

import ast
import dataclasses
import functools
import os
import re
import sys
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


def build(targets: str, host: Host, _: Path) -> list[Step]:
    """Ninja goes on past a file that does not compile, so that one run shows every error."""
    configure = 'cmake -G Ninja -S . -B "$0" "$@"'
    if not host.rehearsal:  # without a CUDA compiler, CMake says so and goes on
        configure += """ && grep -q '[.]cu"' "$0/compile_commands.json" """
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
        "initcheck": ["--print-limit", "200000", "--show-backtrace", "device"],
    }
    steps = []
    for tool in tools:
        # Errors of CUDA calls are left to their callers: the libraries provoke some on purpose.
        sanitizer = ["compute-sanitizer", "--tool", tool, "--report-api-errors", "no", *flags[tool]]
        for dtype in DTYPES:
            command = [*([] if host.rehearsal else sanitizer), *selftest(host, dtype)]
            steps.append(Step(f"{tool}-{dtype}", command, environment, unwritten_read))
    return steps


def timed(module: str, host: Host, folder: Path) -> list[Step]:
    small = ["--model", "pocket-moe", "--layers", "2", "--quick"] if host.rehearsal else []
    flags = ["--device", host.device, "--strict", *small, *host.bench_flags]
    out = folder / "bench.json"
    return [Step("bench", [sys.executable, "-m", *module.split(), *flags, "--out", out])]
