"""The child's side of bench.process.call(): `python -m bench.worker REQUEST REPLIES`."""

import pickle
import pkgutil
import sys
import traceback
from pathlib import Path

from bench.errors import Unsupported, summarize


def serve(request: Path, replies: Path) -> None:
    with replies.open("wb", buffering=0) as file:
        try:
            function, arguments = pickle.loads(request.read_bytes())
            for value in pkgutil.resolve_name(function)(*arguments):
                file.write(pickle.dumps(value))
        except Unsupported as error:
            file.write(pickle.dumps(error))
        except Exception as error:
            traceback.print_exc()
            # Its own class would make the parent import the peer.
            file.write(pickle.dumps(RuntimeError(summarize(error))))


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]))
