"""A hash of a class's code and of all that it uses, which tells when its results are outdated.

A notebook has no file to hash, and a helper may be in another cell or module. So this follows the
names in the code itself, as far as the user's own code goes. Comments and layout do not count.
"""

import contextlib
import dis
import functools
import hashlib
import importlib
import importlib.util
import io
import site
import sys
import sysconfig
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from types import CodeType, FunctionType, MethodType, ModuleType

import torch

from winnow_moe.errors import WinnowWarning

_PLAIN = type(None) | bool | int | float | complex | str | bytes | type(Ellipsis)
# Objects that cannot be hashed, and that no result depends on.
_HARMLESS = io.IOBase | type(threading.Lock()) | type(threading.RLock())
# A class's attributes that say nothing about what it does.
_INCIDENTAL = {"__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_NOT_USERS = {"winnow_moe", *sys.stdlib_module_names} - {"__main__"}


@functools.cache
def _library_folders() -> tuple[str, ...]:
    return (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def _is_users(module_name: str, file: str | None) -> bool:
    if module_name.partition(".")[0] in _NOT_USERS:
        return False
    return module_name == "__main__" or file is None or not file.startswith(_library_folders())


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _imported_by(function: FunctionType) -> Iterator[ModuleType]:
    """The user's modules that the function's body imports. They are imported now."""
    steps = [step for step in _instructions(function.__code__) if step.opname != "EXTENDED_ARG"]
    for index, step in enumerate(steps):
        if step.opname != "IMPORT_NAME":
            continue
        level = steps[index - 2].argval  # the number of dots in front
        with contextlib.suppress(ImportError, ValueError):  # the function will meet that itself
            package = function.__globals__.get("__package__")
            name = importlib.util.resolve_name("." * level + step.argval, package)
            root = importlib.util.find_spec(name.partition(".")[0])
            if root is not None and _is_users(name, root.origin):
                yield importlib.import_module(name)


class _Hasher:
    def __init__(self, own_module: str, unhashed: set[str]) -> None:
        """`own_module` is followed even if it is installed. `unhashed` collects names of types."""
        self._own_module = own_module
        self._unhashed = unhashed
        self._digest = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # it keeps each alive, and so its id unique

    def hash_of(self, value: object) -> str:
        self._add(value)
        return self._digest.hexdigest()

    def _note(self, *words: object) -> None:
        self._digest.update(ascii(words).encode())

    def _add_all(self, values: Iterable[object]) -> None:
        for value in values:
            self._add(value)
        self._note("end")

    def _follows(self, module_name: str | None) -> bool:
        file = getattr(sys.modules.get(module_name or ""), "__file__", None)
        return module_name == self._own_module or _is_users(module_name or "", file)

    def _add(self, value: object) -> None:
        if isinstance(value, _PLAIN):
            self._note(value)
        elif isinstance(value, tuple):  # whether two equal tuples are one object is Python's choice
            self._add_all(value)
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._note(type(value).__name__)
            try:
                self._add_object(value)
            except Exception:  # an object's own code runs here, and may raise anything
                if not isinstance(value, _HARMLESS):
                    self._unhashed.add(type(value).__name__)

    def _add_object(self, value: object) -> None:
        if isinstance(value, list | Mapping | ValuesView):
            self._add_all(value.items() if isinstance(value, Mapping) else value)
        elif isinstance(value, Set):
            self._note(sorted(_Hasher(self._own_module, self._unhashed).hash_of(x) for x in value))
        elif isinstance(value, CodeType):
            self._note(value.co_code, value.co_names, value.co_varnames, value.co_argcount)
            self._note(getattr(value, "co_exceptiontable", b""))
            self._add_all(value.co_consts)
        elif isinstance(value, ModuleType):
            self._note(value.__name__, str(vars(value).get("__version__")))
        elif isinstance(value, type | FunctionType) and not self._follows(value.__module__):
            self._note(value.__module__, value.__qualname__)
        elif isinstance(value, type):
            self._add_all(value.__bases__)
            self._add_all(item for item in vars(value).items() if item[0] not in _INCIDENTAL)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, property):
            self._add(value.fget)
        elif isinstance(value, MethodType):
            self._add((value.__func__, value.__self__))
        elif isinstance(value, staticmethod | classmethod):
            self._add(value.__func__)
        elif isinstance(value, functools.cached_property):
            self._add(value.func)
        elif isinstance(value, torch.Tensor):
            self._note(value.dtype, value.shape)
            packed = torch.empty(value.shape, dtype=value.dtype, device="cpu")
            self._digest.update(
                packed.copy_(value.detach().to_dense()).view(-1).view(torch.uint8).numpy()
            )
        elif hasattr(type(value), "_identity"):  # winnow's models and statistics
            self._add(value._identity())  # type: ignore[attr-defined]
        else:
            self._add_instance(value)

    def _add_function(self, function: FunctionType) -> None:
        self._add(
            (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
        )
        named = [step for step in _instructions(function.__code__) if step.opcode in dis.hasname]
        loaded = [step.argval for step in named if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        used = [function.__globals__[name] for name in loaded if name in function.__globals__]
        used += _imported_by(function)
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # if its variable is not assigned yet
                used.append(cell.cell_contents)
        # `helpers.mean(x)` names `helpers` and `mean`, and a package may have modules below it.
        modules = [one for one in used if isinstance(one, ModuleType)]
        for module in modules:
            if self._follows(module.__name__):
                found = [vars(module)[step.argval] for step in named if step.argval in vars(module)]
                used += found
                modules += [m for m in found if isinstance(m, ModuleType) and m not in modules]
        self._add_all(used)

    def _add_instance(self, value: object) -> None:
        """Adds what pickling would store of it."""
        self._add(type(value))
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str):  # the name of a function, which may wrap one of the user's
            self._add((reduced, getattr(value, "__wrapped__", None)))
        else:
            self._add_all([*reduced[:3], *(list(items or ()) for items in reduced[3:5])])


def fingerprint(cls: type) -> str:
    """Returns a SHA-256 that is the same in every process. Warns of values that it cannot hash."""
    unhashed: set[str] = set()
    digest = _Hasher(cls.__module__, unhashed).hash_of(cls)
    if unhashed:
        warnings.warn(
            f"the class {cls.__name__} uses a {' and a '.join(sorted(unhashed))} that cannot be "
            "hashed, so a run will not notice if that changes",
            WinnowWarning,
            stacklevel=2,
        )
    return digest
