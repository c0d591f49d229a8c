"""The statistics that a calibration gives, and the base class of a new one."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from winnow_moe import _core
from winnow_moe._options import Caller
from winnow_moe._values import PathLike
from winnow_moe.batches import MoeBatch
from winnow_moe.errors import InputError
from winnow_moe.plans import MoeShape
from winnow_moe.plugin import Plugin
from winnow_moe.registry import spec_of


class Field(NamedTuple):
    """One of the tensors that a statistic keeps for each layer. It starts at 0."""

    name: str
    shape: Sequence[int]
    reduction: Literal["sum", "max"] = "sum"


class Statistic(Plugin):
    """Something to measure during calibration, for a strategy to read."""

    _kind = "statistic"

    def fields(self, shape: MoeShape) -> Sequence[Field]:
        """Returns what it keeps. By default that is "sum", with a number for each expert."""
        return [Field("sum", [shape.experts])]

    @abstractmethod
    def observe(self, batch: MoeBatch) -> Tensor | Mapping[str, Tensor]:
        """Returns what this batch adds to the field "sum", or to each of several fields."""

    def _declared(self, shape: MoeShape) -> list[tuple[str, list[int], bool]]:
        fields = [Field(*one) for one in self.fields(shape)]
        for name, sizes, reduction in fields:
            if reduction not in ("sum", "max") or "/" in name or any(size < 0 for size in sizes):
                raise InputError(f"the field {name!r} needs a name, a shape, and 'sum' or 'max'")
        return [(name, list(sizes), reduction == "max") for name, sizes, reduction in fields]

    def _observed(self, batch: MoeBatch) -> dict[str, Tensor]:
        values = self.observe(batch)
        if values is None:
            raise InputError("observe() must return a tensor, or a dict of tensors")
        named = values if isinstance(values, Mapping) else {"sum": values}
        return {name: torch.as_tensor(value).detach() for name, value in named.items()}


class Statistics:
    """The result of `calibrate`. It serves any method that it was collected for, at any ratio."""

    def __init__(self, held: _core.Statistics) -> None:
        self._held = held

    @property
    def layers(self) -> list[int]:
        """The decoder layers that have experts, in the order of each tensor's first axis."""
        return self._held.layers

    @property
    def sources(self) -> list[_core.SourceStatistics]:
        """The statistics of each source of data, which are kept apart."""
        return self._held.sources

    def keys(self) -> list[str]:
        """Returns each field, as STATISTIC/FIELD."""
        return list(self.sources[0].fields)

    def __getitem__(self, key: str | type[Statistic]) -> Tensor:
        """Returns float64 [layers, ...] for STATISTIC/FIELD, or for STATISTIC and the field "sum".

        With one source it is no copy, so what you write to it counts in `compress`. With several
        it is their blend.
        """
        statistic, _, field = spec_of(key).partition("/")
        return _core.statistic(self._held, statistic, field or "sum")

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, key: str | type[Statistic]) -> bool:
        spec = spec_of(key)
        return (spec if "/" in spec else f"{spec}/sum") in self.sources[0].fields

    def __setitem__(self, key: str | type[Statistic], value: Tensor) -> None:
        """Overwrites a field. Only statistics of one source have fields of their own."""
        if len(self.sources) > 1:
            raise InputError("these statistics blend several sources; write to `sources[i].fields`")
        self[key].copy_(value)

    def _identity(self) -> object:
        return [(one.name, one.tokens, one.fields) for one in self.sources]

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes the file that `winnow calibrate` would. Only `force` replaces an existing one."""
        _core.save_statistics(Caller(), self._held, path, force)

    def __repr__(self) -> str:
        data = ", ".join(f"{one.name} ({one.tokens} tokens)" for one in self.sources)
        return f"<Statistics of {data}: {', '.join(self.keys())}>"
