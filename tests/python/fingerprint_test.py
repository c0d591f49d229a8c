"""A class's hash changes with all that it uses, and with nothing else."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

import pytest
import torch
import winnow_moe as winnow
from winnow_moe._fingerprint import fingerprint

pytestmark = pytest.mark.filterwarnings("error::winnow_moe.WinnowWarning")

HELPERS = "def scaled(x): return 2 * x\ndef unused(): return 0\ndef late(): return 37"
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
adder.shift, COLUMN, VIEW = 41, torch.full((1, 5), 43)[:, 1], {"a": 47}.values()
@functools.singledispatch
def by_type(x): return x
by_type.register(int, lambda x: x + 53)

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
        from my_helpers import late
        x.UNUSED, late(), COLUMN, VIEW, by_type
        used = NAMES, TABLE, ARRAY, LOCK, SETTINGS, NETWORK, cached, recursive, adder, halved
        return [my_helpers.scaled(y) ** POWER for y in x], super().inherited(), used
"""


def hash_with(monkeypatch, old="", new=""):
    assert old in HELPERS + CELL
    for name, source in [("my_helpers", HELPERS), ("my_notebook", CELL)]:
        monkeypatch.setitem(sys.modules, name, module_from_spec(ModuleSpec(name, None)))
        exec(source.replace(old, new), vars(sys.modules[name]))
    return fingerprint(sys.modules["my_notebook"].Mine)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(
            (str(number), str(number + 1))
            for number in (11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 0.25, 0.125)
        ),
        ("x + 7", "x + 8"),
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


def using(value):
    return type("Using", (), {"value": value})


def test_winnows_own_objects_count_by_their_contents(model, statistics, pocket_statistics):
    changed = model.load_statistics(pocket_statistics)
    before = fingerprint(using(changed))
    changed["gated-norm"] *= -1
    variants = [winnow.compress(model, "reap", keep=8, statistics=s) for s in (statistics, changed)]
    assert len({before, *(fingerprint(using(one)) for one in [changed, model, *variants])}) == 5


def test_what_cannot_be_hashed_is_warned_of(model):
    for value in (model.weights(), torch.ones(1, device="meta"), (x for x in [])):
        with pytest.warns(winnow.WinnowWarning, match=f"Using uses a {type(value).__name__} that"):
            fingerprint(using(value))
