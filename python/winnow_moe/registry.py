"""Registering your classes, so that `compress`, `run` and configs know them by name."""

import contextlib
import contextvars
import inspect
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from winnow_moe import _core
from winnow_moe._fingerprint import fingerprint
from winnow_moe._options import Caller
from winnow_moe._plugin_files import importing_beside, run_file
from winnow_moe._values import PathLike, option_text
from winnow_moe.errors import InputError
from winnow_moe.plugin import Plugin

Class = TypeVar("Class", bound=type[Plugin])
# The keywords that compress() and refit() keep for themselves.
_KEYWORDS = {"model", "method", "variant", "repair", "ratio", "keep", "size", "statistics", "data"}
_KEYWORDS |= {"samples", "max_length", "pack", "weights", "seed"}


@dataclass(frozen=True)
class OptionSpec:
    name: str
    default: str
    help: str
    choices: Sequence[str]


@dataclass(frozen=True)
class Registration:
    """What the library knows of a class."""

    cls: type[Plugin]
    kind: str
    name: str
    summary: str
    source: str
    options: Sequence[OptionSpec]
    file: str
    """The plugin's file that registered it, or "" for a class from anywhere else."""
    class_name: str
    fingerprint: str
    make: Callable[[Mapping[str, str]], Plugin]


_registered: dict[tuple[str, str], Registration] = {}  # by kind and name
_names = weakref.WeakKeyDictionary[type, str]()  # of the classes that have been replaced, too
_running_file = contextvars.ContextVar("the plugin's file that is being run", default="")


def _describe(cls: type[Plugin], name: str, source: str, file: str) -> Registration:
    options = cls._options()
    if cls._kind in ("method", "repair") and (taken := options.keys() & _KEYWORDS):
        raise InputError(f"an option cannot be called '{min(taken)}', a keyword of compress()")
    return Registration(
        cls=cls,
        kind=cls._kind,
        name=name,
        summary=(cls.__doc__ or "").strip().partition("\n")[0].removesuffix("."),
        source=source,
        options=[
            OptionSpec(key, option_text(one.default), one.help, one.choices)
            for key, one in options.items()
        ],
        file=file,
        class_name=cls.__name__,
        fingerprint=fingerprint(cls),
        make=cls._with_options,
    )


def _add(registration: Registration) -> None:
    key = registration.kind, registration.name
    earlier = _registered.pop(key, None)
    try:
        _core.register(Caller(), registration)
    except InputError:
        if earlier is not None:
            _add(earlier)
        raise
    _registered[key] = registration


def _remove(chosen: Callable[[Registration], bool]) -> None:
    for one in [one for one in _registered.values() if chosen(one)]:
        _core.unregister(Caller(), one.kind, one.name)
        del _registered[one.kind, one.name]


def register(name: str, *, source: str = "") -> Callable[[Class], Class]:
    """Returns a decorator that registers a class under `name`, for the rest of the process.

    The class is a strategy, a statistic, a repair, a metric, a checker or a neuron criterion. Its
    docstring's first line is its summary, and `source` may name a paper. Registering a name again
    replaces the class, so a notebook's cell can be edited and run again.
    """
    if not isinstance(name, str):
        raise InputError('register takes a name, as in @winnow.register("my-merge")')

    def add(cls: Class) -> Class:
        if not (isinstance(cls, type) and issubclass(cls, Plugin) and hasattr(cls, "_kind")):
            raise InputError(f"{cls!r} derives from none of winnow's classes, such as Merge")
        if inspect.isabstract(cls):
            missing = ", ".join(sorted(cls.__abstractmethods__))
            raise InputError(f"the class {cls.__name__} needs a method {missing}")
        file, earlier = _running_file.get(), _registered.get((cls._kind, name))
        if _core.in_call() and not file:
            raise InputError(f"cannot register '{name}' while winnow is running")
        if file and earlier is not None and earlier.file:
            raise InputError(f"the {cls._kind} '{name}' is registered already, by {earlier.file}")
        _add(_describe(cls, name, source, file))
        _names[cls] = name
        return cls

    return add


def unregister(what: str | type[Plugin]) -> None:
    """Removes a class that was registered in Python, or all those that have this name."""
    if not any(what in (one.name, one.cls) for one in _registered.values()):
        raise InputError(f"{what!r} was not registered in Python")
    if _core.in_call():
        raise InputError(f"cannot unregister {what!r} while winnow is running")
    _remove(lambda one: what in (one.name, one.cls))


def load_plugin(path: PathLike) -> None:
    """Loads a C++ plugin, or runs a Python file that registers classes. Its code has your rights.

    Loading a Python file again replaces what it had registered.
    """
    _core.load_plugin(Caller(), path)


def methods() -> list[dict[str, Any]]:
    """Returns each method's name, summary, statistics and options."""
    listed: list[dict[str, Any]] = _core.methods(Caller())
    return listed


def spec_of(what: str | type[Plugin], options: Mapping[str, object] | None = None) -> str:
    """Returns NAME[:key=value,...] for a name, which may have options already, or for a class."""
    if not isinstance(what, str):
        names = [one.name for one in _registered.values() if one.cls is what]
        if not names and isinstance(what, type) and getattr(what, "_kind", "") == "statistic":
            names = [_names[what]] if what in _names else []  # its cell was run again
        if not names:
            raise InputError(f'{what!r} is not registered; put @winnow.register("NAME") above it')
        what = names[-1]
    for key, value in (options or {}).items():
        what += f"{',' if ':' in what else ':'}{key}={option_text(value)}"
    return what


def _refresh(chosen: Callable[[Registration], bool]) -> None:
    for one in [one for one in _registered.values() if chosen(one)]:
        if (now := _describe(one.cls, one.name, one.source, one.file)) != one:
            _add(now)


def refresh() -> None:
    """Takes the fingerprints again, since a helper or a constant may have changed."""
    if not _core.in_call():
        _refresh(lambda one: True)


def run_plugin_file(path: Path) -> None:
    """Runs a plugin's file. The library calls this, however it was told to load the file."""
    file = str(path.resolve())
    _remove(lambda one: one.file == file)
    token = _running_file.set(file)
    try:
        with importing_beside(Path(file)):
            run_file(Path(file))
            _refresh(lambda one: bool(one.file))  # with all helpers defined and imported
    except BaseException as error:
        _remove(lambda one: one.file == file)
        if isinstance(error, InputError):
            raise InputError(f"{path}: {error}") from None
        raise
    finally:
        _running_file.reset(token)
    if not any(one.file == file for one in _registered.values()):
        raise InputError(f'{path}: registers nothing; put @winnow.register("NAME") above a class')


@contextlib.contextmanager
def only_for_now() -> Iterator[None]:
    """Afterwards, removes what the files that were first loaded within it have registered."""
    before = dict(_registered)
    files = {"", *(one.file for one in before.values())}
    try:
        yield
    finally:
        _remove(lambda one: one.file not in files)
        for key, one in before.items():
            if key not in _registered and not one.file:
                _add(one)
