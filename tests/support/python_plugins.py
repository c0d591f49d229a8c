"""The manual's Python plugins, and a way to keep one test's classes from the next."""

import contextlib
import re

import winnow_moe as winnow
from support.paths import ROOT


def guide_source():
    """All the examples of the manual, as one plugin."""
    page = (ROOT / "docs" / "python-plugins.md").read_text()
    return "\n\n".join(re.findall(r"```python\n(.*?)```", page, re.S))


@contextlib.contextmanager
def own_registrations():
    """Afterwards, the classes that were registered within it are gone."""
    before = set(winnow.registry._registered)
    try:
        yield
    finally:
        for name in {name for _, name in set(winnow.registry._registered) - before}:
            winnow.unregister(name)
