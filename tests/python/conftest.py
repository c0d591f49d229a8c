import pytest
import winnow_moe as winnow
from support.cli import read_rows
from support.in_process import EXACT
from support.paths import ORACLE, POCKET
from support.python_plugins import own_registrations


@pytest.fixture(autouse=True)
def forget_classes():
    with own_registrations():
        yield


@pytest.fixture(scope="session")
def model():
    return winnow.load(POCKET, **EXACT)


@pytest.fixture(scope="session")
def rows():
    """1,024 tokens that reach every expert but a few."""
    return [row["input_ids"][:128] for row in read_rows(ORACLE / "calibration.jsonl")[:8]]


@pytest.fixture(scope="session")
def statistics(model):
    return winnow.calibrate(model, ORACLE / "evaluation.jsonl")
