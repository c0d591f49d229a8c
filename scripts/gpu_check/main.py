"""The command line, and the order and time in which the parts run."""

import argparse
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from includes import ROOT

from gpu_check import offline
from gpu_check.commands import Host
from gpu_check.parts import PARTS, Part
from gpu_check.results import Result, read_result, summarize, write_atomically
from gpu_check.steps import OUT_OF_TIME, run_side_by_side

FAILED, REFUSED, UNFINISHED = 1, 2, 3


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/gpu-check",
        description="Builds winnow, and checks and times it on a GPU. It goes on past a failure.",
        epilog="parts, in their order:\n"
        + "".join(f"  {part.name:<12} {part.does}\n" for part in PARTS)
        + "\nThe exit status is 1 if a part has failed, and otherwise 3 if some are still to run.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="run only these, after the builds")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR", help="the build folder")
    add("--minutes", type=float, help="end within this time, and limit each part's")
    add("--resume", action="store_true", help="leave out the parts that have a result")
    add("--rehearse", action="store_true", help="use the CPU and small shapes in place of a GPU")
    add(
        "--bench-flags",
        type=shlex.split,
        default=[],
        metavar="FLAGS",
        help="for the parts that time something",
    )
    add("--pack", metavar="PYTHON", help="only fill .gpu/, for a host with this Python, as in 3.12")
    add("--offline", action="store_true", help="take libraries and Python packages from .gpu/")
    options = parser.parse_args(arguments)
    for name in set(options.parts) - {part.name for part in PARTS}:
        parser.error(f"there is no part '{name}'; --help lists them")
    if options.minutes is not None and not options.minutes > 0:
        parser.error("--minutes must be above 0")
    if options.build.exists() and not options.build.is_dir():
        parser.error(f"--build {options.build}: is not a folder")
    if options.pack and offline.PACK.exists():
        parser.error(f"{offline.PACK} exists; remove it to pack again")
    if options.offline and not any(offline.PACK.glob("*.deb")):
        parser.error(
            f"{offline.PACK} holds no packages; fill it with --pack where there is a network"
        )
    return options


def find_gpu() -> tuple[str, str] | None:
    """The first GPU's description and compute capability."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    done = subprocess.run(["env", *query], capture_output=True, text=True)
    found = re.search(r"^(.+), (.+), (\d+\.\d+)$", done.stdout, re.M)
    return (f"{found[1]}, driver {found[2]}", found[3]) if found else None


def prepare(options: argparse.Namespace, capability: str) -> Host:
    """Sets the environment of all steps."""
    build, cmake_flags = options.build.resolve(), []
    if options.offline:
        offline.unpack(build / "offline")
        os.environ.update(offline.environment_for(build / "offline"))
        # Code for this GPU alone compiles sooner. Hopper's own instructions need the "a".
        architecture = capability.replace(".", "") + ("a" if capability == "9.0" else "")
        cmake_flags = ["-DWINNOW_PDF=OFF", f"-DCMAKE_CUDA_ARCHITECTURES={architecture}-real"]
    os.environ.update(
        {
            "WINNOW_BUILD": str(build),
            "WINNOW_REHEARSE_GPU" if options.rehearse else "WINNOW_REQUIRE_GPU": "1",
            "PYTHONUNBUFFERED": "1",
        }
    )
    os.environ["PATH"] += f":{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin"
    cores = len(os.sched_getaffinity(0))
    return Host(build, cores, options.rehearse, cmake_flags, options.bench_flags)


def choose(names: list[str]) -> list[Part]:
    """The named parts in the usual order, with the builds that come before them."""
    last = max(index for index, part in enumerate(PARTS) if not names or part.name in names)
    return [part for part in PARTS[: last + 1] if not names or part.builds or part.name in names]


def run_parts(parts: list[Part], host: Host, root: Path, minutes: float | None) -> None:
    """Stops at a build that does not succeed, and passes over parts that may not fit in the time.

    So that a short call does something too, its first check starts whatever its limit, unless the
    builds took long. A part that the end of the call cuts short has no result.
    """
    began, checked = time.monotonic(), False
    for part in parts:
        start, deadline, fits = time.monotonic(), None, True
        if minutes is not None:
            end, limit = began + minutes * 60, start + part.minutes * 60
            fits = limit <= end and not part.builds
            deadline = limit if fits else end
            if not (fits or part.builds or (not checked and start - began < 30)):
                continue
        print(f"== {part.name}: {part.does}", flush=True)
        folder = root / part.name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        faults = run_side_by_side(part.steps(host, folder), folder, deadline)
        if not fits and OUT_OF_TIME in faults.values():
            return
        Result(time.monotonic() - start, faults).save(folder)
        if part.builds and faults:
            return
        checked = checked or not part.builds


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    if options.pack:
        try:
            offline.pack(options.pack)
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            print(f"gpu-check: packing needs Debian or Ubuntu, and pip: {error}", file=sys.stderr)
            return FAILED
        return 0
    gpu = (
        ("a rehearsal on the CPU, which says nothing of a GPU", "9.0")
        if options.rehearse
        else find_gpu()
    )
    if gpu is None:
        message = "nvidia-smi is missing or lists no GPU; --rehearse and `make test` need none"
        print(f"gpu-check: {message}", file=sys.stderr)
        return REFUSED
    host = prepare(options, gpu[1])
    root = host.build / ("gpu-rehearsal" if options.rehearse else "gpu-check")
    chosen = choose(options.parts)
    if not options.resume:
        for part in chosen:
            shutil.rmtree(root / part.name, ignore_errors=True)
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the steps are ended too
        signal.signal(number, signal.default_int_handler)
    try:
        waiting = [part for part in chosen if part.builds or not read_result(root / part.name)]
        run_parts(waiting, host, root, options.minutes)
    except KeyboardInterrupt:
        print("gpu-check: interrupted", file=sys.stderr)
    summary = summarize(f"gpu-check: {gpu[0]}", PARTS, root)
    root.mkdir(parents=True, exist_ok=True)
    write_atomically(root / "summary.txt", summary)
    print(f"\n{summary}The logs are in {root}.")
    results = {part.name: read_result(root / part.name) for part in chosen}
    left = [name for name, result in results.items() if result is None]
    if left:
        print(f"Not run yet, for --resume or to name on another host: {' '.join(left)}")
    if any(result and result.faults for result in results.values()):
        return FAILED
    return UNFINISHED if left else 0
