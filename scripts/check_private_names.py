"""Fails if a file uses a name that is private to another file with which it is compiled.

Usage: check_private_names.py BUILD_DIR

The files of a folder are compiled as one (cmake/Unity.cmake). The compiler reports a name that two
of them define. But where one calls a public function, and another has a private one of that name,
it may silently call the private one.
"""

import re
import sys
from pathlib import Path

from includes import ROOT
from tidy import DEFINITION, PRIVATE, TOKEN, commands_of


def clashes(files: list[Path]) -> list[str]:
    texts = {file: file.read_text() for file in files}
    used = {
        file: {name for qualifier, name in TOKEN.findall(text) if not qualifier}
        for file, text in texts.items()
    }
    return [
        f"{other.relative_to(ROOT)} uses {name}, which is private to {file.name}; rename that one"
        for file, text in texts.items()
        for name in sorted(set(DEFINITION.findall("\n".join(PRIVATE.findall(text)))))
        for other in files
        if other != file and name in used[other] and not re.fullmatch(r"[A-Z_]+", name)
    ]


if __name__ == "__main__":
    found = [clash for _, files in commands_of(Path(sys.argv[1])) for clash in clashes(files)]
    sys.exit("\n".join(found) or 0)
