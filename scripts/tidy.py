"""Runs clang-tidy on every C++ file of a build that has not already passed unchanged.

Usage: tidy.py BUILD_DIR
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import ROOT, closure

PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "winnow" / "tidy"


def flags_of(command: str) -> list[str]:
    """What decides the meaning of the code, less GCC's precompiled header."""
    words = shlex.split(command)
    kept = [word for word in words if word.startswith(("-D", "-I", "-std="))]
    return kept + [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]


def check(source: Path, flags: list[str], settings: str) -> bool:
    key = hashlib.sha256((settings + " ".join(flags).replace(str(ROOT), "")).encode())
    for path in [source, *sorted(closure(source))]:
        key.update(path.read_bytes())
    marker = PASSED / key.hexdigest()
    if marker.exists():
        return True
    command = ["clang-tidy", "--quiet", str(source), "--", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
        return False
    marker.touch()
    return True


def main(build: Path) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    settings = version.split("Host CPU")[0] + (ROOT / ".clang-tidy").read_text()
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = {
        Path(e["file"]): flags_of(e["command"]) for e in entries if e["file"].endswith(".cc")
    }
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: check(source, sources[source], settings), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
