import functools
import inspect
import os
import shutil
import sys

import pytest
from support.paths import ORACLE, PACKAGES, POCKET, ROOT

# The tests and the Pythons that they start import the module from the build.
sys.path.insert(0, str(PACKAGES))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(PACKAGES), str(ROOT / "tests"), os.environ.get("PYTHONPATH")])
)

from support import cli  # noqa: E402


def pytest_configure(config):
    """The tests' data is so small that winnow has much to warn of."""
    config.addinivalue_line("filterwarnings", "ignore::winnow_moe.WinnowWarning")


def pytest_itemcollected(item):
    """Marks the cases that have "cuda" as a parameter, or that require it themselves."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    on_gpu = any(isinstance(value, str) and value == "cuda" for value in parameters)
    if on_gpu or 'require("cuda")' in inspect.getsource(item.function):
        item.add_marker("gpu")


@pytest.fixture(autouse=True, scope="session")
def own_caches(tmp_path_factory):
    """Keeps the hashes of the tests' models, and their unfinished work, out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WINNOW_HASH_CACHE", str(tmp_path_factory.mktemp("hashes")))
        patch.setenv("WINNOW_SCRATCH", str(tmp_path_factory.mktemp("scratch")))
        yield


@pytest.fixture(autouse=True, scope="module")
def no_plugin_stays():
    """The model cards and configs of later tests in this process would list it."""
    import winnow_internals  # after winnow_moe, which loads LibTorch

    yield
    assert winnow_internals.plugin_files() == []


@pytest.fixture(scope="module")
def own_processes():
    """Each command of the module's tests gets a process of build/winnow."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cli, "always_apart", True)
        yield


@pytest.fixture(params=["cpu", "cuda"], scope="session")
def device(request):
    return cli.require(request.param)


@pytest.fixture(scope="session")
def random_model(tmp_path_factory):
    """Gives the folder of one of support.checkpoints.RECIPES, which tests must not change."""
    from support.checkpoints import save_random  # transformers takes seconds to import

    return functools.cache(lambda name: save_random(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def stranger(tmp_path_factory):
    from support.checkpoints import save_stranger

    return save_stranger(tmp_path_factory.mktemp("stranger"))


@pytest.fixture
def pocket_copy(tmp_path):
    return shutil.copytree(POCKET, tmp_path / "model")


@pytest.fixture(scope="session")
def pocket_statistics(tmp_path_factory):
    out = tmp_path_factory.mktemp("statistics") / "pocket.safetensors"
    cli.winnow("calibrate", POCKET, "--data", ORACLE / "evaluation.jsonl", "--out", out)
    return out
