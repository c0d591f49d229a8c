"""Checks of arguments, and their forms for the library."""

import json
import operator
import os
from collections.abc import Mapping
from typing import Any

from winnow_moe.errors import InputError

PathLike = str | os.PathLike[str]


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # a tensor, an array, or one of NumPy's numbers
        return value.tolist()
    raise TypeError(f"a value of the type {type(value).__name__} is no text, number, list or dict")


def as_json(value: object) -> str:
    """Returns JSON text in ASCII. Paths become text, and tensors and arrays become lists."""
    return json.dumps(value, default=_plain)


def count(name: str, value: int | None) -> int:
    """Returns `value`, which must be 1 or more, or for None the library's "not given", 0."""
    if value is None:
        return 0
    if not hasattr(value, "__index__") or not 1 <= operator.index(value) < 2**31:
        raise InputError(f"`{name}` must be a whole number, 1 or more, not {value!r}")
    return operator.index(value)


def checked_seed(seed: int) -> int:
    if not hasattr(seed, "__index__") or not 0 <= operator.index(seed) < 2**64:
        raise InputError(f"`seed` must be a whole number, 0 or more, not {seed!r}")
    return operator.index(seed)


def listed(value: object) -> list[Any]:
    """Returns the items of a list or a tuple, and any other value as a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def option_text(value: object) -> str:
    """Spells a value as in NAME:key=value."""
    return str(value).lower() if isinstance(value, bool) else str(value)
