"""Checks the project's structure by its includes.

A folder includes only from rows below its own. Some folders stay free of LibTorch. Built-in methods
and statistics use only what a plugin can, and leave ranks, savepoints and eviction to the engine.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from includes import ROOT, closure, includes

ROWS = [
    ["python"],
    ["cli"],
    ["commands"],
    ["experiments"],
    ["report"],
    ["pruning", "merging", "repair", "eval"],
    ["strategy"],
    ["calibration"],
    ["engine"],
    ["model"],
    ["checkpoint", "text"],
    ["distributed"],
    ["ops"],
    ["hub"],
    ["cuda", "io"],
]
ROW_OF = {folder: index for index, row in enumerate(ROWS) for folder in row}
WITHOUT_LIBTORCH = ("cli/", "report/", "text/", "ops/cpu/", "cuda/", "hub/", "io/")
METHODS = (
    *("pruning/", "merging/", "repair/"),
    *("calibration/statistics/", "eval/metrics/", "eval/checkers/"),
)
ENGINE_WORDS = re.compile(r"Rank|\branks?\b|Lead\b|[Ss]avepoint|[Ee]vict")


def installed_headers() -> set[str]:
    script = (ROOT / "cmake" / "Install.cmake").read_text()
    (listed,) = re.findall(r"set\(public_headers(.*?)\)", script, re.S)
    return set(listed.split())


def faults(path: Path, installed: set[str]) -> Iterator[str]:
    name = str(path.relative_to(ROOT))
    folder = name.split("/")[0]
    for included in (text[1:] for text in includes(path) if text.startswith('"')):
        other = included.split("/")[0]
        if other != folder and ROW_OF.get(other, -1) <= ROW_OF[folder]:
            yield f"{name}: includes {included}, which is not in a row below {folder}/"
        is_neighbour = (ROOT / included).parent == path.parent
        must_be_installed = name in installed or (name.startswith(METHODS) and not is_neighbour)
        if must_be_installed and included not in installed:
            yield f"{name}: includes {included}, which is not an installed header"
    if name.startswith(METHODS) and (word := ENGINE_WORDS.search(path.read_text())):
        yield f"{name}: says '{word[0]}', but ranks, savepoints and eviction are the engine's"
    if name.startswith(WITHOUT_LIBTORCH) and any(
        text.startswith(("<ATen/", "<c10/", "<torch/"))
        for file in closure(path)
        for text in includes(file)
    ):
        yield f"{name}: includes LibTorch"


def main() -> str | None:
    installed = installed_headers()
    paths = [path for folder in ROW_OF for path in sorted((ROOT / folder).rglob("*"))]
    sources = [path for path in paths if path.suffix in (".cc", ".h", ".cu", ".cuh")]
    return "\n".join(fault for path in sources for fault in faults(path, installed)) or None


if __name__ == "__main__":
    sys.exit(main())
