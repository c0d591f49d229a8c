"""The peers' ways to score tokens from final hidden states.

A form takes `hidden` and a second model's `reference`, both [tokens, hidden], `head` [vocabulary,
hidden] and `targets` [tokens]. It returns values by name: each [tokens], or their mean.
"""

import dataclasses
import math
from collections.abc import Callable

import numpy
import torch
from torch import Tensor

Values = dict[str, Tensor]
Function = Callable[[Tensor, Tensor, Tensor, Tensor], Values]


@dataclasses.dataclass(frozen=True)
class Form:
    title: str
    kernel: str  # score or compare
    function: Function
    holds_logits: bool = False  # so it gets the tokens in chunks
    eager: bool = False  # it keeps nothing between calls, and may gain from small chunks


def log_softmax(hidden: Tensor, head: Tensor) -> Tensor:
    logits = hidden @ head.T
    return logits.to(torch.promote_types(logits.dtype, torch.float32)).log_softmax(-1)


def pick(log_p: Tensor, targets: Tensor) -> Tensor:
    return log_p.gather(-1, targets[:, None])[:, 0]


def log_probability(hidden: Tensor, _: Tensor, head: Tensor, targets: Tensor) -> Values:
    logits = (hidden @ head.T).float()
    return {"log_p": -torch.nn.functional.cross_entropy(logits, targets, reduction="none")}


def with_moments(hidden: Tensor, _: Tensor, head: Tensor, targets: Tensor) -> Values:
    log_p = log_softmax(hidden, head)
    weighted = log_p.exp() * log_p
    mean = weighted.sum(-1)
    return {
        "log_p": pick(log_p, targets),
        "entropy": -mean,
        "variance": (weighted * log_p).sum(-1) - mean * mean,
        "argmax": log_p.argmax(-1),
    }


def divergences(hidden: Tensor, reference: Tensor, head: Tensor, targets: Tensor) -> Values:
    log_q, log_p = log_softmax(hidden, head), log_softmax(reference, head)
    p, q = log_p.exp(), log_q.exp()
    log_middle = (p + q).clamp_min(1e-37).log() - math.log(2)
    return {
        "log_p": pick(log_q, targets),
        "reference_log_p": pick(log_p, targets),
        "kl": (p * (log_p - log_q)).sum(-1),
        "jsd": (p * (log_p - log_middle) + q * (log_q - log_middle)).sum(-1) / 2,
        "top1": log_p.argmax(-1) == log_q.argmax(-1),
    }


def bare_products(models: int, library: str) -> Function:
    """Into a buffer that is kept, so that no time goes to fresh pages."""
    buffers: dict[int, Tensor] = {}

    def multiply(hidden: Tensor, reference: Tensor, head: Tensor, _: Tensor) -> Values:
        if len(hidden) not in buffers:
            buffers[len(hidden)] = hidden.new_empty(len(hidden), len(head))
        out = buffers[len(hidden)]
        for states in (hidden, reference)[:models]:
            if library == "NumPy":
                numpy.matmul(states.numpy(), head.numpy().T, out=out.numpy())
            else:
                torch.mm(states, head.T, out=out)
        return {}

    return multiply


def cut_cross_entropy(hidden: Tensor, _: Tensor, head: Tensor, targets: Tensor) -> Values:
    from cut_cross_entropy import linear_cross_entropy

    return {"log_p": -linear_cross_entropy(hidden, head, targets, reduction="none")}


def liger_cross_entropy(hidden: Tensor, _: Tensor, head: Tensor, targets: Tensor) -> Values:
    from liger_kernel.transformers import LigerFusedLinearCrossEntropyLoss

    return {"log_p": -LigerFusedLinearCrossEntropyLoss(reduction="none")(head, hidden, targets)}


def liger_with_entropy(hidden: Tensor, _: Tensor, head: Tensor, targets: Tensor) -> Values:
    """On compute capability 9.0 this is Liger's own product, which needs nvidia-cutlass-dsl."""
    from liger_kernel.ops import LigerFusedLinearScaledCrossEntropyFunction as Scaled

    loss, entropy = Scaled.apply(hidden, head, targets, return_entropy=True)
    return {"log_p": -loss, "entropy": entropy}


def liger_jsd(hidden: Tensor, reference: Tensor, head: Tensor, _: Tensor) -> Values:
    """A training loss: it gives only the mean, and always computes a gradient too."""
    from liger_kernel.transformers import LigerFusedLinearJSD

    return {"jsd": LigerFusedLinearJSD(jsd_beta=0.5)(hidden, head, reference, head, None)}


def forms_of(peer: str, numpy_can: bool) -> list[Form]:
    if peer == "cut-cross-entropy":
        return [Form("cut-cross-entropy, log p only", "score", cut_cross_entropy)]
    if peer == "liger-kernel":
        return [
            Form("liger-kernel, log p only", "score", liger_cross_entropy),
            Form("liger-kernel, log p and entropy", "score", liger_with_entropy),
            Form("liger-kernel, mean JSD and its gradient", "compare", liger_jsd),
        ]
    scripts: list[tuple[str, str, Function]] = [
        (", log p only", "score", log_probability),
        ("", "score", with_moments),
        ("", "compare", divergences),
    ]
    if peer == "torch.compile":
        return [
            Form(peer + note, kernel, torch.compile(function, dynamic=False), holds_logits=True)
            for note, kernel, function in scripts
        ]
    limits = [
        Form(f"{library}, {title} alone", kernel, bare_products(models, library), holds_logits=True)
        for kernel, title, models in [("score", "product", 1), ("compare", "products", 2)]
        for library in (["PyTorch", "NumPy"] if numpy_can else ["PyTorch"])
    ]
    return limits + [
        Form("PyTorch eager" + note, kernel, function, holds_logits=True, eager=True)
        for note, kernel, function in scripts
    ]
