"""A class's hash changes with all that it uses, and with nothing else."""

import sys
from types import ModuleType

import pytest
from winnow_moe._fingerprint import fingerprint

HELPERS = "def scaled(x): return 2 * x\ndef unused(): return 0"
CELL = """
import dataclasses, functools, threading, numpy, torch, my_helpers
POWER, NAMES, UNUSED = 2, {"a", "b", "c"}, 5
TABLE, ARRAY, LOCK = torch.ones(3, dtype=torch.bfloat16), numpy.zeros(4), threading.Lock()

@dataclasses.dataclass
class Settings:
    rate: float = 0.5
SETTINGS, NETWORK = Settings(rate=0.25), torch.nn.LayerNorm(3, eps=0.125)

@functools.cache
def cached(x): return x + 7
def recursive(x): return recursive(x - 1) if x else 11
def make_adder(n): return lambda x: x + n
adder, halved = make_adder(13), functools.partial(pow, exp=17)

class Base:
    def inherited(self, limit=19): return limit

class Mine(Base):
    "Its summary."
    size = 23
    @property
    def wide(self): return 29
    @staticmethod
    def plain(): return 31
    def work(self, x):
        used = NAMES, TABLE, ARRAY, LOCK, SETTINGS, NETWORK, cached, recursive, adder, halved
        return [my_helpers.scaled(y) ** POWER for y in x], super().inherited(), used
"""


def hash_with(monkeypatch, old="", new=""):
    assert old in HELPERS + CELL
    for name, source in [("my_helpers", HELPERS), ("my_notebook", CELL)]:
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        exec(source.replace(old, new), vars(sys.modules[name]))
    return fingerprint(sys.modules["my_notebook"].Mine)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(
            (str(number), str(number + 1))
            for number in (7, 11, 13, 17, 19, 23, 29, 31, 0.25, 0.125)
        ),
        ("2 * x", "3 * x"),
        ("= 2,", "= 2.0,"),
        ('"c"', '"d"'),
        ("torch.ones", "torch.zeros"),
        ("numpy.zeros", "numpy.ones"),
        (") ** POWER", ") * POWER"),
    ],
)
def test_what_it_uses_counts(monkeypatch, old, new):
    assert hash_with(monkeypatch, old, new) != hash_with(monkeypatch)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("class Base", "# A comment.\n\nclass Base"),
        ("Its summary", "Another"),
        ("}, 5", "}, 6"),
        ("return 0", "return 1"),
        ('"a", "b"', '"b", "a"'),
    ],
)
def test_nothing_else_does(monkeypatch, old, new):
    assert hash_with(monkeypatch, old, new) == hash_with(monkeypatch)
