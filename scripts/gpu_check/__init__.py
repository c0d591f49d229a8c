"""The code of scripts/gpu-check. It needs only Python's standard library."""
