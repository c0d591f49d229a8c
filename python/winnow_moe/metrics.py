"""The base classes of metrics and checkers, which judge a run's answers."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

from winnow_moe.plugin import Plugin


@dataclass(frozen=True)
class PromptAnswer:
    """One variant's answer to one prompt."""

    prompt: str
    text: str
    """Without special tokens."""
    ids: list[int]
    stopped: bool
    """Whether it ended by itself. Its last id is then the stop token."""


class Fault(NamedTuple):
    """Makes a rate a fault, as in Fault(0.1, "loops", "looping").

    A variant is degenerate if its rate is clearly more than `margin` above the original's.
    """

    margin: float
    verb: str
    adjective: str


class Metric(Plugin):
    """Gives each answer a value. Every run that has prompts measures all registered metrics."""

    _kind = "metric"

    heading: str = ""
    """In tables and figures. By default it is the class's name."""
    kind: Literal["mean", "median", "rate"] = "mean"
    """How the report sums the values up. A rate's values are 0 or 1."""
    fault: Fault | None = None

    @abstractmethod
    def of(self, answer: PromptAnswer) -> float | None:
        """Returns the answer's value, or None to leave it out."""

    def _heading(self) -> str:
        return self.heading or type(self).__name__


@dataclass(frozen=True)
class TaskAnswer:
    """One variant's answer to one task, without its reasoning and all from a stop string on."""

    text: str
    """Without special tokens."""
    raw: str
    """With them."""


@dataclass(frozen=True)
class Mark:
    """A score from 0 to 1, with the part of the answer that was compared, for the report."""

    score: float
    found: str = ""


class Checker(Plugin):
    """Marks the answers to the sources of tasks that name it."""

    _kind = "checker"

    @abstractmethod
    def check(self, answer: TaskAnswer, reference: str) -> float | Mark:
        """Returns a score from 0 to 1. Each reference is first tried with an empty answer."""
