"""Refits on a disk that has only the room they ask for, and what they keep when they are killed."""

import json
import shutil

import pytest
from support.cli import groups_of, refused, winnow
from support.experiments import write_config
from support.paths import ORACLE, POCKET
from support.small_disk import SmallDisk, is_before_any_work

DATA = ("--data", ORACLE / "calibration.jsonl", "--samples", 2, "--max-length", 160)
REFIT = (*DATA, "--refit", "--refit-epochs", 1)
REAP = ("compress", POCKET, "--method", "reap", "--keep", 24, *REFIT)
# A checkpoint has two shards, and both are flushed after each of the six layers.
IN_THE_THIRD_LAYER = "5 attached/"
IN_THE_EXPORT = "9 attached/"  # for a command that goes on from there


def weights_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.safetensors")}


def assert_stored_once(disk, weights):
    """`weights` is the size of what must be there, with the fitted experts once."""
    assert disk.peak() <= disk.capacity < 1.25 * weights
    assert weights < disk.used() and not list(disk.root.rglob(".winnow-*"))


def size_of(folder):
    return sum(map(len, weights_in(folder).values()))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken") / "out"
    winnow(*REAP, "--out", out)
    return out


def test_a_refit_goes_on_in_its_own_room_and_with_other_limits(unbroken, tmp_path):
    disk = SmallDisk(tmp_path)
    command = (*REAP, "--out", disk.root / "out")
    disk.shrink_to_estimate(*command)
    disk.run(*command, kill=IN_THE_THIRD_LAYER)
    said = disk.run(*command, "--memory", "2GiB", "--threads", 1, kill=IN_THE_EXPORT)
    for part in ("resuming after 2 sequences", "saved choice of experts", "resuming at layer 2"):
        assert part in said
    assert "every layer fitted" in disk.run(*command) and "warning: cannot" not in said
    assert weights_in(disk.root / "out") == weights_in(unbroken)
    assert_stored_once(disk, size_of(unbroken))


def test_saved_work_outlasts_a_mistaken_command_and_a_change_of_layout(unbroken, tmp_path):
    disk = SmallDisk(tmp_path)
    command = (*REAP, "--out", disk.root / "out")
    disk.run(*command, "--layout", "compact", kill=IN_THE_THIRD_LAYER)
    said = disk.run(*command, "--seed", 1, "--refit-rate", 0.1, kill="1 resume/")
    assert "--seed (0 then, 1 now)" in said and "the refit's options" in said
    assert "resuming" not in said and "--keep" not in said
    assert "resuming at layer 2" in disk.run(*command)
    assert weights_in(disk.root / "out") == weights_in(unbroken)
    assert not list(disk.root.glob(".winnow-*"))


@pytest.mark.parametrize("layout", ["stock", "compact"])
def test_a_merge_stays_within_its_estimate(layout, tmp_path):
    disk = SmallDisk(tmp_path)
    command = ("compress", POCKET, "--method", "m-smoe", "--keep", 24, *REFIT)
    command += ("--layout", layout, "--out", disk.root / "out")
    disk.shrink_to_estimate(*command)
    disk.run(*command)
    assert_stored_once(disk, size_of(disk.root / "out"))


def test_slim_and_its_refit_store_the_experts_once(tmp_path):
    disk = SmallDisk(tmp_path)
    command = ("compress", POCKET, "--method", "slim:experts=32,width=56", *REFIT)
    command += ("--refit-sampled", 0.5)
    command += ("--out", disk.root / "out")
    disk.shrink_to_estimate(*command)
    disk.run(*command, kill=IN_THE_THIRD_LAYER)
    assert "narrowing and refitting: resuming at layer" in disk.run(*command)
    # It also asks for room for one of the six layers, with its temporaries.
    assert disk.peak() <= disk.capacity < 1.5 * size_of(disk.root / "out")


def test_a_stored_plan_is_checked_early_and_ranks_go_on_from_one_process(unbroken, tmp_path):
    layers = [{"layer": i, "groups": groups} for i, groups in enumerate(groups_of(unbroken))]
    (tmp_path / "plan.json").write_text(json.dumps({"format": 1, "layers": layers}))
    disk = SmallDisk(tmp_path)
    command = ("compress", POCKET, "--plan", tmp_path / "plan.json", *REFIT)
    command += ("--out", disk.root / "out")
    disk.shrink_to_estimate(*command, ranks=2)
    disk.run(*command, kill=IN_THE_THIRD_LAYER)
    for streams in disk.root.glob(".winnow-*/*streams*"):
        streams.unlink()  # so the other rank needs the saved layers too
    assert "been through the saved layers" in disk.run(*command, ranks=2)
    assert_stored_once(disk, size_of(unbroken))
    ours, theirs = (
        json.loads((folder / "winnow-plan.json").read_text())["refit"]["held_out_errors"]
        for folder in (disk.root / "out", unbroken)
    )
    assert ours[:2] == theirs[:2] and ours[2][0] == pytest.approx(theirs[2][0], rel=1e-4)


def refit_config(save):
    source = {"path": DATA[1], "samples": 2, "max_length": 160}
    config = {
        "model": POCKET,
        "calibration": {"data": source},
        "compress": {"methods": "reap:refit=true,refit_epochs=1", "ratios": 0.25},
        "evaluate": {"text": source | {"path": ORACLE / "evaluation.jsonl"}},
    }
    config["compress"] |= {"save": "all"} if save else {}
    return config


@pytest.mark.parametrize("save", [False, True])
def test_a_run_holds_the_fitted_experts_once(save, tmp_path):
    config = refit_config(save)
    disk = SmallDisk(tmp_path)
    out = disk.root / "out"
    command = ("run", write_config(tmp_path, config), "--out", out)
    disk.shrink_to_estimate(*command)
    disk.run(*command, kill=IN_THE_THIRD_LAYER)
    assert "refitting: resuming at layer" in disk.run(*command, "--memory", "2GiB")
    (plan,) = out.glob("variants/reap*/winnow-plan.json")
    checkpoint = out / "checkpoints" / plan.parent.name
    assert_stored_once(disk, size_of(checkpoint if save else plan.parent / "winnow-plan"))

    # The plan stands without the checkpoint, and gives the same experts.
    moved = shutil.move(checkpoint, tmp_path / "moved") if save else None
    again = ("compress", POCKET, "--plan", plan, "--out")
    winnow(*again, tmp_path / "again")
    if not save:
        results = (out / "results.csv").read_text()
        config["compress"]["save"] = "all"
        assert "refitting" not in winnow("run", write_config(tmp_path, config), "--out", out).stderr
        assert (out / "results.csv").read_text() == results
        assert weights_in(tmp_path / "again") == weights_in(checkpoint)
        return
    assert weights_in(tmp_path / "again") == weights_in(moved)

    # A write into a shared shard is noticed, and is not undone.
    shard = max(moved.glob("*.safetensors"))
    with shard.open("r+b") as file:
        file.seek(-2, 2)
        file.write(b"\x01\x02")
    assert "have changed since" in refused(*again, tmp_path / "no")
    assert f"{shard.name}: has changed since winnow wrote it" in winnow(*command).stderr
    assert weights_in(checkpoint) == weights_in(tmp_path / "again")
    assert shard.read_bytes().endswith(b"\x01\x02")
    kept = out / "kept" / "1" / plan.parent.relative_to(out) / "winnow-plan" / "checkpoint"
    assert weights_in(kept) == weights_in(moved)


def test_a_second_run_fits_where_its_check_says_so(tmp_path):
    disk = SmallDisk(tmp_path)
    out = disk.root / "out"
    command = ("run", write_config(tmp_path, refit_config(save=True)), "--out", out)
    disk.shrink_to_estimate(*command)
    disk.run(*command)
    command += ("--seed", 1)
    assert "refitting" in disk.run(*command)  # in the room of the first one's checkpoint
    (checkpoint,) = (out / "checkpoints").iterdir()
    weights = weights_in(checkpoint)

    def assert_refused_at_once(*flags):
        message = refused(*command, *flags, env=disk.environment())
        assert "and the disk has" in message and is_before_any_work(message)
        assert (out / "results.json").exists()

    assert_refused_at_once("--set", "compress.layout=compact")
    assert weights_in(checkpoint) == weights
    shutil.move(checkpoint, out / "my-finetune")
    assert_refused_at_once("--set", "calibration.data.samples=3")
