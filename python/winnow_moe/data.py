"""Data: a path, a list of rows or a `datasets.Dataset`, and how to read it."""

import dataclasses
import itertools
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Union

from winnow_moe._requests import DataSpec, SourceSpec
from winnow_moe._rows import Rows, is_instance
from winnow_moe._values import PathLike, count, listed
from winnow_moe.errors import InputError

DataLike = Union[PathLike, Iterable[Any], "Data"]
_SUSPECTS = 100  # a list of paths in place of rows is looked for among so many items


@dataclass(frozen=True)
class Data:
    """A source of data with options of its own. Where it needs none, give the source itself.

    The options are the keys of a source in an experiment's config.
    """

    source: PathLike | Iterable[Any]
    """A file, a folder, a glob, a hub data set's name, "self" or "self:broad". Or rows: a Dataset,
    a DataFrame, or a list of dicts, of texts, of lists of token ids, or of lists of messages."""
    _: KW_ONLY
    name: str | None = None
    subset: str | None = None
    split: str | None = None
    format: str | None = None
    fields: Mapping[str, str] | None = None
    """The column that holds each field, as in {"text": "body"}."""
    first: int | None = None
    """Read only so many rows."""
    template_args: Mapping[str, Any] | None = None
    samples: int | None = None
    """Use this many, drawn by the seed."""
    max_length: int | None = None
    pack: bool | None = None
    """For calibration: join the rows into sequences of `max_length` tokens."""
    weight: float | None = None
    """For calibration: its share in the blend of several sources."""
    prompts: DataLike | None = None
    """For "self": the prompts that the model answers."""


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def as_data(data: DataLike, **defaults: int | bool | None) -> Data:
    """`defaults` are for the options that `data` does not set."""
    given = data if isinstance(data, Data) else Data(data)
    unset: dict[str, Any] = {k: v for k, v in defaults.items() if getattr(given, k) is None}
    return dataclasses.replace(given, **unset)


def rows_of(data: Data) -> Rows:
    source = data.source
    for item in source[:_SUSPECTS] if isinstance(source, list | tuple) else ():
        if is_path(item) and (item in ("self", "self:broad") or os.path.isfile(item)):
            raise InputError(
                f"a list holds rows, but {item!r} names data. For calibration, give several "
                "sources as [Data(...), Data(...)]. If it is text, write {'text': ...}"
            )
    if data.subset or data.split or data.format:
        raise InputError("rows in memory have no `subset`, `split` or `format`")
    if data.first and not hasattr(source, "__len__"):
        source = itertools.islice(source, count("first", data.first))  # type: ignore[arg-type]
    return Rows(source)


def data_spec_of(data: Data, rows_name: str = "rows") -> DataSpec:
    source = data.source
    return DataSpec(
        path=os.fsencode(
            source if isinstance(source, str | os.PathLike) else data.name or rows_name
        ),
        rows=None if is_path(source) else rows_of(data),
        subset=data.subset or "",
        split=data.split or "",
        format=data.format or "",
        fields=dict(data.fields or {}),
        first=count("first", data.first),
        template_args=dict(data.template_args or {}),
    )


def source_of(data: Data, rows_name: str = "rows") -> SourceSpec:
    if data.weight is not None and not 0 < data.weight < math.inf:
        raise InputError(f"a `weight` must be above 0, not {data.weight}")
    if data.prompts is not None and not (isinstance(data.source, str) and data.source == "self"):
        raise InputError('only the source "self" takes `prompts`')
    return SourceSpec(
        data=data_spec_of(data, rows_name),
        name=data.name or "",
        prompts=DataSpec()
        if data.prompts is None
        else data_spec_of(as_data(data.prompts), "prompts"),
        samples=count("samples", data.samples),
        max_length=count("max_length", data.max_length),
        pack=bool(data.pack),
        weight=data.weight,
    )


def _is_whole_source(item: object) -> bool:
    """Whether an item of a list is a source of its own, and not a row."""
    return isinstance(item, Data | os.PathLike) or is_instance(item, "datasets", "Dataset")


def has_several_sources(data: object) -> bool:
    """Whether `data` is a list of sources, and not a list of rows."""
    return isinstance(data, list | tuple) and any(map(_is_whole_source, data))


def sources_of(data: DataLike | None, **defaults: int | bool | None) -> list[SourceSpec]:
    """Returns the sources for a calibration, of which a list may give several."""
    if data is None:
        return []
    if not has_several_sources(data):
        return [source_of(as_data(data, **defaults))]
    return [
        source_of(as_data(one, **defaults), f"rows-{i + 1}") for i, one in enumerate(listed(data))
    ]
