"""Generating and scoring, with a model or a variant."""

import glob
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from torch import Tensor

from winnow_moe import _core
from winnow_moe._requests import GenerateRequest, ScoreRequest, SourceSpec
from winnow_moe._values import checked_seed, count, listed
from winnow_moe.data import DataLike, as_data, source_of
from winnow_moe.errors import InputError
from winnow_moe.models import AnyModel, require_model
from winnow_moe.tables import Table

if TYPE_CHECKING:
    import pandas


class Scores(Mapping[str, Tensor]):
    """The result of `score`: a tensor [rows] for each measure, with NaN where nothing was scored.

    The keys are tokens, nll, perplexity, entropy, min_k and min_k_pp, and with a reference also
    kl, jsd and top1.
    """

    def __init__(
        self, summary: dict[str, Any], rows: dict[str, Tensor], per_token: dict[str, Tensor]
    ) -> None:
        self.summary = summary
        """The numbers of rows and tokens, the perplexity, and each mean over all tokens."""
        self._rows = {"tokens": rows["tokens"]} | rows
        counts = rows["tokens"].tolist() if per_token else []
        self.per_token = {key: values.split(counts) for key, values in per_token.items()}
        """If asked for, a tensor for each row under ids, log_prob, entropy, kl, jsd and top1."""

    def __getitem__(self, key: str) -> Tensor:
        return self._rows[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def table(self) -> Table:
        """The rows that `winnow score` would write."""
        columns = [[None if math.isnan(x) else x for x in self[key].tolist()] for key in self]
        rows = zip(*columns, strict=True)
        return Table(list(self), [dict(zip(self, row, strict=True)) for row in rows])

    def to_pandas(self) -> "pandas.DataFrame":
        """Returns a DataFrame with a line for each row. It needs pandas."""
        return self.table.to_pandas()

    def __repr__(self) -> str:
        shown = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in self.summary.items()}
        return f"<Scores: {', '.join(f'{key} {value}' for key, value in shown.items())}>"

    def _repr_html_(self) -> str:
        return Table(list(self.summary), [self.summary])._repr_html_()


def _one_source(data: DataLike, samples: int | None, max_length: int | None = None) -> SourceSpec:
    source = source_of(as_data(data, samples=samples, max_length=max_length))
    if source.pack or source.weight is not None or source.prompts.path:
        raise InputError("only data for calibration takes `pack`, `weight` or `prompts`")
    return source


def generate(
    model: AnyModel,
    prompts: DataLike,
    *,
    max_new_tokens: int = 256,
    temperature: float = 0,
    top_p: float = 1,
    top_k: int = 0,
    stop: str | Sequence[str] = (),
    ignore_stop: bool = False,
    batch: int | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> Table:
    """Completes the prompts. Each row has prompt, completion, their ids, and whether it stopped.

    Args:
        prompts: A path, rows, or a `Data`. A text is continued as it is. A list of messages, or a
            row such as {"question": ...}, goes through the chat template.
        temperature: At 0, decoding is greedy. A draw depends on the seed, and never on the batch.
        stop: Strings that also end a completion. They are cut off its text.
        ignore_stop: Whether to go on past the model's stop tokens.
        batch: The sequences to decode at once. The default is 64, or 256 on a GPU.
        samples: The prompts to draw. The default is all.
    """
    require_model("model", model)
    if isinstance(prompts, str) and " " in prompts and not glob.glob(prompts):
        raise InputError(f"there is no file {prompts!r:.80}; give prompts as a list, as in [text]")
    source = _one_source(prompts, samples)
    if source.max_length:
        raise InputError("prompts take no `max_length`")
    request = GenerateRequest(
        prompts=source.data,
        samples=source.samples,
        max_new_tokens=count("max_new_tokens", max_new_tokens or 0),
        temperature=temperature,
        top_p=top_p,
        top_k=top_k,
        batch=count("batch", batch),
        ignore_stop=ignore_stop,
    )
    rows = _core.generate(
        model._caller, model._opened, request, listed(stop or ()), checked_seed(seed)
    )
    first = dict.fromkeys(["prompt", "completion", "stopped"])
    return Table(list(first | {key: None for row in rows for key in row}), rows)


def score(
    model: AnyModel,
    data: DataLike,
    *,
    reference: AnyModel | None = None,
    no_prompt: bool = False,
    per_token: bool = False,
    samples: int | None = None,
    max_length: int | None = None,
    seed: int = 0,
) -> Scores:
    """Measures how likely the model finds each row. A row's prompt is given, and is not scored.

    Cross perplexity is `score(original, generate(variant, prompts))["perplexity"]`.

    Args:
        data: A path, rows, or a `Data`.
        reference: A model to compare with, for KL(reference || model), JSD and top-1 agreement. It
            runs with the options of `model`.
        no_prompt: Whether to score completions without their prompts.
        per_token: Whether to keep every token's values.
        samples: The rows to draw. The default is all.
        max_length: Cuts rows. Without it, a row longer than the model's context is an error.
    """
    require_model("model", model)
    other = None if reference is None else require_model("reference", reference)._opened
    source = _one_source(data, samples, max_length)
    request = ScoreRequest(source.data, source.samples, source.max_length, no_prompt, per_token)
    return Scores(*_core.score(model._caller, model._opened, other, request, checked_seed(seed)))


class Continuations(NamedTuple):
    """The result of `log_likelihoods`. Both tensors are [pairs]."""

    log_likelihood: Tensor
    greedy: Tensor
    """Whether greedy decoding would give the continuation."""


def log_likelihoods(
    model: AnyModel, pairs: Sequence[tuple[Sequence[int], Sequence[int]]]
) -> Continuations:
    """Scores pairs of a context's ids and a continuation's, as for multiple choice.

    Pairs that differ only in their last token share one forward pass.
    """
    require_model("model", model)
    try:
        ids = [([*map(operator.index, a)], [*map(operator.index, b)]) for a, b in pairs]
    except (TypeError, ValueError):
        raise InputError(
            "each pair is two lists of token ids, as from `tokenizer.encode`"
        ) from None
    return Continuations(*_core.continuations(model._caller, model._opened, ids))


def _outputs(model: AnyModel, data: DataLike, as_logits: bool) -> list[Tensor]:
    require_model("model", model)
    source = _one_source(data, None)
    request = ScoreRequest(source.data, source.samples, source.max_length)
    return _core.outputs(model._caller, model._opened, request, as_logits, 0)


def logits(model: AnyModel, data: DataLike) -> list[Tensor]:
    """Returns float32 [tokens, vocabulary] for each row, on the CPU. They take much memory."""
    return _outputs(model, data, as_logits=True)


def hidden_states(model: AnyModel, data: DataLike) -> list[Tensor]:
    """Returns [tokens, hidden] for each row, on the CPU: what the output head multiplies."""
    return _outputs(model, data, as_logits=False)
