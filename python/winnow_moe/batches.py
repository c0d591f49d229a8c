"""What statistics and repairs are shown of the model at work. All tensors are on the device."""

from dataclasses import dataclass

import torch
from torch import Tensor

from winnow_moe import _core
from winnow_moe.plans import Expert


@dataclass(frozen=True)
class Routing:
    """The router's k choices for each token."""

    selected: Tensor
    """int64 [tokens, k]: slots, the best first."""
    gates: Tensor
    """float32 [tokens, k], as the model applies them."""
    rows: Tensor
    """int64 [tokens, k]: each choice's row among the experts' outputs."""
    sources: Tensor
    """int64 [tokens * k]: each row's token."""
    ends: Tensor
    """int32 [experts]: where each expert's rows end."""


@dataclass(frozen=True)
class RoutedStatistics:
    """The sizes of the experts' ungated outputs f on a batch, where g is a gate."""

    norms: Tensor
    """float32 [tokens, k]: each choice's |f|."""
    count: Tensor
    """float64 [slots]: the number of choices."""
    norm: Tensor
    """float64 [slots]: the sum of |f|."""
    gated_norm: Tensor
    """float64 [slots]: the sum of g |f|."""


@dataclass(frozen=True)
class MoeBatch:
    """What an MoE block saw and did on one batch. The tensors are copies, with no padding."""

    layer: int
    first_token: int
    """The batch's offset among the tokens of its source."""
    source_tokens: int
    """The tokens in the whole source, including those not seen yet."""
    input: Tensor
    """[tokens, hidden]"""
    router_logits: Tensor
    """[tokens, slots]"""
    routing: Routing
    outputs: Tensor
    """[tokens * k, hidden]: ungated. `outputs[routing.rows]` is [tokens, k, hidden]."""
    routed: RoutedStatistics
    block: _core.MoeBlock
    """Routes again, and runs any expert. It is valid only until `observe` returns."""

    def by_slot(self, values: Tensor) -> Tensor:
        """Spreads `values` [tokens, k] over float64 [tokens, slots], with 0 for the other slots."""
        zeros = torch.zeros_like(self.router_logits, dtype=torch.float64)
        return zeros.scatter(1, self.routing.selected, values.double())


@dataclass(frozen=True)
class BlockGradients:
    """The gradient of a loss with respect to a block's weights, in float32."""

    experts: list[Expert]
    """One for each slot. An expert that no token chose has zeros."""
    router: Tensor


@dataclass(frozen=True)
class Examples:
    """Inputs of a block in the variant, and the outputs that would undo the damage so far."""

    x: Tensor
    """[tokens, hidden]"""
    target: Tensor
    """float32 [tokens, hidden]"""
    weights: Tensor
    """float32 [tokens]: the weight of each token's squared error."""
    first: int
    """The index of the first of these among the examples of all ranks."""


@dataclass(frozen=True)
class RepairSize:
    """The size of the repair of one layer."""

    experts: int
    tokens: int
    """The examples of all ranks together."""
    room: int
    """The bytes on the device that the repair may use."""
