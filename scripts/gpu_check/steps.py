"""Runs the programs of one part, keeps what they print, and says what went wrong."""

import contextlib
import dataclasses
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from includes import ROOT


@dataclasses.dataclass(frozen=True)
class Step:
    name: str  # of its log
    command: list[str | Path]
    environment: dict[str, str] = dataclasses.field(default_factory=dict)
    # Gets the output of a command that has succeeded, and returns a fault in it, if there is one.
    find_fault: Callable[[str], str | None] = lambda _: None


@contextlib.contextmanager
def started(step: Step, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """On leaving, ends the command and all that it has started."""
    log.write_text(f"$ {shlex.join(map(str, step.command))}\n")
    with log.open("ab") as output:
        process = subprocess.Popen(
            ["env", *step.command],  # so that a missing program is a failure like any other
            cwd=ROOT,
            env=os.environ | step.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            process.terminate()  # Ninja must end its compilers itself: they are in other groups
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


OUT_OF_TIME = "ran out of time"


def fault_of(
    step: Step, process: subprocess.Popen[bytes], log: Path, deadline: float | None
) -> str | None:
    try:
        status = process.wait(None if deadline is None else max(0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        return OUT_OF_TIME
    if status != 0:
        return f"ended with status {status}" if status > 0 else f"was ended by signal {-status}"
    output = log.read_text(errors="replace")
    if "failed its check" in output:
        return "a tuned kernel fell back"
    return step.find_fault(output)


def run_side_by_side(steps: list[Step], folder: Path, deadline: float | None) -> dict[str, str]:
    """Returns the faults, by the steps' names. `deadline` is a time.monotonic()."""
    logs = {step.name: folder / f"{step.name}.log" for step in steps}
    with contextlib.ExitStack() as stack:
        running = [(step, stack.enter_context(started(step, logs[step.name]))) for step in steps]
        return {
            step.name: fault
            for step, process in running
            if (fault := fault_of(step, process, logs[step.name], deadline))
        }
