"""Whole jobs: winnow's commands, and the same work by its peers."""

import dataclasses
import json
import shlex
import statistics
import tempfile
from pathlib import Path

from bench.cache import fingerprint, make_once, read_through
from bench.checkpoint import Checkpoint, choose_checkpoint
from bench.errors import Unsupported, WinnowFailed
from bench.machine import bfloat16_instructions
from bench.options import Options
from bench.process import ROOT, Outcome, call, run_winnow, say
from bench.results import JOB_TITLES, WINNOW, JobTiming, NotRun, Results
from bench.roster import obstacle
from bench.setting import Runtime, Shape
from bench.timing import Effort, Settings, median_time
from bench.workload import FILES, Answer, Task, make_tasks, write_ids

ENGINES = {
    "transformers": "bench.peers.transformers_engine:TransformersEngine",
    "llama.cpp": "bench.peers.llama_engine:LlamaEngine",
}
# How far a row's mean loss may be from winnow's, by the coarser of the two types.
LOSS_TOLERANCE = {"float32": 1e-3, "float16": 2e-2, "bfloat16": 5e-2}
TRIAL_LAYERS = 2  # a peer's settings are searched on the model's first layers


class Jobs:
    """Each job is run by everyone in turn, so that its timings are close together."""

    def __init__(self, options: Options, shape: Shape, runtime: Runtime, results: Results) -> None:
        self.options, self.results = options, results
        self.checkpoint: Checkpoint = choose_checkpoint(options, shape, runtime)
        self.runtime = with_choice_of_type(runtime, options, self.checkpoint.folder)
        self.tasks, data = make_tasks(options, self.checkpoint, shape, runtime)
        self.effort = Effort(options.repeats, 0 if options.quick else 3)
        calibration, evaluation, prompts = self.tasks
        results.context["workload"] = {
            "model": self.checkpoint.title,
            "layers": self.checkpoint.layers,
            "data": data,
            "calibration_rows": len(calibration.rows),
            "calibration_tokens": calibration.tokens,
            "evaluation_rows": len(evaluation.rows),
            "evaluation_tokens": evaluation.tokens,
            "batch": len(prompts.rows),
            "prompt_tokens": sum(map(len, prompts.rows)),
            "new_tokens": prompts.new_tokens,
        }

    def run(self) -> None:
        ready = {peer: found for peer in ENGINES if (found := self.prepare_peer(peer))}
        self.time_start()
        for task in self.tasks:
            timing, ours = self.time_winnow(task, WINNOW, self.runtime)
            self.results.jobs.append(timing)
            # Without those instructions, winnow's two types run on the same units.
            for dtype in self.runtime.other_dtypes if bfloat16_instructions() else ():
                other = dataclasses.replace(self.runtime, dtype=dtype)
                timing, theirs = self.time_winnow(task, f"{WINNOW} in {dtype}", other)
                add_compared(self.results, timing, ours, theirs, LOSS_TOLERANCE["bfloat16"])
            for peer, (weights, settings) in ready.items():
                self.time_peer(peer, weights, task, settings.get(task.job, {}), ours)

    def time_start(self) -> None:
        start = [str(self.options.build / "winnow"), "--version"]  # which warms its libraries too
        seconds, _ = median_time(lambda: run_winnow(start), Effort(3, 0))
        self.results.context["winnow_start_seconds"] = seconds

    def time_winnow(self, task: Task, name: str, runtime: Runtime) -> tuple[JobTiming, Answer]:
        say(f"timing {name}: {JOB_TITLES[task.job]}")
        read_through(self.checkpoint.folder)
        with tempfile.TemporaryDirectory() as scratch:
            data, out = write_ids(Path(scratch, FILES[task.job]), task.rows), Path(scratch, "out")
            flags = {
                "calibrate": f"--for reap --max-length {task.longest} --data",
                "score": "--data",
                "generate": f"--batch {len(task.rows)} --max-new-tokens {task.new_tokens} "
                "--ignore-stop --prompts",
            }[task.job].split()
            command = [str(self.options.build / "winnow"), task.job, str(self.checkpoint.folder)]
            command += [*flags, str(data), "--out", str(out), *runtime.flags()]
            command += ["--force", "--quiet", "--json"]
            seconds, (summary, peak) = median_time(
                lambda: run_winnow(command, self.runtime.gpu_uuid), self.effort
            )
            answer = read_answer(task, out)
        if fallbacks := json.loads(summary).get("kernel_fallbacks"):
            raise WinnowFailed(f"`winnow {task.job}` fell back from {', '.join(fallbacks)}")
        expected = task.tokens - (len(task.rows) if task.job == "score" else 0)
        if (done := json.loads(summary)["tokens"]) != expected:
            raise WinnowFailed(f"`winnow {task.job}` did {done} tokens of {expected}")
        shown = shlex.join(command).replace(f"{scratch}/", "")
        timing = JobTiming(
            task.job, name, seconds, task.tokens, peak, {"dtype": runtime.dtype}, shown
        )
        timing.loss = statistics.fmean(answer.losses) if answer.losses else None
        return timing, answer

    def prepare_peer(self, peer: str) -> tuple[Path, dict[str, Settings]] | None:
        """The weights that it loads and its best settings for each job, if it can run."""
        if reason := obstacle(peer, self.runtime.on_gpu, self.options.skip):
            self.leave_out(peer, self.tasks, reason, failed=False)
            return None
        weights = self.weights_for(peer, self.checkpoint.layers)
        if not weights:
            return None
        if self.options.quick:
            return weights, {}
        layers = min(TRIAL_LAYERS, self.checkpoint.layers)
        if not (trial := self.weights_for(peer, layers)):
            return None
        say(f"searching for the best settings of {peer}")
        outcome = self.call(peer, "tune", trial, layers, self.tasks)
        if outcome.problem:
            self.leave_out(peer, self.tasks, outcome.problem, outcome.failed)
            return None
        return weights, outcome.values[0]

    def weights_for(self, peer: str, layers: int) -> Path | None:
        folder = self.checkpoint.folder
        if peer != "llama.cpp":
            return folder
        sources = [*sorted(folder.iterdir()), ROOT / "bench" / "peers" / "gguf_file.py"]
        key = fingerprint(layers, [(f, f.stat().st_size, f.stat().st_mtime_ns) for f in sources])
        path = self.options.cache / f"{key}.gguf"
        size = 2 * self.checkpoint.parameters * layers // self.checkpoint.layers
        function, log = "bench.peers.gguf_file:write", self.options.cache / "logs" / "gguf.log"
        try:
            failure = make_once(
                path, size, lambda out: call(function, folder, layers, self.runtime, out, log=log)
            )
        except Unsupported as error:
            self.leave_out(peer, self.tasks, str(error), failed=False)
            return None
        if failure:
            self.leave_out(peer, self.tasks, str(failure.problem), failure.failed)
        return None if failure else path

    def time_peer(
        self, peer: str, weights: Path, task: Task, settings: Settings, ours: Answer
    ) -> None:
        say(f"timing {peer}: {JOB_TITLES[task.job]}")
        read_through(weights)
        layers = self.checkpoint.layers
        outcome = self.call(
            peer, "measure", weights, layers, task, settings, self.effort, job=task.job
        )
        if outcome.problem:
            self.leave_out(peer, [task], outcome.problem, outcome.failed)
            return
        seconds, load_seconds, settings, theirs = outcome.values[0]
        timing = JobTiming(task.job, peer, seconds, task.tokens, outcome.peak, settings)
        timing.load_seconds = load_seconds
        dtypes = [self.runtime.dtype, str(settings.get("dtype", "float16"))]  # llama.cpp's
        add_compared(
            self.results, timing, ours, theirs, max(map(LOSS_TOLERANCE.__getitem__, dtypes))
        )

    def call(self, peer: str, function: str, *arguments: object, job: str = "search") -> Outcome:
        log = self.options.cache / "logs" / f"{peer}-{job}.log"
        name = f"bench.peers.engine:{function}"
        return call(name, ENGINES[peer], self.runtime, *arguments, log=log, runtime=self.runtime)

    def leave_out(self, peer: str, tasks: list[Task], reason: str, failed: bool) -> None:
        say(f"{peer} is not run: {reason}")
        self.results.not_run += [NotRun(peer, JOB_TITLES[t.job], reason, failed) for t in tasks]


def with_choice_of_type(runtime: Runtime, options: Options, folder: Path) -> Runtime:
    """Unless --dtype fixes it, a CPU gets winnow's default for this model, and the other to try."""
    if options.dtype != "auto" or runtime.on_gpu:
        return runtime
    printed, _ = run_winnow([options.build / "winnow", "inspect", folder, "--device=cpu", "--json"])
    dtype = json.loads(printed)["device"].rpartition(" in ")[2]
    others = tuple(other for other in ("float32", "bfloat16") if other != dtype)
    return dataclasses.replace(runtime, dtype=dtype, other_dtypes=others)


def read_answer(task: Task, out: Path) -> Answer:
    if task.job == "calibrate":
        return Answer()
    with out.open() as lines:
        rows = [json.loads(line) for line in lines]
    if task.job == "generate":
        return Answer(completions=[row["completion_ids"] for row in rows])
    if any(row["nll"] is None for row in rows):
        raise WinnowFailed("`winnow score` gave a row no finite loss")
    return Answer(losses=[row["nll"] for row in rows])


def add_compared(
    results: Results, timing: JobTiming, ours: Answer, theirs: Answer, tolerance: float
) -> None:
    """Adds a peer's timing, and a failure if its losses show that it computes something else.

    Greedy completions part for good at the first near tie, so those are only counted.
    """
    if ours.completions:
        same = sum(a == b for a, b in zip(ours.completions, theirs.completions, strict=True))
        timing = dataclasses.replace(timing, same_completions=same)
    if ours.losses:
        gaps = [abs(a - b) for a, b in zip(ours.losses, theirs.losses, strict=True)]
        timing = dataclasses.replace(
            timing, loss=statistics.fmean(theirs.losses), loss_gap=max(gaps)
        )
        if max(gaps) > tolerance:
            results.failures.append(
                f"winnow and {timing.by} disagree, so their times are not comparable: "
                f"the losses of row {gaps.index(max(gaps)) + 1} are {max(gaps):.2g} apart, "
                f"and {tolerance} is allowed"
            )
    results.jobs.append(timing)
