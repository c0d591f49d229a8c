"""winnow's scoring kernels, for your own hidden states and output head.

They never hold all the logits. They run on the device of the states, in the wider of the states'
and the head's types, and give float32, or float64 for float64. They have no gradient.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from winnow_moe import _core
from winnow_moe._options import Caller, caller_of
from winnow_moe.errors import InputError

__all__ = ["Head", "TokenComparison", "TokenScores", "compare", "score"]

_TYPES = (torch.float32, torch.bfloat16, torch.float16, torch.float64)


@dataclass(frozen=True)
class Head:
    """An output head. With z = scale * (hidden @ weight.T + bias), the logits are z if `cap` is 0,
    and otherwise cap * tanh(z / cap)."""

    weight: Tensor
    """[vocabulary, hidden]"""
    bias: Tensor | None = None
    scale: float = 1
    cap: float = 0


class TokenScores(NamedTuple):
    """What a model predicts at each position. Each tensor has the shape of the positions."""

    log_prob: Tensor
    """Of the target, or 0 where there is none."""
    entropy: Tensor
    variance: Tensor
    """Of log p under the position's own distribution."""
    argmax: Tensor


class TokenComparison(NamedTuple):
    """A model's `TokenScores`, and how its predictions differ from a reference's."""

    log_prob: Tensor
    entropy: Tensor
    variance: Tensor
    argmax: Tensor
    reference_log_prob: Tensor
    kl: Tensor
    """KL(reference || model)"""
    jsd: Tensor
    top1: Tensor
    """1 where both have the same argmax, and 0 elsewhere."""


HeadLike: TypeAlias = Tensor | torch.nn.Linear | Head


def _checked_head(hidden: Tensor, given: HeadLike) -> Head:
    head = Head(given.weight, given.bias) if isinstance(given, torch.nn.Linear) else given
    head = head if isinstance(head, Head) else Head(head)
    weight, bias = head.weight, head.bias
    tensors = [hidden, weight] if bias is None else [hidden, weight, bias]
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or tensor.dtype not in _TYPES:
            raise InputError(f"states and heads are tensors of one of {_TYPES}: {tensor!r:.80}")
        if tensor.device != hidden.device:
            raise InputError(f"the states are on {hidden.device}, and the head on {tensor.device}")
        if tensor.requires_grad and torch.is_grad_enabled():
            raise InputError("these kernels have no gradient; call them under torch.no_grad()")
    fits = weight.ndim == 2 and weight.numel() > 0 and hidden.shape[-1:] == weight.shape[1:]
    if not fits or (bias is not None and bias.shape != weight.shape[:1]):
        shapes = ", ".join(str(list(tensor.shape)) for tensor in tensors)
        raise InputError(f"expected [..., hidden], [vocabulary, hidden], [vocabulary]: {shapes}")
    if bias is not None and not bias.isfinite().all():
        raise InputError("the bias must be finite; to rule a token out, give it -1e4")
    if not (0 < head.scale < math.inf and 0 <= head.cap < math.inf):
        raise InputError(f"a head needs scale > 0 and cap >= 0, not {head.scale} and {head.cap}")
    return head


def _checked_targets(
    targets: Tensor | None, hidden: Tensor, vocabulary: int, ignore_index: int
) -> tuple[Tensor, Tensor]:
    """Returns flat ids that are all in the vocabulary, and where there is no target."""
    positions = hidden.shape[:-1]
    if targets is None:
        targets = torch.full(positions, ignore_index, device=hidden.device)
    targets = torch.as_tensor(targets)
    if targets.shape != positions or targets.is_floating_point():
        found = f"{targets.dtype} {list(targets.shape)}"
        raise InputError(f"the targets must be integers of the shape {list(positions)}: {found}")
    ids = targets.to(hidden.device, torch.int64).reshape(-1)
    ignored = ids == ignore_index
    ids = ids.masked_fill(ignored, 0)
    if (outside := ids[(ids < 0) | (ids >= vocabulary)]).numel():
        raise InputError(f"the target {outside[0]} is outside the vocabulary of {vocabulary}")
    return ids, ignored.reshape(positions)


def _flat(hidden: Tensor, *tensors: Tensor) -> Tensor:
    """Returns [tokens, hidden], in a type that rounds none of `tensors`."""
    dtype = functools.reduce(torch.promote_types, [one.dtype for one in tensors], hidden.dtype)
    return hidden.detach().reshape(-1, hidden.shape[-1]).to(dtype)


def _caller() -> Caller:
    return caller_of({"threads": torch.get_num_threads()})


def score(
    hidden: Tensor, head: HeadLike, targets: Tensor | None = None, *, ignore_index: int = -100
) -> TokenScores:
    """Returns each position's log-probability of its target, with the entropy and the argmax.

    Args:
        hidden: The final states [..., hidden].
        head: A weight [vocabulary, hidden], a `torch.nn.Linear`, or a `Head`.
        targets: The token [...] that each position should predict. They are not shifted.
    """
    checked = _checked_head(hidden, head)
    ids, ignored = _checked_targets(targets, hidden, len(checked.weight), ignore_index)
    fields = _core.score_states(_caller(), _flat(hidden, checked.weight), checked, ids)
    scores = TokenScores(*(field.reshape(ignored.shape) for field in fields))
    return scores._replace(log_prob=scores.log_prob.masked_fill(ignored, 0))


def compare(
    hidden: Tensor,
    head: HeadLike,
    reference_hidden: Tensor,
    reference_head: HeadLike,
    targets: Tensor | None = None,
    *,
    ignore_index: int = -100,
) -> TokenComparison:
    """Scores a model as `score` does, and gives its KL and JSD from a reference at each position.

    The two share the positions and the vocabulary, and may differ in their hidden size.
    """
    own, other = _checked_head(hidden, head), _checked_head(reference_hidden, reference_head)
    mine = list(hidden.shape[:-1]), len(own.weight), str(hidden.device)
    theirs = list(reference_hidden.shape[:-1]), len(other.weight), str(reference_hidden.device)
    if mine != theirs:
        raise InputError(f"the positions, vocabulary and device must agree: {mine} and {theirs}")
    ids, ignored = _checked_targets(targets, hidden, len(own.weight), ignore_index)
    states = _flat(hidden, own.weight, reference_hidden, other.weight)
    fields = _core.compare_states(_caller(), states, own, _flat(reference_hidden), other, ids)
    both = TokenComparison(*(field.reshape(ignored.shape) for field in fields))
    return both._replace(
        log_prob=both.log_prob.masked_fill(ignored, 0),
        reference_log_prob=both.reference_log_prob.masked_fill(ignored, 0),
    )
