"""What the wheel's backend makes of an environment. scripts/try-install builds real wheels."""

import json
import os
import subprocess
import sys
import venv

import pytest
from support.paths import ROOT

PROGRAM = """
import json, wheel_backend as backend
print(json.dumps(eval(%r)))
"""
PINS = "backend.Pins().dynamic_metadata({}, {})['dependencies']"
REQUIRES = "backend.get_requires_for_build_wheel()"


def add_package(site, name, version):
    (site / name).mkdir(parents=True)
    (site / name / "__init__.py").touch()
    (site / f"{name}-{version}.dist-info").mkdir()
    (site / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}")


class User:
    """An environment, whose packages are empty but for their versions."""

    def __init__(self, prefix, **versions):
        venv.create(prefix, symlinks=True)
        self.python = prefix / "bin/python3"
        (self.site,) = prefix.glob("lib/python*/site-packages")
        for name, version in versions.items():
            add_package(self.site, name, version)

    def attempt(self, expression):
        return subprocess.run(
            [sys.executable, "-c", PROGRAM % expression],
            cwd=ROOT,
            env=os.environ | {"PYTHONPATH": "scripts", "WINNOW_PYTHON": str(self.python)},
            capture_output=True,
            text=True,
        )

    def ask(self, expression):
        done = self.attempt(expression)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])


def test_the_users_versions_are_pinned_and_not_fetched(tmp_path):
    user = User(tmp_path, torch="2.12.1+cu128", pyarrow="25.0.1")
    assert user.ask(PINS)[:3] == ["torch==2.12.1+cu128", "pyarrow==25.0.*", "numpy"]
    assert not any(line.startswith(("torch", "pyarrow")) for line in user.ask(REQUIRES))
    assert not any(folder.startswith("/") for folder in user.ask("backend.site_folders()"))


@pytest.mark.parametrize("versions", [{}, {"pyarrow": "21.0.0"}])
def test_what_is_lacking_is_fetched(versions, tmp_path):
    required = User(tmp_path, **versions).ask(REQUIRES)
    assert "torch==2.11.0" in required
    assert any(line.startswith("pyarrow==") for line in required)


def test_an_old_pytorch_is_not_replaced(tmp_path):
    user = User(tmp_path, torch="2.9.1")
    done = user.attempt(REQUIRES)
    assert done.returncode == 1
    assert f"needs PyTorch 2.11 or newer, and {user.site}/torch is 2.9.1" in done.stderr


def test_a_pytorch_outside_the_environment_is_found_by_its_own_path(tmp_path):
    user = User(tmp_path / "env", pyarrow="27.0.0")
    outside = tmp_path / "cluster/site-packages"
    add_package(outside, "torch", "2.11.0")
    (user.site / "cluster.pth").write_text(str(outside))
    assert user.ask("backend.site_folders()")[-1] == str(outside)


def test_missing_libraries_are_named_at_once(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("absl", "CURL")]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, *hidden]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "apt-get install libabsl-dev libcurl4-openssl-dev\n" in done.stderr
    assert "conda-forge libabseil libcurl\n" in done.stderr
