"""Models and their variants."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, overload

from typing_extensions import Unpack

from winnow_moe import _core
from winnow_moe._options import Caller, Options, caller_of, scratch_of, settings_of
from winnow_moe._values import PathLike
from winnow_moe.errors import InputError
from winnow_moe.plans import MoeShape
from winnow_moe.statistics import Statistics
from winnow_moe.tokenizer import Tokenizer, model_name

Layout = Literal["stock", "compact"]


def _is_compact(layout: Layout) -> bool:
    if layout not in ("stock", "compact"):
        raise InputError(f"`layout` is 'stock' or 'compact', not {layout!r}")
    return layout == "compact"


class AnyModel:
    """What a `Model` and a `Variant` share. `generate` and `score` take either."""

    def __init__(
        self, name: str, opened: _core.OpenModel, caller: Caller, options: Options
    ) -> None:
        self.name = name
        """The checkpoint's, as it was given to `load`."""
        self._opened = opened
        self._caller = caller
        self._options = options

    @property
    def folder(self) -> Path:
        """Where the checkpoint's files are."""
        return self._opened.folder

    @property
    def context(self) -> int:
        """The most tokens in a sequence."""
        return self._opened.context

    @property
    def moe_layers(self) -> list[int]:
        """The decoder layers that have experts."""
        return self._opened.moe_layers

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """Its tokenizer and chat template."""
        options = self._options
        return Tokenizer(
            self.folder, date=options.get("date"), template_args=options.get("template_args")
        )

    def weights(self) -> _core.Weights:
        """Maps its weights anew. A write to them changes neither the files nor this model."""
        return _core.map_weights(self._caller, self._opened)

    def _identity(self) -> object:
        return _core.fingerprint(Caller(), self._opened), self._caller.dtype


class Model(AnyModel):
    """A checkpoint, from `load`. Its weights stay in its files, and are read when they are used."""

    @property
    def shape(self) -> MoeShape:
        """The sizes of its MoE layers."""
        return self._opened.shape

    def with_plan(self, plan: PathLike) -> "Variant":
        """Returns the variant of a winnow-plan.json, or of the folder that has one."""
        return Variant(self, _core.with_plan(self._caller, self._opened, plan))

    def load_statistics(self, path: PathLike, *more: PathLike) -> Statistics:
        """Reads and pools files of statistics that were measured on this model."""
        return Statistics(_core.load_statistics(self._caller, self._opened, [path, *more]))

    def __repr__(self) -> str:
        layers = len(self.moe_layers)
        experts = f"{layers} layers of {self.shape.experts} experts" if layers else "dense"
        return f"<Model {self.name}: {experts}>"


class Variant(AnyModel):
    """A checkpoint seen through a plan. It runs as its export would, without being written."""

    def __init__(self, original: Model, opened: _core.OpenModel) -> None:
        super().__init__(original.name, opened, original._caller, original._options)
        self.original = original
        """The model that it was made from."""

    @property
    def provenance(self) -> Mapping[str, Any]:
        """What made it: the `method`, the `seed`, the `calibration` data, and so on."""
        record: dict[str, Any] = self._opened.provenance
        return record

    @property
    def groups(self) -> dict[int, list[list[int]]]:
        """By layer, the original's experts that each of its own is made from."""
        return self._opened.groups()

    def summary(self, layout: Layout = "stock") -> dict[str, Any]:
        """Returns its shape and size beside the original's, as `winnow compress` prints them."""
        summary: dict[str, Any] = self._opened.summary(_is_compact(layout))
        return summary

    def save(self, folder: PathLike, *, layout: Layout = "stock") -> None:
        """Writes a checkpoint into a new or empty folder, whole or not at all.

        transformers loads the stock layout. The compact one repeats no merged expert.
        """
        _core.save(self._caller, self._opened, folder, _is_compact(layout))

    def save_plan(self, folder: PathLike) -> None:
        """Writes only the plan into a new or empty folder, for `load(name, plan=folder)`."""
        _core.save_plan(self._caller, self._opened, folder)

    def __repr__(self) -> str:
        summary = self.summary("compact")
        share = summary["bytes"] / summary["original_bytes"]
        return f"<Variant of {self.name} by {summary['method']}: {share:.0%} of its bytes>"


@overload
def load(name: PathLike, *, plan: None = None, **options: Unpack[Options]) -> Model: ...
@overload
def load(name: PathLike, *, plan: PathLike, **options: Unpack[Options]) -> Variant: ...
def load(
    name: PathLike, *, plan: PathLike | None = None, **options: Unpack[Options]
) -> Model | Variant:
    """Opens a folder, or a Hugging Face name ORG/NAME[@REVISION], which it downloads.

    With a `plan`, it returns that variant. The `Options` apply to every call on the model and on
    its variants: device, dtype, memory, threads, kernels, date, template_args, stop_at_end_of_turn,
    quiet and scratch.
    """
    caller = caller_of(options)
    opened = _core.load(caller, model_name(name), settings_of(options), scratch_of(options))
    model = Model(os.fspath(name), opened, caller, options)
    return model if plan is None else model.with_plan(plan)


def inspect(name: PathLike, **options: Unpack[Options]) -> dict[str, Any]:
    """Returns a model's shape and size, and what running it takes. It downloads no weights."""
    facts: dict[str, Any] = _core.inspect(
        caller_of(options), model_name(name), settings_of(options)
    )
    return facts


def require_model(name: str, value: object) -> AnyModel:
    if not isinstance(value, AnyModel):
        raise InputError(
            f"`{name}` must come from winnow.load() or compress(), and is {value!r:.80}"
        )
    return value
