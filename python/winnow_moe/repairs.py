"""The base class of repairs."""

from abc import abstractmethod

from winnow_moe._core import RepairLayer
from winnow_moe.plugin import Plugin


class Repair(Plugin):
    """Gives new weights to the layers that any strategy has planned, as refit does.

    A repair called NAME gives every method the option NAME=true, and NAME_KEY for each option KEY
    of its own. winnow keeps a layer's new weights only if they do better on held-out tokens.
    """

    _kind = "repair"

    tokens: int = 262_144
    """The most calibration tokens that it gets. One in 16 is held out."""

    @abstractmethod
    def fit(self, layer: RepairLayer) -> bool:
        """Replaces some of the layer's weights and returns True. False discards them."""
