"""The options that say where and how to compute, which `load` and `run` take as keywords."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import torch

from winnow_moe._progress import Reporter
from winnow_moe._requests import Settings
from winnow_moe._values import PathLike, checked_seed, count


class Options(TypedDict, total=False):
    """The keywords that `load` and `run` share. All but `scratch` are flags of the command line."""

    device: str | torch.device
    """auto, cpu, cuda or cuda:N."""
    dtype: str | torch.dtype
    """Of the arithmetic: auto, float32, bfloat16 or float16."""
    memory: str | int
    """The most to use, such as "20GiB": of the GPU, or of RAM for the whole process."""
    threads: int
    kernels: str
    """tuned, or plain for LibTorch's own operations."""
    date: str
    """The date that chat templates see, as YYYY-MM-DD."""
    template_args: Mapping[str, Any]
    """Variables of the chat template, such as {"enable_thinking": False}."""
    stop_at_end_of_turn: bool
    """Stop where the chat template ends a turn, even if that is no stop token."""
    quiet: bool
    """No progress and no notes. Warnings remain."""
    scratch: PathLike
    """A folder on the disk that is to hold unfinished work and computed experts."""


@dataclass(frozen=True)
class Caller:
    """What the library takes with every call."""

    device: str = "auto"
    dtype: str = "auto"
    memory: str = ""
    threads: int = 0
    kernels: str = "tuned"
    reporter: Reporter | None = None


def caller_of(options: Options) -> Caller:
    if unknown := options.keys() - Options.__annotations__.keys():
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r} (the options are: {known})")
    return Caller(
        device=str(options.get("device") or "auto"),
        dtype=str(options.get("dtype") or "auto").removeprefix("torch."),
        memory=str(options.get("memory") or ""),
        threads=count("threads", options.get("threads")),
        kernels=options.get("kernels", "tuned"),
        reporter=Reporter(options.get("quiet", False)),
    )


def settings_of(options: Options, seed: int | None = None) -> Settings:
    return Settings(
        seed=None if seed is None else checked_seed(seed),
        date=str(options.get("date") or ""),
        template_args=dict(options.get("template_args") or {}),
        stop_at_end_of_turn=options.get("stop_at_end_of_turn", False),
    )


def scratch_of(options: Options) -> Path:
    """Returns the folder for unfinished work. It is winnow's own, as old work is removed there."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "winnow")
    given = options.get("scratch") or os.environ.get("WINNOW_SCRATCH") or cache
    return Path(given, "winnow-scratch").absolute()
