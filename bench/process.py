"""Child processes and their peak memory: winnow's programs, and functions of bench/peers/."""

import dataclasses
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from bench.device_memory import DeviceMemoryWatch
from bench.errors import InputError, Unsupported, WinnowFailed
from bench.setting import Runtime

ROOT = Path(__file__).resolve().parents[1]
Command = Sequence[str | Path]


@dataclasses.dataclass(frozen=True)
class Peak:
    resident_bytes: int  # mapped weights included
    device_bytes: int | None = None


@dataclasses.dataclass(frozen=True)
class Outcome:
    values: list[Any]  # what the function yielded, even if it then crashed
    peak: Peak
    problem: str | None  # why it ended early
    failed: bool  # False if it had no problem, or does not support the work


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def wait_for(
    command: Command, out: IO[Any], err: IO[Any], gpu: str | None, env: dict[str, str] | None = None
) -> tuple[int, Peak]:
    """The exit status, negative for a signal."""
    watch = DeviceMemoryWatch(gpu)
    with subprocess.Popen(command, stdout=out, stderr=err, env=env) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    return child.returncode, Peak(usage.ru_maxrss * 1024, watch.stop())


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"ended with status {status}"
    hint = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
    return f"was ended by {signal.Signals(-status).name}{hint}"


def run_winnow(command: Command, gpu: str | None = None) -> tuple[str, Peak]:
    """The standard output of one of winnow's programs, which must succeed with no fallback."""
    output, _, peak = run_with_messages(command, gpu)
    return output, peak


def run_with_messages(command: Command, gpu: str | None = None) -> tuple[str, str, Peak]:
    """As run_winnow(), with its standard error too."""
    if not os.access(command[0], os.X_OK):
        raise InputError(f"{command[0]}: is not built; `make bench` builds it")
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        status, peak = wait_for(command, out, err, gpu)
        out.seek(0)
        err.seek(0)
        output, messages = out.read(), err.read().strip()
    if status == 2:
        raise InputError(messages)
    name = f"{Path(command[0]).name} {command[1]}"
    if status != 0:
        raise WinnowFailed(f"`{name}` {describe_exit(status)}: {messages}")
    if "failed its check" in messages:
        raise WinnowFailed(f"`{name}` fell back to a plain kernel: {messages}")
    return output, messages, peak


def call(function: str, *arguments: object, log: Path, runtime: Runtime | None = None) -> Outcome:
    """Runs the generator `module:name` in a process of its own, whose output goes to `log`."""
    search_path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": search_path, "HF_HUB_OFFLINE": "1"}
    if runtime:
        env |= {f"{pool}_NUM_THREADS": str(runtime.threads) for pool in ("OMP", "MKL", "OPENBLAS")}
    log.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        request, replies = Path(scratch, "request"), Path(scratch, "replies")
        request.write_bytes(pickle.dumps((function, arguments)))
        replies.touch()
        command: Command = [sys.executable, "-m", "bench.worker", request, replies]
        status, peak = wait_for(command, output, output, runtime.gpu_uuid if runtime else None, env)
        values = read_replies(replies)

    error = values.pop() if values and isinstance(values[-1], Exception) else None
    if isinstance(error, Unsupported):
        return Outcome(values, peak, str(error), failed=False)
    if error or status != 0:
        problem = f"failed with {error}" if error else describe_exit(status)
        return Outcome(values, peak, f"{problem}; see {log}", failed=True)
    return Outcome(values, peak, None, failed=False)


def read_replies(path: Path) -> list[Any]:
    values = []
    with path.open("rb") as file:
        while True:
            try:
                values.append(pickle.load(file))
            except (EOFError, pickle.UnpicklingError):  # a crash can cut the last one short
                return values
