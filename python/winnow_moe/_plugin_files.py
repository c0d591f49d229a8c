"""Runs a plugin's file and the modules beside it as they are now, and not from Python's caches."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from winnow_moe.errors import InputError

_helpers: set[str] = set()  # the modules that plugins have imported from their own folders


def _is_in(folder: Path, module_name: str) -> bool:
    root = folder / module_name.partition(".")[0]
    return root.with_suffix(".py").is_file() or root.is_dir()


@contextlib.contextmanager
def importing_beside(file: Path) -> Iterator[None]:
    """Lets the modules in the file's folder be imported, even if an earlier plugin has done so."""
    for name in [name for name in _helpers if _is_in(file.parent, name)]:
        sys.modules.pop(name, None)
    importlib.invalidate_caches()
    before, folder = set(sys.modules), str(file.parent)
    sys.path.insert(0, folder)
    # Cached bytecode would hide an edit within the same second.
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_none
        sys.path.remove(folder)
        for name in set(sys.modules) - before:
            origin = getattr(sys.modules[name], "__file__", None) or ""
            if _is_in(file.parent, name) and origin.startswith(
                str(file.parent / name.partition(".")[0])
            ):
                _helpers.add(name)


def run_file(file: Path) -> None:
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}") from None
    module = ModuleType(f"winnow_plugin_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), vars(module))
