"""How often to repeat a run, and the search for a peer's best settings."""

import dataclasses
import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")
Settings = dict[str, str | int]
Knobs = Mapping[str, Sequence[str | int]]  # each setting's values, with its default first

# A default gives way only to a value that wins by more than timings scatter.
CLEAR_GAIN = 1.03


@dataclasses.dataclass(frozen=True)
class Effort:
    """Repeat at least `runs` times, and until `seconds` have been spent."""

    runs: int
    seconds: float


def median_time(run: Callable[[], T], effort: Effort) -> tuple[float, T]:
    """The median seconds of `run`, which must wait for its device, and its last result."""
    times: list[float] = []
    spent = 0.0
    while True:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        spent += times[-1]
        if len(times) >= effort.runs and spent >= effort.seconds:
            return statistics.median(times), result
        del result


def defaults(knobs: Knobs) -> Settings:
    return {name: values[0] for name, values in knobs.items()}


def search(knobs: Knobs, seconds: Callable[[Settings], float]) -> tuple[Settings, float]:
    """The fastest settings and their time, trying one knob after another.

    Settings that raise are passed over. If all do, so does this, with the first error.
    """
    errors: list[Exception] = []

    def attempt(settings: Settings) -> float:
        try:
            return seconds(settings)
        except Exception as error:
            errors.append(error.with_traceback(None))  # its frames would keep their tensors
            return math.inf

    best = defaults(knobs)
    least = attempt(best)
    for name, values in knobs.items():
        for value in values[1:]:
            other = best | {name: value}
            if (taken := attempt(other)) * CLEAR_GAIN < least:
                best, least = other, taken
    if least == math.inf:
        raise errors[0]
    return best, least
