"""The targets for scoring and for one layer of calibration, from the kernels' benchmarks."""

import dataclasses

from bench.kernels import time_kernel_peers, time_kernels
from bench.options import Options
from bench.results import WINNOW, KernelTiming, Results
from bench.setting import Runtime, Shape
from bench.targets.target import Target, quotient


def time_only(
    names: str, options: Options, shape: Shape, runtime: Runtime, results: Results
) -> None:
    """Times the tuned kernels whose names match the pattern `names`, and their peers."""
    flags = [f"--benchmark_filter=^({names})/.*/tuned", *options.google_flags]
    options = dataclasses.replace(options, only=["kernels"], google_flags=flags)
    own = Results({})  # or the peers of an earlier target's kernels would be timed again
    time_kernels(options, runtime, own)
    time_kernel_peers(options, shape, runtime, own)
    results.kernels += own.kernels
    results.not_run += own.not_run
    results.failures += own.failures


def timings_of(kernel: str, results: Results) -> dict[str, KernelTiming]:
    return {t.by: t for t in results.kernels if t.work.startswith(f"{kernel}/")}


def judge_scoring(results: Results) -> list[Target]:
    targets = []
    for kernel, ratio, mebibytes in [("score", 1.10, 64), ("compare", 1.32, 1024)]:
        peers = timings_of(kernel, results)
        ours = peers.pop(WINNOW, None)
        seconds, extra = (ours.seconds, ours.extra_device_bytes) if ours else (None, None)
        # Only a bare product has no result whose error could be taken.
        bare = min((t.seconds for t in peers.values() if t.error is None), default=None)
        best = min((t.seconds for t in peers.values() if t.error is not None), default=None)
        targets += [
            Target(
                f"{kernel}: time over the bare products'",
                quotient(seconds, bare),
                "at most",
                ratio,
                "x",
            ),
            Target(f"{kernel}: extra memory", quotient(extra, 2**20), "under", mebibytes, " MiB"),
        ]
        if kernel == "score":
            targets.append(
                Target(
                    "score: time over that of the fastest peer that ran",
                    quotient(seconds, best),
                    "under",
                    1,
                    "x",
                )
            )
    return targets


def judge_calibration(results: Results) -> list[Target]:
    layer = {by: t.seconds for by, t in timings_of("layer", results).items()}
    speed = quotient(layer.get("transformers, no statistics"), layer.get(WINNOW))
    merging = timings_of("merging-layer", results).get(WINNOW)
    milliseconds = merging.seconds * 1e3 if merging else None
    return [
        Target(
            "a layer with REAP's statistics: speed over transformers'", speed, "at least", 2.2, "x"
        ),
        Target("a layer with all merge statistics", milliseconds, "at most", 32, " ms"),
    ]


def scoring(options: Options, shape: Shape, runtime: Runtime, results: Results) -> list[Target]:
    time_only("(tiled-)?(score|compare)", options, shape, runtime, results)
    return judge_scoring(results)


def calibration(options: Options, shape: Shape, runtime: Runtime, results: Results) -> list[Target]:
    """The kernels of which a layer is made are timed too, to show where its time goes."""
    layers = "layer|merging-layer|layer-step"
    parts = "product|add-norm|rotary|(packed|cached)-attention|route|experts|activations|combine"
    time_only(f"{layers}|{parts}", options, shape, runtime, results)
    return judge_calibration(results)
