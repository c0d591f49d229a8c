"""A hash of a class's code and of all that it uses, which tells when its results are outdated.

A notebook has no file to hash, and a helper may be in another cell or module. So this follows the
names in the code itself, as far as the user's own code goes. Comments and layout do not count.
"""

import functools
import hashlib
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType

import torch

_PLAIN = type(None) | bool | int | float | complex | str | bytes | type(Ellipsis)
# A class's attributes that say nothing about what it does.
_INCIDENTAL = {"__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}


@functools.cache
def _library_folders() -> tuple[str, ...]:
    return (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def _is_users(module_name: str | None) -> bool:
    name = module_name or ""
    if name.partition(".")[0] in {"winnow_moe", *sys.stdlib_module_names} - {"__main__"}:
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or file is None or not file.startswith(_library_folders())


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(one) for one in code.co_consts if isinstance(one, CodeType)]
    return set(code.co_names).union(*inner)


class _Hasher:
    def __init__(self, own_module: str) -> None:
        self._own_module = own_module  # followed even if it is installed
        self._digest = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # it keeps each alive, and so its id unique

    def hexdigest(self) -> str:
        return self._digest.hexdigest()

    def _note(self, *words: object) -> None:
        self._digest.update(ascii(words).encode())

    def _add_all(self, values: Iterable[object]) -> None:
        for value in values:
            self.add(value)
        self._note("end")

    def _follows(self, module_name: str | None) -> bool:
        return module_name == self._own_module or _is_users(module_name)

    def add(self, value: object) -> None:
        if isinstance(value, _PLAIN):
            self._note(value)
        elif isinstance(value, tuple):  # whether two equal tuples are one object is Python's choice
            self._add_all(value)
        elif isinstance(value, set | frozenset):
            self._note(sorted(_hash(item, self._own_module) for item in value))
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._note(type(value).__name__)
            self._add_object(value)

    def _add_object(self, value: object) -> None:
        if isinstance(value, list | Mapping):
            self._add_all(value.items() if isinstance(value, Mapping) else value)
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
            self.add(value.fget)
        elif isinstance(value, MethodType):
            self.add((value.__func__, value.__self__))
        elif isinstance(value, functools.partial):
            self.add((value.func, value.args, value.keywords))
        elif isinstance(value, functools.cached_property):
            self.add(value.func)
        elif isinstance(value, torch.Tensor):
            self._note(value.dtype, value.shape)
            flat = value.detach().to_dense().cpu().reshape(-1).contiguous()
            self._digest.update(flat.view(torch.uint8).numpy())
        else:
            self._add_instance(value)

    def _add_function(self, function: FunctionType) -> None:
        self.add((function.__code__, function.__defaults__, function.__kwdefaults__))
        names = sorted(_names_in(function.__code__))
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        for cell in function.__closure__ or ():
            try:
                used.append(cell.cell_contents)
            except ValueError:  # its variable is not assigned yet
                continue
        # `helpers.mean(x)` names `helpers` and `mean`, and a package may have modules below it.
        modules = [one for one in used if isinstance(one, ModuleType)]
        for module in modules:
            if self._follows(module.__name__):
                found = [vars(module)[name] for name in names if name in vars(module)]
                used += found
                modules += [m for m in found if isinstance(m, ModuleType) and m not in modules]
        self._add_all(used)

    def _add_instance(self, value: object) -> None:
        """Adds what pickling would store of it. An object that cannot be pickled adds its type."""
        self.add(type(value))
        if (wrapped := getattr(value, "__wrapped__", None)) is not None:  # as by functools.cache
            return self.add(wrapped)
        try:
            reduced = value.__reduce_ex__(4)
        except (TypeError, RuntimeError, pickle.PicklingError):
            return None
        parts = (
            [reduced] if isinstance(reduced, str) else [*reduced[:3], *map(_items, reduced[3:5])]
        )
        return self._add_all(parts)


def _items(iterator: Iterable[object] | None) -> list[object]:
    return list(iterator or ())


def _hash(value: object, own_module: str) -> str:
    hasher = _Hasher(own_module)
    hasher.add(value)
    return hasher.hexdigest()


def fingerprint(cls: type) -> str:
    """Returns a SHA-256 that is the same in every process in which the class is."""
    return _hash(cls, cls.__module__)
