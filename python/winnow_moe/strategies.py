"""The base classes of strategies. Derive from one, override its steps, and `register` the class."""

from abc import abstractmethod
from collections.abc import Sequence

from torch import Tensor

from winnow_moe import _core
from winnow_moe._core import LayerView, Members
from winnow_moe._values import listed
from winnow_moe.plans import Budget, Expert, KeptNeurons, MoeShape, Narrowing, Proposal
from winnow_moe.plugin import Plugin
from winnow_moe.registry import spec_of


class Strategy(Plugin):
    """Decides what each MoE layer becomes. Most strategies derive from `Prune` or `Merge`.

    Any of the attributes may be a property, to depend on the options.
    """

    _kind = "method"

    statistics: Sequence[str | type[Plugin]] = ()
    """Those that it reads. Calibration collects only what some strategy asks for."""
    reads_data: bool = False
    """Whether `make` runs the model, through a `ModelRunner`."""
    merges: bool = False
    """Whether its plans have experts that are no copies of the checkpoint's."""
    keeps_router: bool = False
    """Whether every slot of the router stays. Otherwise each planned expert has one."""
    narrowing: Narrowing | None = None
    """If set, it proposes copies in one of the budget's shapes, and winnow drops their neurons."""

    @abstractmethod
    def make(self, layers: Sequence[LayerView], budget: Budget) -> Proposal:
        """Returns a plan for each layer, with `budget.keep` experts on average."""

    def working_bytes(self, shape: MoeShape) -> int:
        """Returns the most bytes that one of its steps holds. The checks of the memory use it."""
        return 0

    def _statistic_specs(self) -> list[str]:
        return [spec_of(one) for one in listed(self.statistics)]


class Prune(Strategy):
    """Each layer keeps its most salient experts."""

    @abstractmethod
    def saliency(self, layer: LayerView, budget: Budget) -> Tensor:
        """Returns a finite score for each expert. `budget.keep` is this layer's own number."""

    def allocate(self, layers: Sequence[LayerView], budget: Budget) -> Sequence[int]:
        """Returns how many experts each layer keeps. Unequal numbers need the compact layout."""
        return [budget.keep] * len(layers)

    def make(self, layers: Sequence[LayerView], budget: Budget) -> Proposal:
        """Runs `allocate` and `saliency`."""
        return _core.make_pruned(self, layers, budget)


class Merge(Strategy):
    """Groups the experts, aligns their neurons, and combines each group.

    An expert that is alone in its group keeps its bytes.
    """

    statistics: Sequence[str | type[Plugin]] = ("count",)
    merges = True
    keeps_router = True
    """If true, all of a group's slots lead to its expert. If false, only the leader's stays."""

    @abstractmethod
    def group(self, layer: LayerView, keep: int) -> Sequence[Sequence[int]]:
        """Divides the experts into `keep` groups, each with its leader first."""

    def allocate(self, layers: Sequence[LayerView], budget: Budget) -> Sequence[int]:
        """Returns how many experts each layer keeps, which must average `budget.keep`."""
        return [budget.keep] * len(layers)

    def align(self, layer: LayerView, leader: Expert, member: Expert) -> Tensor | None:
        """Returns for each of the leader's neurons the member's that goes with it: int64 [width].

        None, the default, keeps their order. Several threads call this at once.
        """
        return None

    def combine(self, layer: LayerView, members: Members) -> Sequence[float] | Tensor | Expert:
        """Returns a weight for each member, by default its count of tokens, or a whole expert."""
        return members.weights(layer.get("count"))

    def make(self, layers: Sequence[LayerView], budget: Budget) -> Proposal:
        """Runs `allocate`, `group`, `align` and `combine`."""
        return _core.make_merged(self, layers, budget)

    def working_bytes(self, shape: MoeShape) -> int:
        """Returns what blending takes. It limits how many calls of `align` run at once."""
        return _core.working_bytes_of("hc-smoe", shape)


class MSmoe(Merge):
    """M-SMoE, to change a step of."""

    statistics: Sequence[str | type[Plugin]] = ("router-gram", "count")

    def allocate(self, layers: Sequence[LayerView], budget: Budget) -> Sequence[int]:
        """Keeps the most often chosen experts, whatever their layer."""
        if not self.keeps_router:  # routers of unequal sizes would rule out a stock export
            return super().allocate(layers, budget)
        return _core.allocate_as("m-smoe", layers, budget)

    def group(self, layer: LayerView, keep: int) -> Sequence[Sequence[int]]:
        """Each other expert joins the dominant one whose router logits are most like its own."""
        return _core.group_as("m-smoe", layer, keep)

    def align(self, layer: LayerView, leader: Expert, member: Expert) -> Tensor | None:
        """Pairs the neurons whose weights are most alike."""
        return _core.align_by_weights(layer, leader, member)

    def working_bytes(self, shape: MoeShape) -> int:
        """Returns what blending and aligning take."""
        return _core.working_bytes_of("m-smoe", shape)


class HcSmoe(Merge):
    """HC-SMoE, to change a step of."""

    statistics: Sequence[str | type[Plugin]] = ("dense-output", "count")

    def group(self, layer: LayerView, keep: int) -> Sequence[Sequence[int]]:
        """Clusters the experts by their mean output over all tokens."""
        return _core.group_as("hc-smoe", layer, keep)


class NeuronCriterion(Plugin):
    """Chooses the neurons that a narrowed expert keeps, as in "slim:neurons=NAME"."""

    _kind = "neuron criterion"

    @abstractmethod
    def keep(self, expert: Expert, gram: Tensor, width: int) -> Tensor | KeptNeurons:
        """Returns the indices of `width` neurons. `gram` is that of their gated activations."""

    def _kept(self, expert: Expert, gram: Tensor, width: int) -> KeptNeurons:
        kept = self.keep(expert, gram, width)
        return kept if isinstance(kept, KeptNeurons) else KeptNeurons(kept)
