"""PyTorch on the benchmark's device."""

from collections.abc import Callable, Iterator

import torch

from bench.setting import Runtime
from bench.timing import Effort, median_time

# On a GPU calls are queued back to back for about this long, as Google Benchmark's loop would.
BURST_SECONDS = 0.02
LONG_SECONDS = 1


def describe(device: str) -> Iterator[tuple[int, dict[str, object]]]:
    """LibTorch's default number of threads, and the GPU if `device` is one."""
    gpu: dict[str, object] = {}
    if device != "cpu":
        found = torch.cuda.get_device_properties(device)
        gpu = {
            "gpu": found.name,
            "gpu_memory_bytes": found.total_memory,
            "compute_capability": f"{found.major}.{found.minor}",
            "cuda": torch.version.cuda,
            "gpu_uuid": f"GPU-{found.uuid}",
        }
    yield torch.get_num_threads(), gpu


def start(runtime: Runtime) -> torch.dtype:
    """Sets this process up for inference, and gives the type of the arithmetic."""
    torch.set_num_threads(runtime.threads)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    if runtime.on_gpu:
        torch.cuda.set_device(torch.device(runtime.device).index or 0)
    return getattr(torch, runtime.dtype)


def wait(runtime: Runtime) -> None:
    if runtime.on_gpu:
        torch.cuda.synchronize()


def time_calls(
    function: Callable[[], object], runtime: Runtime, effort: Effort, prepares: bool = False
) -> float:
    """The median seconds of a call, after a first one to warm up.

    On a CPU a long first call is taken as it is, unless it `prepares`: compiles, or allocates what
    later ones use.
    """

    def burst(calls: int) -> None:
        for _ in range(calls):
            function()
        wait(runtime)

    first, _ = median_time(lambda: burst(1), Effort(1, 0))
    if first > LONG_SECONDS and effort.runs == 1 and not (prepares or runtime.on_gpu):
        return first
    calls = 1
    if runtime.on_gpu:
        once, _ = median_time(lambda: burst(1), Effort(3, 0))
        calls = max(1, int(BURST_SECONDS / once))
    return median_time(lambda: burst(calls), effort)[0] / calls


def extra_bytes(function: Callable[[], object], runtime: Runtime) -> int | None:
    """What one call takes of a GPU's memory, beyond its inputs."""
    if not runtime.on_gpu:
        return None
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    function()
    return int(torch.cuda.max_memory_allocated() - before)
