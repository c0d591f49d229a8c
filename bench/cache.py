"""Large files that are made once and kept under the build folder."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.errors import Unsupported
from bench.process import Outcome, say


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def make_once(path: Path, size: int, write: Callable[[Path], Outcome]) -> Outcome | None:
    """Has `write` make `path`, of about `size` bytes, unless it exists.

    Returns the outcome if there was a problem, and then nothing is left behind. Raises Unsupported
    if the disk lacks the room.
    """
    if path.exists():
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(path.parent).free
    if size * 1.05 > free:
        raise Unsupported(f"{path} would take {size / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free")
    say(f"writing {path}, once: {size / 1e6:,.0f} MB")
    with tempfile.TemporaryDirectory(prefix="partial-", dir=path.parent) as scratch:
        partial = Path(scratch, path.name)
        outcome = write(partial)
        if outcome.problem:
            return outcome
        partial.rename(path)
    return None


def read_through(path: Path) -> None:
    """Brings a file, or a folder's weights, into the page cache."""
    buffer = bytearray(1 << 20)
    for file in path.glob("*.safetensors") if path.is_dir() else [path]:
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass
