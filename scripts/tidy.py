"""Runs clang-tidy on every C++ file of a build that has not already passed unchanged.

Usage: tidy.py BUILD_DIR

Nearly all of its time goes to the libraries' headers, 45 seconds a file with LibTorch's. So files
are checked in large batches, each as one file that includes them all.
"""

import hashlib
import json
import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from includes import ROOT, closure

PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "winnow" / "tidy"
CONFIG = ROOT / ".clang-tidy"
BATCH = 120  # files at most
# A definition at the left margin: the name before its first bracket, equals sign or semicolon.
DEFINITION = re.compile(r"^[a-zA-Z][^(=\n]*?[ &*](k?[A-Z]\w*)(?: =|[(\[{;]| \{| :| final)", re.M)
PRIVATE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.M | re.S)
# Highway has a file include itself, and Oniguruma's header clashes with GoogleTest's <regex.h>.
LONERS = re.compile(r"foreach_target\.h|oniguruma\.h")
ENTRY_POINTS = {"main", "LLVMFuzzerTestOneInput"}
# A comment or a literal; or else a name, with what qualifies it.
TOKEN = re.compile(r"""//.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|(winnow::|::|\.|->)?(\w+)""")


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    marker: Path  # exists once the file has passed as it is now


def describe(path: Path, command: str, settings: str) -> Source:
    """Keeps the flags that decide what the code means, which leaves out the precompiled header."""
    words = shlex.split(command)
    flags = [word for word in words if word.startswith(("-D", "-I", "-idirafter", "-std="))]
    flags += [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]
    key = hashlib.sha256((settings + " ".join(flags).replace(str(ROOT), "")).encode())
    for file in [path, *sorted(closure(path))]:
        key.update(file.read_bytes())
    return Source(path, tuple(flags), PASSED / key.hexdigest())


def flags_of(batch: list[Source]) -> list[str]:
    return list(dict.fromkeys(flag for source in batch for flag in source.flags))


def uses_libtorch(batch: list[Source]) -> bool:
    return any(re.match(r"-isystem.*torch/include", flag) for flag in flags_of(batch))


def tolerates(group: list[Source], other: list[Source]) -> bool:
    """Whether the code of `group` ignores every macro that `other` would add to its flags."""
    flags = flags_of(other)
    for source in group:
        added = [flag for flag in flags if flag.startswith("-D") and flag not in source.flags]
        macros = [flag[2:].split("=")[0] for flag in added]
        texts = [file.read_text() for file in closure(source.path)] if macros else []
        if any(macro in text for macro in macros for text in texts):
            return False
    return True


def batches_of(sources: list[Source]) -> list[list[Source]]:
    """As few as the flags allow, and the slowest first, so that the cores finish together."""
    batches = []
    by_flags: dict[tuple[str, ...], list[Source]] = defaultdict(list)
    for source in sources:
        if LONERS.search(source.path.read_text()):
            batches.append([source])
        else:
            by_flags[source.flags].append(source)
    groups: list[list[Source]] = []
    for new in by_flags.values():
        alike = (group for group in groups if uses_libtorch(group) == uses_libtorch(new))
        if home := next((g for g in alike if tolerates(g, new) and tolerates(new, g)), None):
            home += new
        else:
            groups.append(new)
    for group in groups:
        size = math.ceil(len(group) / math.ceil(len(group) / BATCH))
        batches += [group[i : i + size] for i in range(0, len(group), size)]
    return sorted(batches, key=lambda batch: (uses_libtorch(batch), len(batch)), reverse=True)


def with_unique_names(path: Path, suffix: str) -> str:
    """The file's text with a suffix on its private names, which other files may use too."""
    text = path.read_text()
    headers = "\n".join(header.read_text() for header in closure(path) - {path})
    private = set(DEFINITION.findall("\n".join(PRIVATE.findall(text)))) | ENTRY_POINTS
    private -= set(DEFINITION.findall(headers))  # overloads of a public function
    members = private & set(re.findall(r"\w+", headers))

    def rename(token: re.Match[str]) -> str:
        qualifier, name = token.groups()
        foreign = qualifier == "::" or (qualifier in (".", "->") and name in members)
        return token[0] + suffix if name in private and not foreign else token[0]

    return TOKEN.sub(rename, text)


def run_tidy(batch: list[Source]) -> tuple[bool, str]:
    """Whether the batch passes, and the messages."""
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for index, source in enumerate(batch):
            path = source.path
            if len(batch) > 1:
                path = Path(folder + str(path))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(with_unique_names(source.path, f"_{index}"))
            lines.append(f'#include "{path}"  // NOLINT(bugprone-suspicious-include)\n')
        joined = Path(folder) / "batch.cc"
        joined.write_text("".join(lines))
        command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", str(joined)]
        command += ["--", "-ferror-limit=0", *flags_of(batch)]
        done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode == 0, (done.stdout + done.stderr).replace(folder, "")


def culprits(batch: list[Source], errors: list[str]) -> list[Source]:
    """The files that have the errors or instantiate them; none if a header is at fault."""
    by_path = {str(source.path): source for source in batch}
    found = set()
    for error in errors:
        places = re.findall(r"^(.+?):\d+:\d+: (?:error:|note: .* requested here)", error, re.M)
        named = [path for path in places if path in by_path]
        if not named:
            return []
        found.add(named[0])
    return [source for path, source in by_path.items() if path in found]


def check(batch: list[Source]) -> bool:
    passed, output = run_tidy(batch)
    messages = re.split(r"^(?=(?:.+:\d+:\d+: )?error: )", output, flags=re.M)[1:]
    errors = [message for message in messages if "[clang-diagnostic-error]" in message]
    if errors and len(batch) > 1:  # some files do not compile beside the others
        again = culprits(batch, errors)
        if not 0 < len(again) < len(batch):
            print(f"clang-tidy: halving a batch, for {errors[0].splitlines()[0]}", flush=True)
            return check(batch[: len(batch) // 2]) & check(batch[len(batch) // 2 :])
        print(
            f"clang-tidy: checking {len(again)} apart, for {errors[0].splitlines()[0]}", flush=True
        )
        output = "".join(message for message in messages if message not in errors)
        passed = check(again) and not output
    if not passed:
        print(output, flush=True)
        return False
    for source in batch:
        source.marker.touch()
    return True


def files_of(compiled: Path) -> list[Path]:
    """The C++ sources that one command compiles. CMake joins a folder's by including them."""
    if compiled.parent.name == "Unity":
        return [Path(name) for name in re.findall(r'#include "(.*)"', compiled.read_text())]
    return [compiled] if compiled.suffix == ".cc" else []


def commands_of(build: Path) -> list[tuple[str, list[Path]]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    return [(entry["command"], files_of(Path(entry["file"]))) for entry in entries]


def main(build: Path) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    settings = version.split("Host CPU")[0] + CONFIG.read_text()
    sources = [
        describe(path, command, settings) for command, paths in commands_of(build) for path in paths
    ]
    batches = batches_of([source for source in sources if not source.marker.exists()])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = all(list(pool.map(check, batches)))
    print(f"clang-tidy: checked {sum(map(len, batches))} of {len(sources)} files")
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
