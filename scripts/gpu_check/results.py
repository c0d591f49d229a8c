"""What each part came to. A part has a folder, with its steps' logs and then a `result.json`."""

import dataclasses
import json
import re
from pathlib import Path

from gpu_check.parts import Part

LOG_LINES = 12  # of a failed step, in the summary
ERROR = re.compile(r" error: |CMake Error|^E  |: Failure$|^FAILED tests|^=+ (Invalid|Error|Uninit)")


@dataclasses.dataclass(frozen=True)
class Result:
    seconds: float
    faults: dict[str, str]  # by step

    def save(self, folder: Path) -> None:
        write_atomically(folder / "result.json", json.dumps(dataclasses.asdict(self), indent=2))


def write_atomically(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(text)
    partial.replace(path)


def read_result(folder: Path) -> Result | None:
    path = folder / "result.json"
    return Result(**json.loads(path.read_text())) if path.exists() else None


def figures_in(folder: Path) -> list[str]:
    path = folder / "bench.json"
    written = json.loads(path.read_text()) if path.exists() else {}
    figures = [
        f"{t['verdict']}: {t['what']}"
        + ("" if t["measured"] is None else f": {t['measured']:.4g}{t['unit']}")
        + f" ({t['relation']} {t['goal']:g})"
        for t in written.get("targets", [])
    ]
    absent = dict.fromkeys(entry["peer"] for entry in written.get("not_run", []))
    return figures + ([f"peers that did not run: {'; '.join(absent)}"] if absent else [])


def excerpt_of(log: Path) -> list[str]:
    """Its first errors, or else its end."""
    lines = log.read_text(errors="replace").splitlines()
    return list(dict.fromkeys(filter(ERROR.search, lines)))[:LOG_LINES] or lines[-LOG_LINES:]


def summarize(title: str, parts: list[Part], root: Path) -> str:
    """For each failed part some lines of a log, and then a line for every part."""
    excerpts, lines = [], [title]
    for part in parts:
        folder = root / part.name
        result = read_result(folder)
        if result is None:
            lines.append(f"{part.name:<12} not run")
            continue
        lines.append(
            f"{part.name:<12} {'FAILED' if result.faults else 'passed'} in {result.seconds:.0f} s"
        )
        details = [f"{step}: {fault}" for step, fault in result.faults.items()] + figures_in(folder)
        lines += [f"  {detail}" for detail in details]
        for step in list(result.faults)[:1]:
            log = folder / f"{step}.log"
            excerpts += [f"From {log}:", *(f"  {line[:200]}" for line in excerpt_of(log)), ""]
    return "\n".join([*excerpts, *lines]) + "\n"
