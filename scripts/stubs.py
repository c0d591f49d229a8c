"""Writes the type stubs of winnow_moe._core from the built module, which must be on PYTHONPATH.

With --check, it fails instead if the stubs in the tree are not the ones that it would write.
"""

import difflib
import subprocess
import sys
import tempfile
from pathlib import Path

from includes import ROOT

STUBS = ROOT / "python" / "winnow_moe" / "_core.pyi"
HEADER = """# Written by `make stubs` from python/core/. Do not edit it.
# ruff: noqa
# mypy: allow-any-generics
"""


def generated() -> str:
    with tempfile.TemporaryDirectory() as folder:
        generate = ["pybind11_stubgen", "--exit-code", "--output-dir", folder, "winnow_moe._core"]
        subprocess.run([sys.executable, "-m", *generate], check=True)
        text = HEADER + Path(folder, "winnow_moe", "_core.pyi").read_text()
    tidy = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(STUBS)]
    return subprocess.run(tidy, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def main() -> str | None:
    text = generated()
    if "--check" not in sys.argv:
        STUBS.write_text(text)
    elif text != STUBS.read_text():
        changes = difflib.unified_diff(STUBS.read_text().splitlines(), text.splitlines())
        return "\n".join([*changes, f"{STUBS}: differs from the module; run `make stubs`"])
    return None


if __name__ == "__main__":
    sys.exit(main())
