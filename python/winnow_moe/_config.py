"""Turns an experiment's config from a dict into text, which the library reads as it does a file."""

import dataclasses
import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from winnow_moe._rows import Rows, is_instance
from winnow_moe._values import as_json
from winnow_moe.data import Data, is_path, rows_of
from winnow_moe.errors import InputError
from winnow_moe.models import Model, Variant
from winnow_moe.registry import spec_of
from winnow_moe.tables import Table

# The keys whose value is data. Under these, a list of dicts that have no "path" is rows.
_DATA_KEYS = {"data", "prompts", "text", "choices", "tasks", "scores", "generations", "examples"}


def _stored(rows: Rows, name: str, scratch: Path) -> str:
    """Writes the rows to a file that is named by its contents, so that a run can be repeated."""
    scratch.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with tempfile.TemporaryDirectory(dir=scratch, suffix=".partial") as folder:
        unfinished = Path(folder, "rows")
        with unfinished.open("wb") as file:
            for index in range(len(rows)):
                try:
                    line = (as_json(rows.at(index)) + "\n").encode()
                except (TypeError, ValueError) as error:
                    raise InputError(f"{name}:row {index + 1}: {error}") from None
                digest.update(line)
                file.write(line)
        path = scratch / f"rows-{digest.hexdigest()[:16]}" / f"{name}.jsonl"
        path.parent.mkdir(exist_ok=True)
        unfinished.replace(path)
    return str(path)


def _is_rows(value: object, key: str) -> bool:
    if isinstance(value, list | tuple) and key in _DATA_KEYS and value:
        return all(
            isinstance(row, list)
            or (isinstance(row, Mapping) and "path" not in map(str.lower, row))
            for row in value
        )
    return (
        isinstance(value, Table)
        or is_instance(value, "datasets", "Dataset", "DatasetDict")
        or is_instance(value, "pandas", "DataFrame")
        or (key == "path" and not is_path(value))
    )


def _plain(value: Any, key: str, scratch: Path) -> object:  # noqa: ANN401
    """`key` is the nearest one above `value`."""
    if isinstance(value, Data):
        given = {one.name: getattr(value, one.name) for one in dataclasses.fields(value)}
        source = given.pop("source")
        path = source if is_path(source) else _stored(rows_of(value), key, scratch)
        return _plain(
            {"path": path} | {k: v for k, v in given.items() if v is not None}, key, scratch
        )
    if _is_rows(value, key):
        return _stored(Rows(value), "rows" if key == "path" else key, scratch)
    if isinstance(value, Variant):
        raise InputError("a config cannot hold a variant; give save_plan()'s file as a 'plan'")
    if isinstance(value, Model):
        return str(value.folder) if os.path.isdir(value.name) or not value.name else value.name
    if isinstance(value, type):
        return spec_of(value)
    if isinstance(value, Mapping) and key not in ("template_args", "fields"):
        return {k: _plain(item, str(k).lower(), scratch) for k, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, key, scratch) for item in value]
    return value


def config_text(value: object, key: str, scratch: Path) -> str:
    """Returns JSON, which is YAML too. `key` is the one that `value` stands under, if any."""
    try:
        text = as_json(_plain(value, key, scratch))
    except TypeError as error:
        raise InputError(f"the config: {error}") from None
    return json.dumps(json.loads(text), ensure_ascii=False)  # YAML has no surrogate pairs
