"""`python -m winnow_moe`: the commands of the program `winnow`, which then take Python plugins."""

import os
import signal
import sys
from types import FrameType

from winnow_moe import _core
from winnow_moe._options import Caller


class _Signalled(BaseException):
    """Ends the work, which removes its unfinished outputs on the way out."""


def _raise(number: int, frame: FrameType | None) -> None:
    raise _Signalled(number)


def main() -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup stays in force
            signal.signal(number, _raise)
    words = [os.fsencode(word) for word in ["winnow", *sys.argv[1:]]]
    try:
        return _core.run_command(Caller(), words, owns_process=True)  # type: ignore[arg-type]
    except _Signalled as signalled:
        signal.signal(signalled.args[0], signal.SIG_DFL)
        signal.raise_signal(signalled.args[0])
        raise


if __name__ == "__main__":
    sys.exit(main())
