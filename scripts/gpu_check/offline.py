"""Takes the libraries that a GPU host may lack to one that has no network.

docs/gpu.md lists what the host must have itself.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from includes import ROOT

PACK = ROOT / ".gpu"
# librsvg needs too many other libraries, so the host builds without it.
PACKAGES = (
    "libabsl-dev libbenchmark-dev libcli11-dev libgloo-dev libgmock-dev libgtest-dev libhwy-dev "
    "libonig-dev libutf8proc-dev libyaml-cpp-dev nlohmann-json3-dev pkgconf-bin libpkgconf3"
)
# These have versions in scripts/requirements/. Their own needs are PyTorch's, or WHEELS_WITH_NEEDS.
PINNED_WHEELS = ["compressed-tensors", "cut-cross-entropy", "liger-kernel"]
WHEELS_WITH_NEEDS = ["loguru", "pydantic"]


def with_libraries(packages: list[str]) -> list[str]:
    """Adds the shared libraries, on whose exact versions the -dev packages depend."""
    shown = subprocess.check_output(
        ["apt-cache", "show", "--no-all-versions", *packages], text=True
    )
    needs = " ".join(line for line in shown.splitlines() if line.startswith("Depends:"))
    return sorted({*packages, *re.findall(r"(lib[\w.+-]+) \(= ", needs)})


def pinned(name: str) -> str:
    lists = "".join(path.read_text() for path in (ROOT / "scripts" / "requirements").iterdir())
    return f"{name}=={re.findall(rf'^{name}[^=]*==([0-9.]+)', lists, re.M)[0]}"


def pack(python_version: str) -> None:
    """Downloads Debian packages, and wheels for that Python, into PACK, which must not exist."""
    with tempfile.TemporaryDirectory(dir=ROOT, prefix=f"{PACK.name}-") as scratch:
        folder = Path(scratch, "pack")
        folder.mkdir()
        apt = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download"]
        subprocess.run([*apt, *with_libraries(PACKAGES.split())], cwd=folder, check=True)
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:"]
        pip += ["--python-version", python_version, "--dest", str(folder)]
        subprocess.run([*pip, "--no-deps", *map(pinned, PINNED_WHEELS)], check=True)
        subprocess.run([*pip, *WHEELS_WITH_NEEDS], check=True)
        folder.rename(PACK)


def unpack(folder: Path) -> None:
    """Unpacks PACK into `folder`, unless that is there already. It installs nothing."""
    if folder.exists():
        return
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for package in PACK.glob("*.deb"):
        subprocess.run(["dpkg", "--extract", package, partial], check=True)
    for wheel in PACK.glob("*.whl"):
        shutil.unpack_archive(wheel, partial / "python", "zip")
    for file in partial.rglob("*.pc"):
        file.write_text(re.sub(r"(=|-[IL])/usr\b", rf"\1{folder}/usr", file.read_text()))
    partial.rename(folder)


def environment_for(folder: Path) -> dict[str, str]:
    """The variables with which builds and programs find what unpack() put into `folder`."""
    added = {
        "CMAKE_PREFIX_PATH": [folder / "usr"],
        "LD_LIBRARY_PATH": list(folder.glob("usr/lib/*-linux-gnu")),
        "PYTHONPATH": [folder / "python"],
    }
    paths = {
        name: os.pathsep.join(filter(None, [*map(str, first), os.environ.get(name)]))
        for name, first in added.items()
    }
    return paths | {"PKG_CONFIG": str(folder / "usr" / "bin" / "pkgconf")}
