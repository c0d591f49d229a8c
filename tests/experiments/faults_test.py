"""Commands that are killed, meet a full disk, or meet each other."""

import json
import os
import random
import resource
import signal
import subprocess
import time

import pytest
from support.checkpoints import random_rows, write_ids
from support.cli import CPU, refused, winnow, write_rows
from support.experiments import Run, saved_in, without_timings, write_config
from support.paths import BUILD, ORACLE, POCKET

SAVE_ALWAYS = {"WINNOW_SAVE_SECONDS": "0"}
DATA = ORACLE / "calibration.jsonl"


def start(*args, **kwargs):
    command = [BUILD / "winnow", *map(str, args), *CPU]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | SAVE_ALWAYS, **pipes, **kwargs)


def wait_for(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.001)


def hidden_in(folder):
    return list(folder.rglob(".winnow-*"))


def files_of(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_a_run_that_is_killed_again_and_again_gives_the_same_bytes(tmp_path):
    items = [
        {"question": f"x = {i}\n" * 20, "choices": ["x", "def f"], "answer": 0} for i in range(16)
    ]
    config = {
        "model": POCKET,
        "date": "2026-01-01",
        "calibration": {"data": [{"path": "self", "max_length": 64}, DATA], "samples": 16},
        "compress": {
            "methods": [
                "auto:max_tokens=256",
                "m-smoe:refit=true,refit_epochs=1,refit_tokens=1024",
            ],
            "ratios": 0.5,
            "save": "m-smoe",
        },
        "evaluate": {
            "prompts": {"path": ORACLE / "prompts.jsonl", "samples": 8},
            "max_new_tokens": 24,
            "text": ORACLE / "evaluation.jsonl",
            "choices": write_rows(tmp_path / "items.jsonl", items),
        },
    }
    unbroken, out = Run(tmp_path, config), tmp_path / "broken"
    stages = [timing["stage"] for timing in unbroken.results["timings"]]

    def finished():
        ledger = out / "winnow-run.json"
        return len(json.loads(ledger.read_text())["stages"]) if ledger.exists() else 0

    # Within the first stages, which are one of each long kind, and then anywhere.
    draw, messages = random.Random(0), ""
    points = [(0, "*"), (1, "*source-1"), (2, "*swaps*"), (3, "*aligned*"), (3, "*refit-1024")]
    points += [(stage, None) for stage in sorted(draw.sample(range(4, len(stages)), 7))]
    for turn, (stage, state) in enumerate(points):
        with start("run", tmp_path / "x.yaml", "--out", out) as process:
            wait_for(lambda s=stage: finished() >= s, process)
            if state:
                wait_for(lambda s=stage, n=state: finished() > s or saved_in(out, n), process)
            time.sleep(draw.uniform(0, 0.08))
            process.send_signal([signal.SIGKILL, signal.SIGINT][turn % 2])
            messages += process.stderr.read()
    messages += winnow("run", tmp_path / "x.yaml", "--out", out).stderr

    assert "resuming" in messages and "reused" in messages and "error" not in messages
    assert without_timings(out) == without_timings(unbroken.out)
    timed = {"results.json", "winnow-run.json", "report.html"}
    ours, theirs = files_of(out), files_of(unbroken.out)
    assert set(ours) == set(theirs) and not hidden_in(out)
    assert {str(name) for name in ours if ours[name] != theirs[name]} <= timed


@pytest.mark.parametrize(
    "command",
    [
        ("calibrate", "--data", DATA, "--for", "reap"),
        (
            "generate",
            "--prompts",
            ORACLE / "prompts.jsonl",
            "--temperature",
            1,
            "--max-new-tokens",
            48,
        ),
        ("compress", "--method", "reap", "--keep", 16, "--data", DATA, "--samples", 16, "--refit"),
    ],
    ids=lambda command: command[0],
)
def test_a_single_command_resumes_and_is_alone_with_its_output(command, tmp_path):
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    if command[0] == "compress":
        (broken / "out").mkdir(parents=True)  # its leftovers are then inside it
    broken.mkdir(exist_ok=True)
    command = (command[0], POCKET, *command[1:], "--out")
    winnow(*command, unbroken / "out")
    with start(*command, broken / "out") as process:
        wait_for(lambda: saved_in(broken) or saved_in(broken / "out"), process)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another command is writing" in refused(*command, broken / "out")
        finally:
            process.kill()
    assert "resuming" in winnow(*command, broken / "out").stderr
    assert files_of(broken) == files_of(unbroken) and not hidden_in(broken)


def test_slim_resumes_its_trial_and_its_narrowing(tmp_path):
    command = ("compress", POCKET, "--method", "slim", "--ratio", 0.5, "--data", DATA)
    command += ("--samples", 16, "--out")
    unbroken, broken, said = tmp_path / "unbroken", tmp_path / "broken", ""
    winnow(*command, unbroken / "out")
    broken.mkdir()
    for state in ("*run-*", "*narrowing-4224"):
        with start(*command, broken / "out") as process:
            wait_for(lambda name=state: saved_in(broken, name), process)
            process.kill()
            said += process.stderr.read()
    said += winnow(*command, broken / "out").stderr
    assert "comparing shapes: resuming after" in said and "narrowing: resuming" in said
    assert files_of(broken) == files_of(unbroken) and not hidden_in(broken)


def with_room_for(size, *args):
    """No file may grow beyond `size`. Returns the last message."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    with start(*args, preexec_fn=limit) as process:
        message = process.stderr.read().splitlines()[-1]
    assert process.returncode == 2 and "cannot write: File too large" in message, message
    return message


def test_scores_resume_after_a_full_disk_but_never_with_other_data(tmp_path):
    rows = random_rows([250] * 24, vocabulary=4096)
    data, out = write_ids(tmp_path / "rows.jsonl", rows), tmp_path / "scores"
    command = ("score", POCKET, "--data", data, "--per-token", "--force", "--out", out)
    winnow(*command)
    unbroken = out.read_bytes()
    assert str(out) in with_room_for(len(unbroken) // 2, *command)
    assert out.read_bytes() == unbroken
    assert "resuming after 8 sequences" in winnow(*command).stderr
    assert out.read_bytes() == unbroken and not hidden_in(tmp_path)

    with_room_for(len(unbroken) // 2, *command)
    write_ids(data, rows[::-1])
    said = winnow(*command).stderr
    assert "resuming" not in said and "saved, which differs in: the data." in said
    assert out.read_bytes().splitlines() == unbroken.splitlines()[::-1]


@pytest.mark.parametrize("size", [100, 1_000_000])
def test_a_full_disk_leaves_no_part_of_a_checkpoint(size, tmp_path):
    flags = ("--method", "random", "--keep", 16, "--out", tmp_path / "out")
    assert str(tmp_path / "out") in with_room_for(size, "compress", POCKET, *flags)
    assert not list(tmp_path.iterdir())


def test_a_folder_takes_one_run_at_a_time(tmp_path):
    config = write_config(tmp_path, {"model": POCKET, "evaluate": {"text": DATA}})
    command = ("run", config, "--out", tmp_path / "out")
    with start(*command) as process:
        wait_for((tmp_path / "out/winnow-run.json").exists, process)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another run" in refused(*command)
        finally:
            process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
