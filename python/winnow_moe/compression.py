"""Calibrating, compressing and refitting."""

from collections.abc import Mapping, Sequence

from winnow_moe import _core, registry
from winnow_moe._requests import CompressRequest
from winnow_moe._values import PathLike, checked_seed, count, listed, option_text
from winnow_moe.data import DataLike, sources_of
from winnow_moe.errors import InputError
from winnow_moe.models import Model, Variant, require_model
from winnow_moe.repairs import Repair
from winnow_moe.statistics import Statistic, Statistics
from winnow_moe.strategies import Strategy

Method = str | type[Strategy]
OptionValue = bool | int | float | str


def _weights(weights: Mapping[str, float] | None) -> list[str]:
    return [f"{name}={weight}" for name, weight in (weights or {}).items()]


def calibrate(
    model: Model,
    data: DataLike,
    *,
    methods: Method | Sequence[Method] = (),
    statistics: str | type[Statistic] | Sequence[str | type[Statistic]] = (),
    samples: int | None = None,
    max_length: int | None = None,
    pack: bool = False,
    seed: int = 0,
) -> Statistics:
    """Runs the model once over the data, and returns what was measured of its experts.

    Args:
        data: A path, rows, "self" for text that the model writes, a `Data`, or a list of `Data`.
        methods: Those to measure for. The default is all; naming only REAP is several times faster.
        statistics: Further ones to collect. Given alone, they are the only ones.
        samples: The sequences to draw from each source. The default is all, or 64 for "self".
        max_length: The most tokens in a sequence. The default is 2,048, or 256 for "self".
        pack: Whether to join the rows into sequences of that length.
    """
    require_model("model", model)
    registry.refresh()
    sources = sources_of(data, samples=samples, max_length=max_length, pack=pack)
    for_methods = [registry.spec_of(one) for one in listed(methods)]
    further = [registry.spec_of(one) for one in listed(statistics)]
    return Statistics(
        _core.calibrate(
            model._caller, model._opened, sources, for_methods, further, checked_seed(seed)
        )
    )


def compress(
    model: Model,
    method: Method,
    *,
    ratio: float | str | None = None,
    keep: int | None = None,
    size: int | str | None = None,
    statistics: Statistics | PathLike | Sequence[PathLike] | None = None,
    data: DataLike | None = None,
    samples: int | None = None,
    max_length: int | None = None,
    pack: bool = False,
    weights: Mapping[str, float] | None = None,
    seed: int = 0,
    **options: OptionValue,
) -> Variant:
    """Prunes, narrows or merges the experts, and returns the variant. It writes no checkpoint.

    Args:
        method: A name such as "reap" or "hc-smoe:linkage=single", or a registered class.
        ratio: The share of the experts to remove, as 0.25 or "25%".
        keep: Or the experts to keep in each layer.
        size: Or the most that the weights may take, in bytes or as "20GB".
        statistics: From `calibrate`, or files of them.
        data: In their place, or for a method that runs the model, such as slim or any with a refit.
            It is read as by `calibrate`, with `samples`, `max_length` and `pack`.
        weights: Each source's share in the blend, by its name. The default is by its tokens.
        options: The method's own, which `methods()` lists, as in `refit=True`.
    """
    require_model("model", model)
    registry.refresh()
    held = statistics._held if isinstance(statistics, Statistics) else None
    request = CompressRequest(
        method=registry.spec_of(method, options),
        ratio="" if ratio is None else str(ratio),
        size="" if size is None else str(size),
        keep=None if keep is None else count("keep", keep),
        statistics=held,
        statistics_files=[] if isinstance(statistics, Statistics | None) else listed(statistics),
        weights=_weights(weights),
    )
    if not request.method:
        raise InputError("`method` is empty")
    sources = sources_of(data, samples=samples, max_length=max_length, pack=pack)
    made = _core.compress(model._caller, model._opened, request, sources, checked_seed(seed))
    return Variant(model, made)


def refit(
    variant: Variant,
    data: DataLike,
    *,
    repair: str | type[Repair] = "refit",
    samples: int | None = None,
    max_length: int | None = None,
    pack: bool = False,
    weights: Mapping[str, float] | None = None,
    seed: int = 0,
    **options: OptionValue,
) -> Variant:
    """Fits each layer's router and experts to the original, and returns a variant of the same size.

    Args:
        data: Read as by `calibrate`, with `samples`, `max_length` and `pack`.
        repair: Another repair, by its name or its class.
        weights: Each source's share, by its name.
        options: The repair's own. Refit has `epochs`, `rate`, `tokens` and `sampled`.
    """
    if not isinstance(variant, Variant):
        raise InputError(f"`variant` must come from winnow.compress(), and is {variant!r:.80}")
    registry.refresh()
    name = registry.spec_of(repair)
    own = [f"{name}_{key}={option_text(value)}" for key, value in options.items()]
    request = CompressRequest(repair=[f"{name}=true", *own], weights=_weights(weights))
    sources = sources_of(data, samples=samples, max_length=max_length, pack=pack)
    made = _core.compress(variant._caller, variant._opened, request, sources, checked_seed(seed))
    return Variant(variant.original, made)
