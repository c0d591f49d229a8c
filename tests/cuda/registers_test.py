"""What ptxas makes of the fused scoring kernel. It gives no warning for any of these faults."""

import re
import shutil
import subprocess

import pytest
from support.paths import ROOT


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("nvcc") is None, reason="no nvcc")
def test_the_fused_kernel_has_its_registers_and_uses_no_local_memory(tmp_path):
    flags = ["-std=c++17", "-O3", "-cubin", "-arch=sm_90a", "-Xptxas=-v", f"-I{ROOT}"]
    command = ["nvcc", *flags, ROOT / "cuda" / "score_fused.cu", "-o", tmp_path / "cubin"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "Performance Loss" not in report  # products in turn, or an ignored setmaxnreg
    entries = [entry for entry in report.split("Compiling entry function") if "ScanSpans" in entry]
    assert len(entries) == 4
    for entry in entries:
        assert " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in entry
        # With fewer, the warps that take 232 would wait for them for ever.
        assert re.search(r"Used (\d+) registers", entry)[1] == "168"
