"""The build backend: scikit-build-core, pointed at the PyTorch of the user's own environment.

It is also the provider of the wheel's dependencies, which pin what the wheel was built against.
"""

import functools
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from pathlib import Path

import python_environment
from python_environment import PACKAGES, Package
from scikit_build_core import build

Settings = dict[str, list[str] | str]

REQUIREMENTS = Path(__file__).parent / "requirements"
OLDEST = {"torch": (2, 11), "pyarrow": (24, 0)}
COMPILER_BYTES = 1_500_000_000

target = functools.cache(python_environment.target)


def installed(name: str) -> Package | None:
    """The user's own, if it serves. An old pyarrow is upgraded, but PyTorch is never replaced."""
    package = target().packages.get(name)
    if package is None or package.release >= OLDEST[name]:
        return package
    if name == "torch":
        raise SystemExit(
            f"winnow needs PyTorch 2.11 or newer, and {package.folder} is {package.version}. "
            "Upgrade it, or install winnow into an environment of its own."
        )
    return None


def default_requirements(name: str) -> list[str]:
    lines = (REQUIREMENTS / f"{name.removeprefix('py')}.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def chosen(name: str) -> Package:
    package = installed(name) or python_environment.builder().packages.get(name)
    if package is None or package.release < OLDEST[name]:
        oldest = ".".join(map(str, OLDEST[name]))
        raise SystemExit(
            f"winnow needs {name} {oldest} or newer to be built. Install it, or let pip do so by "
            "leaving out --no-build-isolation."
        )
    return package


def arrow_folder() -> Path:
    """conda's pyarrow has Arrow's libraries in the environment's prefix."""
    folder = chosen("pyarrow").folder
    return folder if any(folder.glob("libarrow.so.*")) else target().prefix


def site_folders() -> list[str]:
    """Where the packages will be: from the prefix that pip installs into, or else absolute."""
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    python += "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    own = [f"{lib}/{python}/site-packages" for lib in ("lib", "lib64")]
    own.append(f"lib/{python}/dist-packages")  # of Debian's own Python
    # Outside a virtual environment, pip may install into ~/.local and not beside the packages.
    virtual = (target().prefix / "pyvenv.cfg").exists()
    inside = [target().prefix / folder for folder in own if virtual]
    used = [package.folder.parent for package in map(installed, PACKAGES) if package]
    return list(dict.fromkeys([*own, *(str(folder) for folder in used if folder not in inside)]))


def compilers() -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(len(os.sched_getaffinity(0)), memory // COMPILER_BYTES))


class Pins:
    """A provider for [[tool.dynamic-metadata]]."""

    state = ""

    def build_state(self, state: str) -> None:
        self.state = state

    def dynamic_metadata(
        self, settings: Mapping[str, object], project: Mapping[str, object]
    ) -> dict[str, list[str]]:
        if self.state == "sdist":
            return {"dependencies": [*PACKAGES, *default_requirements("module")]}
        torch, arrow = map(chosen, PACKAGES)
        # The names of Arrow's libraries hold its major and minor version.
        series = ".".join(map(str, arrow.release))
        pins = [f"torch=={torch.version}", f"pyarrow=={series}.*"]
        return {"dependencies": [*pins, *default_requirements("module")]}

    def dynamic_wheel(self, settings: Mapping[str, object]) -> dict[str, bool]:
        return {"dependencies": True}


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    if platform.system() != "Linux":
        raise SystemExit(f"winnow runs on Linux only, and this is {platform.system()}.")
    lacking = [name for name in PACKAGES if not installed(name)]
    extra = [line for name in lacking for line in default_requirements(name)]
    return [*build.get_requires_for_build_wheel(config_settings), *extra]


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(compilers()))
    ours: Settings = {
        "cmake.define.WINNOW_TORCH_DIR": str(chosen("torch").folder),
        "cmake.define.WINNOW_ARROW_DIR": str(arrow_folder()),
        "cmake.define.WINNOW_SITE_DIRS": ";".join(site_folders()),
    }
    return build.build_wheel(wheel_directory, (config_settings or {}) | ours, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    """Records the commit, since the archive has no .git."""
    settings = dict(config_settings or {})
    with tempfile.TemporaryDirectory() as scratch:
        if Path(".git").exists():
            commit = Path(scratch) / "commit"
            command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
            commit.write_bytes(subprocess.check_output(command))
            settings["sdist.exclude"] = "/cmake/commit.txt"
            settings[f"sdist.force-include.{commit}"] = "cmake/commit.txt"
        return build.build_sdist(sdist_directory, settings)


get_requires_for_build_sdist = build.get_requires_for_build_sdist
prepare_metadata_for_build_wheel = build.prepare_metadata_for_build_wheel
