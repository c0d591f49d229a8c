"""What `winnow compress` writes, as transformers and winnow read it back."""

import json
import shutil

import pytest
import torch
from support.checkpoints import load, our_logits, random_rows, tensors_of, their_logits, write_ids
from support.cli import groups_of, winnow
from support.paths import POCKET
from transformers import AutoModelForCausalLM, Qwen3MoeForCausalLM

METHODS = ["reap", "frequency", "ean", "random", "m-smoe", "hc-smoe"]
COUNT_KEYS = ["num_experts", "num_local_experts"]
ROWS = random_rows([40, 7, 23], seed=5)


@pytest.fixture
def compress(tmp_path, pocket_statistics):
    def run(model, method, *flags, out="out"):
        source = ["--stats", pocket_statistics]
        if model != POCKET:
            source = ["--data", write_ids(tmp_path / "data.jsonl", random_rows([64] * 4))]
        flags = ("--method", method, "--ratio", 0.5, *source, "--out", tmp_path / out, *flags)
        winnow("compress", model, *flags)
        return tmp_path / out

    return run


def assert_is_the_evaluated_variant(source, export):
    evaluated = our_logits(source, ROWS, plan=export / "winnow-plan.json")
    torch.testing.assert_close(their_logits(load(export), ROWS), evaluated, atol=1e-4, rtol=0)
    assert torch.equal(our_logits(export, ROWS), evaluated)


@pytest.mark.parametrize("method", METHODS)
def test_stock_export_of_pocket_moe(method, compress):
    assert_is_the_evaluated_variant(POCKET, compress(POCKET, method))


def same_bytes(a, b):
    return a.dtype == b.dtype and torch.equal(a.view(torch.uint8), b.view(torch.uint8))


def test_survivors_and_all_else_keep_their_bytes(compress):
    out = compress(POCKET, "reap")
    expected = {k: v for k, v in tensors_of(POCKET).items() if ".mlp." not in k}
    before = tensors_of(POCKET)
    for layer, groups in enumerate(groups_of(out)):
        block, kept = f"model.layers.{layer}.mlp", [expert for (expert,) in groups]
        expected[f"{block}.gate.weight"] = before[f"{block}.gate.weight"][kept]
        for new, old in enumerate(kept):
            for part in ("gate", "up", "down"):
                name = f"{block}.experts.%d.{part}_proj.weight"
                expected[name % new] = before[name % old]
    after = tensors_of(out)
    assert set(after) == set(expected)
    assert all(same_bytes(after[name], expected[name]) for name in after)


def test_fused_survivors_keep_their_bytes(random_model, compress):
    out = compress(random_model("granite"), "reap")
    groups, after = groups_of(out), tensors_of(out)
    for name, tensor in tensors_of(random_model("granite")).items():
        if "block_sparse_moe" in name:
            tensor = tensor[[expert for (expert,) in groups[int(name.split(".")[2])]]]
        assert same_bytes(after.pop(name), tensor)
    assert not after


def test_only_the_count_changes_and_side_files_are_copied(pocket_copy, tmp_path):
    config = json.loads((pocket_copy / "config.json").read_text()) | {"num_local_experts": 32}
    (pocket_copy / "config.json").write_text(json.dumps(config))
    (tmp_path / "blob").write_text("the licence")
    (pocket_copy / "LICENSE").symlink_to(tmp_path / "blob")
    (pocket_copy / "modeling_pocket.py").write_text("raise SystemExit")
    (pocket_copy / "pytorch_model.bin").write_text("the uncompressed weights")
    out = tmp_path / "out"
    winnow("compress", pocket_copy, "--method", "random", "--keep", 20, "--out", out)

    written = json.loads((out / "config.json").read_text())
    assert list(written.items()) == list((config | dict.fromkeys(COUNT_KEYS, 20)).items())
    for name in ("LICENSE", "modeling_pocket.py", "tokenizer.json", "generation_config.json"):
        assert (out / name).read_bytes() == (pocket_copy / name).read_bytes()
    assert not any(path.is_symlink() for path in out.iterdir())
    assert not (out / "pytorch_model.bin").exists()


def expert_bytes(folder):
    return sum(t.nbytes for name, t in tensors_of(folder).items() if ".experts." in name)


@pytest.mark.parametrize("method", ["reap", "m-smoe", "hc-smoe"])
def test_compact_holds_half_and_no_other_loader_takes_it(method, compress):
    out = compress(POCKET, method, "--layout", "compact")
    assert 2 * expert_bytes(out) == expert_bytes(POCKET)
    assert json.loads(winnow("inspect", out, "--json").stdout)["expert_bytes"] == expert_bytes(out)
    with pytest.raises(ValueError, match="winnow_compact"):
        AutoModelForCausalLM.from_pretrained(out)
    with pytest.raises(OSError, match="no file named"):
        Qwen3MoeForCausalLM.from_pretrained(out)


def test_a_merged_stock_export_says_that_it_is_no_smaller(pocket_statistics, tmp_path):
    flags = ("--method", "hc-smoe", "--keep", 16, "--stats", pocket_statistics, "--quiet")
    done = winnow("compress", POCKET, *flags, "--out", tmp_path)
    assert "no smaller" in done.stdout and "done in" not in done.stderr
    assert expert_bytes(tmp_path) == expert_bytes(POCKET)


def test_a_stored_plan_gives_the_same_files(compress, tmp_path):
    first, again = compress(POCKET, "m-smoe"), tmp_path / "again"
    winnow("compress", POCKET, "--plan", first / "winnow-plan.json", "--out", again)
    files = [path.relative_to(first) for path in first.rglob("*") if path.is_file()]
    files = [name for name in files if name.name != "README.md"]  # it says which command made it
    assert all((first / name).read_bytes() == (again / name).read_bytes() for name in files)


def apply_plan(model, layers, out):
    plan = out.with_suffix(".json")
    plan.write_text(json.dumps({"format": 1, "layers": layers}))
    winnow("compress", model, "--plan", plan, "--out", out)
    return out


def test_a_hand_written_plan_that_drops_and_merges(tmp_path):
    layers = [{"layer": i, "groups": [[9], [2, 5], [0], [30, 7, 11]]} for i in range(6)]
    layers[1]["weights"] = [[1], [3, 1], [1], [1, 1, 1]]
    out = apply_plan(POCKET, layers, tmp_path / "out")
    assert_is_the_evaluated_variant(POCKET, out)
    name, before, after = (
        "model.layers.%d.mlp.experts.%d.up_proj.weight",
        *map(tensors_of, (POCKET, out)),
    )
    for layer, share in [(0, 0.5), (1, 0.75)]:  # the slots are experts 0, 2, 5, 7, 9, 11 and 30
        blend = (
            share * before[name % (layer, 2)].float()
            + (1 - share) * before[name % (layer, 5)].float()
        )
        assert same_bytes(after[name % (layer, 1)], blend.bfloat16())
        assert same_bytes(after[name % (layer, 4)], before[name % (layer, 9)])


@pytest.mark.parametrize("name", ["qwen-sharded", "granite"])
def test_a_compact_checkpoint_reads_like_its_stock_twin(random_model, name, compress, tmp_path):
    stock = compress(random_model(name), "m-smoe", out="stock")
    compact = compress(random_model(name), "m-smoe", "--layout", "compact", out="compact")
    expanded = apply_plan(
        compact, [{"layer": 0, "groups": [[e] for e in range(12)]}], tmp_path / "e"
    )
    pruned = [compress(twin, "reap", out=f"pruned-{twin.name}") for twin in (stock, compact)]
    for a, b in [(stock, expanded), pruned]:
        torch.testing.assert_close(tensors_of(a), tensors_of(b), atol=0, rtol=0)
        assert json.loads((a / "config.json").read_text()) == json.loads(
            (b / "config.json").read_text()
        )


def test_pruning_a_compact_checkpoint_keeps_its_experts_shared(compress, tmp_path):
    compact, out = compress(POCKET, "hc-smoe", "--layout", "compact"), tmp_path / "pruned"
    flags = ("--method", "random", "--keep", 30, "--layout", "compact", "--out", out)
    winnow("compress", compact, *flags)
    assert expert_bytes(out) <= expert_bytes(compact)


def test_an_edited_plan_loses_its_provenance(compress, tmp_path):
    path = compress(POCKET, "reap") / "winnow-plan.json"
    plan = json.loads(path.read_text())
    for layer in plan["layers"]:
        del layer["groups"][8:]
    path.write_text(json.dumps(plan))
    winnow("compress", POCKET, "--plan", path, "--out", tmp_path / "edited")
    written = json.loads((tmp_path / "edited" / "winnow-plan.json").read_text())
    assert written["method"] == "plan" and "keep" not in written


def test_an_empty_folder_is_filled_and_not_replaced(tmp_path):
    before = tmp_path.stat()
    winnow("compress", POCKET, "--method", "random", "--keep", 8, "--out", ".", cwd=tmp_path)
    assert (tmp_path.stat().st_ino, tmp_path.stat().st_mode) == (before.st_ino, before.st_mode)
    assert len(groups_of(tmp_path)[0]) == 8 and not list(tmp_path.glob(".*"))


def test_random_follows_the_seed(tmp_path):
    def groups(seed):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        flags = ("--method", "random", "--ratio", "25%", "--seed", seed, "--out", tmp_path / "out")
        winnow("compress", POCKET, *flags)
        return groups_of(tmp_path / "out")

    first = groups(1)
    assert groups(1) == first != groups(2)
    assert first[0] != first[1] and len(first[0]) == 24


@pytest.mark.slow
@pytest.mark.parametrize("method", ["reap", "m-smoe", "hc-smoe"])
def test_granite(method, tmp_path):
    name, out = "ibm-granite/granite-3.1-1b-a400m-instruct", tmp_path / "out"
    data = ("--data", POCKET.parents[1] / "experiments/configs/data/prompts.jsonl", "--samples", 8)
    flags = ("--method", method, "--ratio", 0.25, *data, "--out", out)
    winnow("compress", name, *flags, env={"HF_HUB_OFFLINE": "0"})
    source = json.loads(winnow("inspect", name, "--json").stdout)["path"]
    rows = [[589, 4975, 26, 1723, 711, 284, 442, 3555, 26, 1723, 27, 517, 2069, 26, 1723, 27]]
    evaluated = our_logits(source, rows, plan=out / "winnow-plan.json")
    assert torch.equal(our_logits(out, rows), evaluated)
    error = (their_logits(load(out), rows) - evaluated).abs().max()
    print(f"{method}: worst logit error {error:.2g}")
    assert error < 1e-4
    shutil.rmtree(out)
