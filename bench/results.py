"""What a run has measured, and the ratios that follow from it."""

import dataclasses
from typing import Any

from bench.process import Peak
from bench.timing import Settings

WINNOW = "winnow"
JOB_TITLES = {"calibrate": "REAP calibration", "score": "scoring", "generate": "generation"}
PEAKS = {"resident_bytes": "peak memory", "device_bytes": "peak GPU memory"}


@dataclasses.dataclass
class KernelTiming:
    work: str  # KERNEL/TOKENS
    by: str  # WINNOW for the tuned form
    seconds: float
    error: float | None = None  # against float64
    flops_per_second: float | None = None
    bytes_per_second: float | None = None
    extra_device_bytes: int | None = None
    settings: Settings = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class JobTiming:
    job: str  # a key of JOB_TITLES
    by: str
    seconds: float  # winnow's whole command, or a peer's work once it is loaded
    tokens: int  # read, or for generation written
    peak: Peak
    settings: Settings = dataclasses.field(default_factory=dict)
    command: str | None = None
    load_seconds: float | None = None
    loss: float | None = None  # the mean over the rows
    loss_gap: float | None = None  # from winnow's: the largest over the rows
    same_completions: int | None = None  # as winnow's


@dataclasses.dataclass
class ExportTiming:
    by: str
    seconds: float
    written_bytes: int


@dataclasses.dataclass
class RunTiming:
    """One of winnow's commands under some condition."""

    work: str
    condition: str
    seconds: float
    cpu_seconds: float
    resident_bytes: int


@dataclasses.dataclass
class NotRun:
    peer: str
    work: str
    reason: str
    failed: bool = False


@dataclasses.dataclass(frozen=True)
class Ratio:
    """Two costs, so above 1 winnow is the faster or the smaller."""

    work: str
    peer: str
    unit: str  # seconds or bytes
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


@dataclasses.dataclass
class Results:
    context: dict[str, Any]  # the command, hardware, versions, shape and data
    kernels: list[KernelTiming] = dataclasses.field(default_factory=list)
    jobs: list[JobTiming] = dataclasses.field(default_factory=list)
    exports: list[ExportTiming] = dataclasses.field(default_factory=list)  # winnow's first
    # The first timing of each work is the one that its others are set against.
    conditions: list[RunTiming] = dataclasses.field(default_factory=list)
    not_run: list[NotRun] = dataclasses.field(default_factory=list)
    failures: list[str] = dataclasses.field(default_factory=list)  # any fails the run

    def fail_with_peers(self) -> None:
        """Makes a failure of each peer that was started and failed."""
        failed = dict.fromkeys(entry.peer for entry in self.not_run if entry.failed)
        self.failures += [f"{peer} failed, and --strict was given" for peer in failed]

    def kernel_ratios(self) -> list[Ratio]:
        ours = {timing.work: timing.seconds for timing in self.kernels if timing.by == WINNOW}
        return [
            Ratio(timing.work, timing.by, "seconds", ours[timing.work], timing.seconds)
            for timing in self.kernels
            if timing.by != WINNOW and timing.work in ours
        ]

    def job_ratios(self) -> list[Ratio]:
        """A peak is the highest over the jobs that both winnow and that peer have finished."""
        ours = {timing.job: timing for timing in self.jobs if timing.by == WINNOW}
        ratios = []
        for peer in dict.fromkeys(timing.by for timing in self.jobs if timing.by != WINNOW):
            pairs = [(ours[t.job], t) for t in self.jobs if t.by == peer and t.job in ours]
            ratios += [
                Ratio(JOB_TITLES[a.job], peer, "seconds", a.seconds, b.seconds) for a, b in pairs
            ]
            for field, title in PEAKS.items():
                peaks = [(getattr(a.peak, field), getattr(b.peak, field)) for a, b in pairs]
                if peaks and all(a and b for a, b in peaks):
                    highest = max(a for a, _ in peaks), max(b for _, b in peaks)
                    ratios.append(Ratio(title, peer, "bytes", *highest))
        return ratios

    def export_ratios(self) -> list[Ratio]:
        return [
            Ratio("pruned export", timing.by, "seconds", self.exports[0].seconds, timing.seconds)
            for timing in self.exports[1:]
        ]

    def to_json(self) -> dict[str, Any]:
        ratios = [
            {"work": r.work, "peer": r.peer, "ratio": r.ratio}
            | {f"winnow_{r.unit}": r.ours, f"peer_{r.unit}": r.theirs}
            for r in self.job_ratios() + self.export_ratios() + self.kernel_ratios()
        ]
        fields = dataclasses.asdict(self)
        return {"format": 1, **fields.pop("context"), "ratios": ratios, **fields}
