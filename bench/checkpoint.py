"""The checkpoint that the whole jobs run on: the user's, or random weights of the shape."""

import dataclasses
import json
import tempfile
from pathlib import Path

from bench.cache import fingerprint, make_once
from bench.errors import InputError, Unsupported
from bench.options import Options
from bench.process import ROOT, call, run_winnow
from bench.setting import Runtime, Shape

POCKET = ROOT / "models" / "pocket-moe"
BUILT_IN_FAMILIES = {
    "pocket-moe": "qwen3_moe",
    "granite-1b": "granitemoe",
    "qwen3-30b-a3b": "qwen3_moe",
}


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    title: str
    folder: Path
    vocabulary: int
    context: int
    layers: int
    parameters: int


def choose_checkpoint(options: Options, shape: Shape, runtime: Runtime) -> Checkpoint:
    model = options.model or (
        shape.model if runtime.on_gpu or options.resizes_model else "pocket-moe"
    )
    title = model
    if model == "pocket-moe" and not options.resizes_model:
        model = str(POCKET)
    elif options.resizes_model or model in BUILT_IN_FAMILIES or Path(model).is_file():
        title = f"random weights shaped as {model}" + (
            " and resized" if options.resizes_model else ""
        )
        model = str(random_checkpoint(options, shape, runtime))
    found = json.loads(run_winnow([options.build / "winnow", "inspect", model, "--json"])[0])
    if "shards" not in found:
        download(options, model)
    sizes = (found[key] for key in ("vocab_size", "context", "layers", "parameters"))
    return Checkpoint(title, Path(found["path"]).resolve(), *sizes)


def download(options: Options, model: str) -> None:
    """Only a command that runs a model fetches its weights."""
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "row.jsonl")
        data.write_text('{"input_ids": [0, 0]}\n')
        out = Path(scratch, "scores.jsonl")
        run_winnow([options.build / "winnow", "score", model, "--data", data, "--out", out])


def random_checkpoint(
    options: Options, shape: Shape, runtime: Runtime, hollow: bool = False
) -> Path:
    """If `hollow`, the weights are zeros that take no disk, and are no good for timing."""
    writer = ROOT / "bench" / "peers" / "random_model.py"
    key = fingerprint(dataclasses.replace(shape, tokens=0, rows=0, positions=0), writer.read_text())
    folder = options.cache / f"{'hollow' if hollow else 'random'}-{key}"
    function, log = "bench.peers.random_model:write", options.cache / "logs" / "random-model.log"
    try:
        failure = make_once(
            folder,
            0 if hollow else 2 * shape.parameters,
            lambda out: call(function, shape, runtime, hollow, out, log=log, runtime=runtime),
        )
    except Unsupported as error:
        raise Unsupported(f"{error}; --layers makes it smaller") from None
    if failure:
        raise InputError(f"random weights could not be made: {failure.problem}")
    return folder
