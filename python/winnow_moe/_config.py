"""Turns an experiment's config from a dict into text, which the library reads as it does a file."""

import dataclasses
import hashlib
import json
import tempfile
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import Any

from winnow_moe._rows import Rows, is_instance
from winnow_moe._values import as_json
from winnow_moe.data import Data, is_path, rows_of
from winnow_moe.errors import InputError
from winnow_moe.models import Model, Variant
from winnow_moe.registry import spec_of

# The keys whose value is data. Under these, a list of dicts that have no "path" is rows.
_DATA_KEYS = {"data", "prompts", "text", "choices", "tasks", "scores", "generations", "examples"}


def _storable(row: Mapping[str, Any]) -> dict[str, object]:
    """A column that JSON cannot hold, such as a date or an image, is none that winnow reads."""

    def or_null(value: object) -> object:
        try:
            as_json(value)
        except TypeError:
            return None
        return value

    return {column: or_null(value) for column, value in row.items()}


def _stored(rows: Rows, name: str, scratch: Path) -> str:
    """Writes the rows to a file that is named by its contents, so that a run can be repeated."""
    scratch.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with tempfile.TemporaryDirectory(dir=scratch, suffix=".partial") as folder:
        unfinished = Path(folder, "rows")
        with unfinished.open("wb") as file:
            for index in range(len(rows)):
                try:
                    line = (as_json(_storable(rows.at(index))) + "\n").encode()
                except (TypeError, ValueError) as error:
                    raise InputError(f"{name}:row {index + 1}: {error}") from None
                digest.update(line)
                file.write(line)
        path = scratch / f"rows-{digest.hexdigest()[:16]}" / f"{name}.jsonl"
        path.parent.mkdir(exist_ok=True)
        unfinished.replace(path)
    return str(path)


def _is_row(item: object) -> bool:
    return isinstance(item, list) or (
        isinstance(item, Mapping) and "path" not in map(str.lower, item)
    )


def _is_rows(value: object, key: str) -> bool:
    if is_path(value) or key not in {"path", *_DATA_KEYS}:
        return False
    if isinstance(value, list | tuple):
        return key == "path" or (bool(value) and all(map(_is_row, value)))
    if isinstance(value, Mapping):  # a source's keys, unless it is a data set's splits
        return is_instance(value, "datasets", "DatasetDict")
    return isinstance(value, Iterable | Sized)


def _for_yaml(value: Any, key: str, scratch: Path) -> object:  # noqa: ANN401
    """`key` is the nearest one above `value`."""
    if isinstance(value, Data):
        given = {one.name: getattr(value, one.name) for one in dataclasses.fields(value)}
        source = given.pop("source")
        path = source if is_path(source) else _stored(rows_of(value), key, scratch)
        return _for_yaml(
            {"path": path} | {k: v for k, v in given.items() if v is not None}, key, scratch
        )
    if _is_rows(value, key):
        return _stored(Rows(value), "rows" if key == "path" else key, scratch)
    if isinstance(value, Variant):
        raise InputError("a config cannot hold a variant; give save_plan()'s file as a 'plan'")
    if isinstance(value, Model):
        return value._opened.name
    if isinstance(value, type):
        return spec_of(value)
    if isinstance(value, Mapping) and key not in ("template_args", "fields"):
        return {k: _for_yaml(item, str(k).lower(), scratch) for k, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_for_yaml(item, key, scratch) for item in value]
    return value


def config_text(value: object, key: str, scratch: Path) -> str:
    """Returns JSON, which is YAML too. `key` is the one that `value` stands under, if any."""
    try:
        text = as_json(_for_yaml(value, key, scratch))
    except TypeError as error:
        raise InputError(f"the config: {error}") from None
    return json.dumps(json.loads(text), ensure_ascii=False)  # YAML has no surrogate pairs
