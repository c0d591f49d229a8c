"""The token ids of the whole jobs."""

import dataclasses
import json
import random
from pathlib import Path
from typing import Self

from bench.checkpoint import POCKET, Checkpoint
from bench.errors import InputError
from bench.options import Options
from bench.process import ROOT, run_winnow
from bench.setting import Runtime, Shape

Rows = list[list[int]]
FILES = {"calibrate": "calibration.jsonl", "score": "evaluation.jsonl", "generate": "prompts.jsonl"}
LONGEST_ROW = 2048  # where `winnow calibrate` cuts by default
RANDOM_PROMPT_LENGTH = 32
# On a CPU the peers take seconds for each row, unless the model has very few parameters.
CPU_ROWS = 16
SMALL_MODEL = 100_000_000


@dataclasses.dataclass(frozen=True)
class Task:
    job: str  # calibrate, score or generate
    rows: Rows
    new_tokens: int = 0  # for each row, whether or not it reaches a stop token

    @property
    def tokens(self) -> int:
        """Those read, or for generation those written."""
        return len(self.rows) * self.new_tokens or sum(map(len, self.rows))

    @property
    def longest(self) -> int:
        return max(map(len, self.rows))

    def sample(self, tokens: int, new_tokens: int) -> Self:
        """A smaller task: the first rows, up to about that many tokens."""
        rows = self.rows[: max(1, tokens // self.longest)]
        return dataclasses.replace(self, rows=rows, new_tokens=min(self.new_tokens, new_tokens))


@dataclasses.dataclass(frozen=True)
class Answer:
    """What a task gave, for each of its rows."""

    losses: list[float] = dataclasses.field(default_factory=list)
    completions: Rows = dataclasses.field(default_factory=list)


def make_tasks(
    options: Options, checkpoint: Checkpoint, shape: Shape, runtime: Runtime
) -> tuple[list[Task], str]:
    """The three tasks, and where their ids are from."""
    folder = options.data
    if not folder and checkpoint.folder == POCKET:
        folder = ROOT / "tests" / "data" / "oracle"
    most = CPU_ROWS if not runtime.on_gpu and checkpoint.parameters > SMALL_MODEL else None
    limits = {
        "calibrate": options.calibration_rows or most,
        "score": options.evaluation_rows or most,
        "generate": options.batch,
    }
    tasks = []
    for job, limit in limits.items():
        if folder:
            rows = read_ids(folder / FILES[job], options, checkpoint)[:limit]
            rows = [ids[:LONGEST_ROW] for ids in rows]
        else:
            # On a GPU it takes many rows to outweigh the upload of the weights.
            count = limit or (256 if runtime.on_gpu else CPU_ROWS)
            length = RANDOM_PROMPT_LENGTH if job == "generate" else shape.positions
            rows = random_ids(job, count, length, checkpoint.vocabulary)
        tasks.append(fit(job, rows, options.new_tokens, checkpoint.context))
    if not folder:
        return tasks, "seeded random ids"
    return tasks, str(options.data or folder.relative_to(ROOT))


def fit(job: str, rows: Rows, new_tokens: int, context: int) -> Task:
    """Cuts rows to the model's context, and drops those with nothing to predict."""
    if job != "generate":
        new_tokens = 0
    elif new_tokens >= context:
        raise InputError(f"--new-tokens {new_tokens}: the model has a context of {context}")
    rows = [ids[: context - new_tokens] for ids in rows if len(ids) > (job == "score")]
    if not rows:
        raise InputError(f"no row is long enough to {job}")
    return Task(job, rows, new_tokens)


def read_ids(path: Path, options: Options, checkpoint: Checkpoint) -> Rows:
    """Of rows of any kind that winnow reads."""
    printed, _ = run_winnow(
        [options.build / "winnow", "tokenize", checkpoint.folder, "--data", path]
    )
    return [json.loads(line)["input_ids"] for line in printed.splitlines()]


def write_ids(path: Path, rows: Rows) -> Path:
    path.write_text("".join(json.dumps({"input_ids": ids}) + "\n" for ids in rows))
    return path


def random_ids(seed: str, count: int, length: int, vocabulary: int) -> Rows:
    draw = random.Random(seed)
    return [draw.choices(range(vocabulary), k=length) for _ in range(count)]
