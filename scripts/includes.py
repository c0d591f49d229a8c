"""The project's include graph."""

import functools
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@functools.cache
def includes(path: Path) -> list[str]:
    """As written, with their opening quote or bracket."""
    return re.findall(r'^#include (["<][^">]+)', path.read_text(), re.MULTILINE)


def closure(path: Path) -> set[Path]:
    """The file, and every file of the project that it includes, directly or not."""
    found, waiting = {path}, [path]
    while waiting:
        direct = {ROOT / name[1:] for name in includes(waiting.pop()) if name.startswith('"')}
        waiting += direct - found
        found |= direct
    return found
