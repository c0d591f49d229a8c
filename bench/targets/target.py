"""One figure beside its goal."""

import dataclasses
import operator
from typing import Literal

RELATIONS = {"at most": operator.le, "at least": operator.ge, "under": operator.lt}


@dataclasses.dataclass(frozen=True)
class Target:
    what: str
    measured: float | None  # None if it could not be measured
    relation: Literal["at most", "at least", "under"]
    goal: float
    unit: str

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return "not measured"
        return "met" if RELATIONS[self.relation](self.measured, self.goal) else "missed"


def quotient(a: float | None, b: float | None) -> float | None:
    return None if a is None or not b else a / b
