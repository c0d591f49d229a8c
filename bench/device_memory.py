"""The peak of a GPU's memory in use, seen from outside the process that uses it."""

import ctypes
import threading

INTERVAL_SECONDS = 0.05


class DeviceMemoryWatch:
    """Samples the whole device through NVML, so other users of it are counted too.

    PyTorch's allocator keeps what it has taken, which is why sampling finds the peak.
    """

    def __init__(self, uuid: str | None) -> None:
        self._samples: list[int] = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._device = ctypes.c_void_p()
        if uuid and self._open(uuid) and self._sample():
            self._thread.start()

    def stop(self) -> int | None:
        """Bytes above those in use at the start. None without a GPU, or where NVML does not say."""
        self._done.set()
        if not self._samples:
            return None
        self._thread.join()
        return max(self._samples) - self._samples[0]

    def _open(self, uuid: str) -> bool:
        try:
            self._nvml = ctypes.CDLL("libnvidia-ml.so.1")
        except OSError:
            return False
        return not (
            self._nvml.nvmlInit_v2()
            or self._nvml.nvmlDeviceGetHandleByUUID(uuid.encode(), ctypes.byref(self._device))
        )

    def _sample(self) -> bool:
        total_free_used = (ctypes.c_ulonglong * 3)()
        if self._nvml.nvmlDeviceGetMemoryInfo(self._device, total_free_used):
            return False
        self._samples.append(total_free_used[2])
        return True

    def _watch(self) -> None:
        while not self._done.wait(INTERVAL_SECONDS):
            self._sample()
