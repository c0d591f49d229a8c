"""What a strategy is given, and what it returns."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from torch import Tensor

from winnow_moe import _core


@dataclass(frozen=True)
class MoeShape:
    """The sizes of an MoE layer."""

    experts: int
    top_k: int
    hidden: int
    width: int
    """An expert's neurons."""
    router_groups: int
    """The router divides the experts into so many ranges. Pruning takes equally from each."""


@dataclass(frozen=True)
class LayerShape:
    """The size of a compressed layer."""

    experts: int
    width: int


@dataclass(frozen=True)
class Budget:
    """How much a strategy may keep."""

    keep: int
    """Experts in a layer, on average."""
    seed: int
    """Draw any random choice from this."""
    shapes: Sequence[LayerShape] = ()
    """For a strategy that narrows: the shapes to choose from, the narrowest first."""


@dataclass
class Expert:
    """An expert's weights. It computes down(activation(gate x) * up x)."""

    gate: Tensor | None
    """[width, hidden]. It is None in Nemotron, whose experts compute down(activation(up x))."""
    up: Tensor
    """[width, hidden]"""
    down: Tensor
    """[hidden, width]"""
    gate_bias: Tensor | None = None
    up_bias: Tensor | None = None
    down_bias: Tensor | None = None

    def parts(self) -> dict[str, Tensor]:
        """Returns the tensors that it has, by name."""
        names = [one.name for one in dataclasses.fields(self)]
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def map(self, function: Callable[[Tensor], Tensor]) -> "Expert":
        """Returns the expert whose tensors are `function` of each of these."""
        return Expert(**{name: function(tensor) for name, tensor in self.parts().items()})


@dataclass
class Copy:
    """An expert of the checkpoint, byte for byte."""

    source: int

    @property
    def sources(self) -> list[int]:
        """Its one source, as a list."""
        return [self.source]


@dataclass
class Blend:
    """The weighted mean of several of the checkpoint's experts."""

    sources: list[int]
    weights: list[float]
    """One for each source. They are scaled to sum to 1."""
    permutations: Tensor | None = None
    """int64 [sources, width]: neuron i of the blend takes neuron [s, i] of source s."""


@dataclass
class Fitted:
    """An expert that the strategy computed, in place of `sources`."""

    sources: list[int]
    tensors: Expert


@dataclass
class Slot:
    """A row of the checkpoint's router, and the index of the planned expert that it leads to."""

    router_row: int
    expert: int


@dataclass
class LayerPlan:
    """What one MoE layer becomes."""

    experts: list[Copy | Blend | Fitted]
    slots: list[Slot]
    router: Tensor | None = None
    """[slots, hidden], to replace the router's rows."""

    @staticmethod
    def of(experts: Sequence[Copy | Blend | Fitted]) -> "LayerPlan":
        """Returns a plan in which each source of these experts keeps its row of the router."""
        return _core.plan_of_experts(experts)


@dataclass
class Proposal:
    """What a strategy returns. The fields after `layers` are stored in the plan's file."""

    layers: list[LayerPlan]
    """One for each layer that the strategy was given."""
    remarks: str = ""
    """A sentence for the user, on what was chosen."""
    choice: str = ""
    losses: Mapping[str, float] = field(default_factory=dict)
    width: int = 0
    """For a strategy that narrows: the width of the shape that it chose."""


@dataclass(frozen=True)
class Narrowing:
    """How a strategy wants its experts narrowed. A 0 leaves that choice to winnow."""

    experts: int = 0
    width: int = 0
    width_multiple: int = 0
    neurons: str = "second-order"
    """The name of a neuron criterion."""
    tokens: int = 0


@dataclass
class KeptNeurons:
    """What is left of a narrowed expert."""

    neurons: Tensor
    """int64 [width], all different."""
    down: Tensor | None = None
    """float32 [hidden, width]: a new down projection, which winnow then corrects further."""
