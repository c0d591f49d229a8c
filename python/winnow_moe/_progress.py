"""Shows the library's notes, warnings and progress, in a terminal or a notebook."""

import inspect
import os
import sys
import warnings

from winnow_moe.errors import WinnowWarning, with_keywords

_PACKAGE = os.path.dirname(__file__) + os.sep


def _is_watched() -> bool:
    """Whether a line of the standard error can be drawn again."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Bar:
    def __init__(self, label: str, total: int, done: int) -> None:
        # In a notebook without widgets, tqdm warns and then draws its bars as text.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from tqdm.auto import tqdm

        class WithoutThread(tqdm):  # type: ignore[type-arg]
            monitor_interval = 0  # otherwise tqdm starts a thread that never ends

        self._total = total
        self._bar = WithoutThread(
            desc=label,
            total=total,
            initial=done,
            bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            miniters=0,
            mininterval=0 if _is_watched() else 10,
        )

    def show(self, done: int) -> None:
        self._bar.update(done - self._bar.n)

    def close(self, finished: bool) -> None:
        if finished:
            self._bar.n = self._total
        self._bar.close()


class Reporter:
    """Warnings go through Python's `warnings`. Notes and bars go to the standard error."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet

    def note(self, text: str) -> None:
        if not self._quiet:
            print(with_keywords(text), file=sys.stderr)

    def warn(self, text: str) -> None:
        level, frame = 1, inspect.currentframe()
        while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
            level, frame = level + 1, frame.f_back
        warnings.warn(with_keywords(text), WinnowWarning, stacklevel=level)

    def begin(self, label: str, total: int, done: int) -> Bar | None:
        return None if self._quiet else Bar(label, total, done)
