"""What the tests need to call winnow within their own process."""

import contextlib
import os
import sys
import tempfile
from unittest import mock

from winnow_moe._options import Caller

# Keywords for winnow.load() and winnow.run().
EXACT = {"device": "cpu", "dtype": "float32", "quiet": True}


class Listener:
    """A reporter that prints as the command line does, or keeps the lines in `said`."""

    def __init__(self, said=None):
        self.said = said

    def note(self, text):
        if self.said is None:
            print(text, file=sys.stderr)
        else:
            self.said.append(text)

    def warn(self, text):
        self.note("warning: " + text)

    def begin(self, label, total, done):
        self.note(label)


def caller(said=None, **runtime):
    """The first argument of winnow_internals' functions."""
    return Caller(**runtime, reporter=Listener(said))


@contextlib.contextmanager
def surroundings(variables, cwd=None, only_these=False):
    """The environment and the working directory that a new process would be given."""
    before = os.getcwd()
    with mock.patch.dict(os.environ, {k: str(v) for k, v in variables.items()}, clear=only_these):
        os.chdir(cwd or before)
        try:
            yield
        finally:
            os.chdir(before)


@contextlib.contextmanager
def captured(descriptor):
    """Gives a function that returns what has been written to the descriptor within the block."""
    with tempfile.TemporaryFile() as file:
        saved = os.dup(descriptor)
        os.dup2(file.fileno(), descriptor)
        try:
            yield lambda: os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode()
        finally:
            os.dup2(saved, descriptor)
            os.close(saved)
