"""Rows that are in Python's memory, in the form in which the library reads them."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from winnow_moe.errors import InputError


def is_instance(value: object, module: str, *names: str) -> bool:
    """Tests for classes of a package without importing it: its objects need it to be imported."""
    package = sys.modules.get(module)
    return package is not None and isinstance(value, tuple(getattr(package, n) for n in names))


def _indexable(rows: Any) -> Any:  # noqa: ANN401
    if is_instance(rows, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise InputError(f"the data set has the splits {list(rows)}; give one, as in data['train']")
    if is_instance(rows, "datasets", "Dataset"):
        return rows
    if is_instance(rows, "pandas", "DataFrame"):
        return rows.astype(object).where(rows.notna(), None).to_dict("records")
    if is_instance(rows, "pyarrow", "Table"):
        return rows.to_pylist()
    if isinstance(rows, Mapping):
        raise InputError("the data is a dict; give a list of rows, as in [{'text': ...}]")
    if not isinstance(rows, Iterable) or isinstance(rows, bytes):
        kind = type(rows).__name__
        raise InputError(
            f"the data must be a path, a list of rows or a Dataset, not of type {kind}"
        )
    return rows if isinstance(rows, list | tuple) else list(rows)


class Rows:
    """A data set is not copied: the library asks only for the rows that it uses."""

    def __init__(self, rows: object) -> None:
        self._rows = _indexable(rows)

    def __len__(self) -> int:
        return len(self._rows)

    def at(self, index: int) -> Mapping[str, Any]:
        """Returns a row as a dict, whichever short form it has."""
        row = self._rows[index]
        if hasattr(row, "tolist"):
            row = row.tolist()
        if isinstance(row, Mapping):
            if row.keys() == {"role", "content"}:
                raise InputError(
                    "this is one message, and a row is a whole chat: give [[...], ...]"
                )
            return row
        if isinstance(row, str):
            return {"text": row}
        if isinstance(row, list | tuple):
            return {"messages" if row and isinstance(row[0], Mapping) else "input_ids": row}
        raise InputError(
            "a row must be a dict, a text, a list of token ids or a list of messages, "
            f"not of type {type(row).__name__}"
        )
