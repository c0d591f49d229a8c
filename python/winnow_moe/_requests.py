"""The arguments of the library's calls. Each mirrors the C++ struct of its name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from winnow_moe import _core
from winnow_moe._rows import Rows
from winnow_moe._values import PathLike


@dataclass(frozen=True)
class Settings:
    seed: int | None
    date: str
    template_args: Mapping[str, Any]
    stop_at_end_of_turn: bool


@dataclass(frozen=True)
class DataSpec:
    path: bytes = b""
    rows: Rows | None = None
    subset: str = ""
    split: str = ""
    format: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    first: int = 0
    template_args: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class SourceSpec:
    data: DataSpec
    name: str
    prompts: DataSpec
    samples: int
    max_length: int
    pack: bool
    weight: float | None


@dataclass(frozen=True)
class CompressRequest:
    method: str = ""
    ratio: str = ""
    size: str = ""
    keep: int | None = None
    statistics_files: Sequence[PathLike] = ()
    statistics: _core.Statistics | None = None
    weights: Sequence[str] = ()
    repair: Sequence[str] = ()


@dataclass(frozen=True)
class GenerateRequest:
    prompts: DataSpec
    samples: int
    max_new_tokens: int
    temperature: float
    top_p: float
    top_k: int
    batch: int
    ignore_stop: bool


@dataclass(frozen=True)
class ScoreRequest:
    data: DataSpec
    samples: int
    max_length: int
    no_prompt: bool = False
    per_token: bool = False


@dataclass(frozen=True)
class RunRequest:
    config: PathLike
    text: str | None
    out: PathLike
    overrides: Sequence[str]


@dataclass(frozen=True)
class ReportRequest:
    run: PathLike
    methods: Sequence[str] = ()
    renames: Sequence[str] = ()
    scores: Sequence[DataSpec] = ()
    max_kl: Sequence[str] = ()
    min_accuracy_kept: Sequence[str] = ()
    out: PathLike = ""
