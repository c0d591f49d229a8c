"""Gives winnow commands as a user would, and reads and writes its files.

A command runs within the tests' process, through the Python module, which saves starting LibTorch.
It gets a process of build/winnow where that process is the subject.
"""

import functools
import json
import os
import subprocess
from pathlib import Path

import pytest
from support.in_process import captured, surroundings
from support.paths import BUILD
from winnow_moe import _core
from winnow_moe._options import Caller

CPU = ("--device", "cpu", "--dtype", "float32")
always_apart = False  # the fixture `own_processes` sets it


def names_a_compiled_plugin(arg, cwd):
    config = Path(cwd or ".", arg)
    return arg.endswith(".yaml") and config.is_file() and b'.so"' in config.read_bytes()


def needs_a_process(args, env, cwd):
    """A limit on the memory counts the whole process, a C++ plugin cannot be unloaded, and most
    variables are read as a process starts."""
    return (
        always_apart
        or not {"--memory", "--plugin"}.isdisjoint(args)
        or any(names_a_compiled_plugin(arg, cwd) for arg in args)
        or not all(name.startswith(("HF_", "WINNOW_HASH_")) for name in env)
    )


def attempt(*args, cwd=None, env=None):
    """Offline, and in float32 on the CPU unless the arguments say otherwise."""
    args = [str(arg) for arg in args]
    for flag, value in zip(CPU[::2], CPU[1::2], strict=True):
        if flag not in args:
            args += [flag, value]
    env = {"HF_HUB_OFFLINE": "1"} | (env or {})
    if needs_a_process(args, env, cwd):
        command = [BUILD / "winnow", *args]
        return subprocess.run(
            command, capture_output=True, text=True, cwd=cwd, env=os.environ | env
        )
    with surroundings(env, cwd), captured(1) as stdout, captured(2) as stderr:
        words = [os.fsencode(word) for word in ["winnow", *args]]
        status = _core.run_command(Caller(), words, owns_process=False)
        return subprocess.CompletedProcess(args, status, stdout(), stderr())


def winnow(*args, **kwargs):
    done = attempt(*args, **kwargs)
    assert done.returncode == 0, done.stderr
    assert "failed its check" not in done.stderr  # a kernel that fell back is a failure here
    return done


def refused(*args, **kwargs):
    """The message of a command that must fail on its input."""
    done = attempt(*args, **kwargs)
    assert done.returncode == 2, done.stderr
    assert done.stdout == ""
    return done.stderr


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def output_rows(out, *args):
    """The rows that a command writes to `out`."""
    winnow(*args, "--out", out, "--force")
    return read_rows(out)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def groups_of(folder):
    plan = json.loads((folder / "winnow-plan.json").read_text())
    return [layer["groups"] for layer in plan["layers"]]


@functools.cache
def has_gpu():
    return attempt("selftest", "--device", "cuda").returncode != 2


def require(device):
    """Returns the device to use. In a rehearsal of the GPU's checks, the CPU plays the GPU."""
    if "WINNOW_REHEARSE_GPU" in os.environ:
        return "cpu"
    if device == "cuda" and not has_gpu():
        if "WINNOW_REQUIRE_GPU" in os.environ:
            pytest.fail("WINNOW_REQUIRE_GPU is set, and there is no GPU or the build has no CUDA")
        pytest.skip("no GPU, or a build without CUDA")
    return device
