"""Where the tests find the build and their data."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WINNOW_BUILD", ROOT / "build")).resolve()
POCKET = ROOT / "models" / "pocket-moe"
ORACLE = ROOT / "tests" / "data" / "oracle"
RELEASE_1 = ROOT / "tests" / "data" / "release-1"
PACKAGES = BUILD / "python"  # winnow_moe and winnow_internals
