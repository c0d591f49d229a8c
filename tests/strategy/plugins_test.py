import csv
import json
import re
import shutil
import signal
import subprocess

import pytest
import torch
from safetensors.torch import load_file
from scipy.optimize import linear_sum_assignment
from support.checkpoints import load, random_rows, tensors_of, write_ids
from support.cli import attempt, groups_of, refused, winnow, write_rows
from support.experiments import Run, refused_config, write_config
from support.gradients import in_our_layout, their_gradients
from support.hooks import moe_blocks, observe
from support.narrowing import first_block_scales, with_openers
from support.paths import ORACLE, POCKET, ROOT
from support.plugins import EXAMPLE, build_example, build_guide, install

pytestmark = pytest.mark.usefixtures("own_processes")


@pytest.fixture
def scratch(tmp_path_factory):
    return tmp_path_factory.getbasetemp()


@pytest.fixture
def ties(scratch, tmp_path):
    return shutil.copy(build_example(scratch), tmp_path / "ties.so")


@pytest.fixture
def config(random_model, tmp_path):
    data = write_ids(tmp_path / "rows.jsonl", random_rows([80] * 4))
    return {
        "model": random_model("granite"),
        "calibration": {"data": data},
        "evaluate": {"text": data},
    }


def edit(plugin):
    plugin.write_bytes(plugin.read_bytes() + b"\0")


def remade(run):
    return {timing["stage"] for timing in run.results["timings"] if not timing["reused"]}


def test_the_example_is_ties(ties, pocket_statistics, tmp_path):
    assert len((EXAMPLE / "ties.cc").read_text().splitlines()) < 60
    flags = ("--method", "ties:density=0.5", "--keep", 16, "--stats", pocket_statistics)
    winnow("compress", POCKET, "--plugin", ties, *flags, "--out", tmp_path / "out")
    before, after = tensors_of(POCKET), tensors_of(tmp_path / "out")
    group = max(groups_of(tmp_path / "out")[0], key=len)
    counts = load_file(pocket_statistics)["0/count/sum"][0, group] + 1

    def parts(tensors, expert):
        name = f"model.layers.0.mlp.experts.{expert}.%s_proj.weight"
        return torch.stack(
            [tensors[name % "gate"], tensors[name % "up"], tensors[name % "down"].T]
        ).double()

    members = [parts(before, expert) for expert in group]
    gains = [torch.einsum("pih,pjh->ij", members[counts.argmax()], member) for member in members]
    members = torch.stack(
        [
            m[:, linear_sum_assignment(g, maximize=True)[1]]
            for m, g in zip(members, gains, strict=True)
        ]
    )
    least_kept = members.abs().flatten(2).topk(64 * 192 // 2).values[..., -1, None, None]
    trimmed, weights = members * (members.abs() >= least_kept), counts.view(-1, 1, 1, 1)
    agreeing = weights * (trimmed.sign() == (weights * trimmed).sum(0).sign()) * (trimmed != 0)
    expected = (agreeing * trimmed).sum(0).div(agreeing.sum(0)).nan_to_num()
    torch.testing.assert_close(parts(after, group[0]), expected, rtol=2**-8, atol=1e-7)


def test_editing_a_plugin_reruns_its_stages_alone(ties, config, tmp_path):
    config |= {"plugins": "ties.so", "compress": {"methods": ["reap", "ties"], "ratios": 0.5}}
    assert Run(tmp_path, config).repeats_from_its_resolved_config()
    edit(ties)
    stages = remade(Run(tmp_path, config))
    assert "variants/ties-50/winnow-plan.json" in stages
    assert all(stage.startswith("variants/ties-50/") for stage in stages)


def test_the_guides_statistic_and_criterion(scratch, config, tmp_path):
    plugin = shutil.copy(build_guide(scratch), tmp_path / "guide.so")
    config["compress"] = {"methods": "favourite", "ratios": 0.5}
    run = Run(tmp_path, config, "--plugin", plugin)
    layers = observe(load(config["model"]), random_rows([80] * 4))
    firsts = torch.stack([layer.logits.argmax(1).bincount(minlength=12) for layer in layers])
    kept = firsts.argsort(descending=True, stable=True)[:, :6].sort().values
    assert groups_of(run.out / "variants/favourite-50") == kept[..., None].tolist()
    edit(plugin)
    assert "statistics.safetensors" in remade(Run(tmp_path, config, "--plugin", plugin))


def test_slim_takes_a_plugins_criteria(scratch, config, tmp_path):
    plugin = shutil.copy(build_guide(scratch), tmp_path / "guide.so")
    slim = "slim:experts=6,width=1,criterion=favourite,neurons=busiest"
    config["compress"] = {"methods": ["favourite", slim], "ratios": 0.5, "save": "all"}
    run = Run(tmp_path, config, "--plugin", plugin)
    pruned, slimmed = (run.out / "checkpoints" / name for name in list(run.variants)[1:])
    assert groups_of(slimmed) == groups_of(pruned)

    model = load(pruned)
    rows = with_openers(random_rows([80] * 4), model)
    scales = first_block_scales(load(config["model"]), rows)
    seen, wide = observe(model, rows)[0], moe_blocks(model)[0].experts.gate_up_proj
    gate, up = torch.einsum("th,enh->ten", seen.inputs, wide.double()).chunk(2, 2)
    activations = gate * gate.sigmoid() * up * (seen.gates * scales)[..., None]
    busiest = activations.square().sum(0).argmax(1)
    narrow = moe_blocks(load(slimmed))[0].experts.gate_up_proj
    assert narrow[:, 0].equal(wide[range(6), busiest])

    edit(plugin)
    stages = remade(Run(tmp_path, config, "--plugin", plugin))
    assert f"variants/{slimmed.name}/winnow-plan.json" in stages


def test_the_guides_statistic_of_neurons(scratch, config, tmp_path):
    out, data = tmp_path / "statistics.safetensors", config["calibration"]["data"]
    flags = ("--plugin", build_guide(scratch), "--for", "neuron-energy", "--data", data)
    winnow("calibrate", config["model"], *flags, "--out", out)
    model, expected = load(config["model"]), []
    for block, layer in zip(moe_blocks(model), observe(model, random_rows([80] * 4)), strict=True):
        weights = block.experts
        gate, up = torch.einsum("th,enh->ten", layer.inputs, weights.gate_up_proj.double()).chunk(
            2, 2
        )
        activations = torch.nn.functional.silu(gate) * up * layer.selected[..., None]
        expected.append(activations.square().sum(0) * weights.down_proj.double().square().sum(1))
    found = load_file(out)["0/neuron-energy/sum"]
    torch.testing.assert_close(found, torch.stack(expected), rtol=1e-4, atol=0)


def test_the_guides_fisher_merge(scratch, config, tmp_path):
    flags = ("--plugin", build_guide(scratch), "--data", config["calibration"]["data"], "--keep", 6)
    winnow("compress", config["model"], *flags, "--method", "fisher", "--out", tmp_path / "out")
    original, merged = load(config["model"]), load(tmp_path / "out")
    by_row = [their_gradients(original, ids) for ids in random_rows([80] * 4)]
    for layer, groups in enumerate(groups_of(tmp_path / "out")):
        before, after = (
            in_our_layout(moe_blocks(model)[layer], torch.detach) for model in (original, merged)
        )
        group = max(groups, key=len)
        for part in ("gate", "up", "down"):
            fisher = sum(row[layer][part][group].square() for row in by_row) + 1e-12
            expected = (fisher * before[part][group]).sum(0) / fisher.sum(0)
            torch.testing.assert_close(after[part][group[0]], expected, rtol=2**-8, atol=1e-5)


def test_the_guides_repair(scratch, tmp_path):
    flags = ("--plugin", build_guide(scratch), "--data", ORACLE / "evaluation.jsonl", "--keep", 8)
    outputs = {"reap": tmp_path / "plain", "reap:rescale=true": tmp_path / "rescaled"}
    for method, out in outputs.items():
        winnow("compress", POCKET, *flags, "--samples", 8, "--method", method, "--out", out)
    plain, rescaled = map(tensors_of, outputs.values())
    changed = {name for name in plain if not plain[name].equal(rescaled[name])}
    assert changed and all("down_proj" in name for name in changed)
    for layer in {name.split(".experts.")[0] for name in changed}:
        names = [f"{layer}.experts.{expert}.down_proj.weight" for expert in range(8)]
        old, new = (torch.stack([side[n] for n in names]).double() for side in (plain, rescaled))
        scale = (old * new).sum() / old.square().sum()
        torch.testing.assert_close(new, scale * old, rtol=2**-7, atol=0)


def test_a_repair_may_overwrite_the_router_that_it_gave(scratch, tmp_path):
    load(POCKET).save_pretrained(tmp_path / "float32")  # whose router needs no conversion
    flags = ("--plugin", build_guide(scratch), "--data", ORACLE / "evaluation.jsonl", "--keep", 4)
    for fault in ("none", "reuse"):
        method = ("--method", f"reap:clumsy=true,clumsy_fault={fault}", "--samples", 8)
        winnow("compress", tmp_path / "float32", *flags, *method, "--out", tmp_path / fault)
    torch.testing.assert_close(tensors_of(tmp_path / "reuse"), tensors_of(tmp_path / "none"))
    plan = json.loads((tmp_path / "none/winnow-plan.json").read_text())
    assert len(plan["clumsy"]["unchanged_layers"]) < 6


@pytest.mark.parametrize(("fault", "cause"), [("throw", "boom"), ("torch", "size"), ("nan", "NaN")])
def test_a_repairs_error_is_placed(fault, cause, scratch, config, tmp_path):
    plugin, method = build_guide(scratch), f"reap:clumsy=true,clumsy_fault={fault}"
    flags = ("--plugin", plugin, "--data", config["calibration"]["data"], "--keep", 6)
    done = attempt("compress", config["model"], *flags, "--method", method, "--out", tmp_path / "o")
    assert done.returncode != 0 and not (tmp_path / "o").exists()
    assert cause in done.stderr.split(f"in the repair clumsy of the plugin {plugin}, at layer 0")[1]


def test_a_dry_run_counts_gradients(scratch, tmp_path):
    data = {"path": ORACLE / "evaluation.jsonl", "samples": 2}
    config = {"model": POCKET, "calibration": {"data": data}, "evaluate": {"text": data}}

    def needed(method):
        path = write_config(tmp_path, config | {"compress": {"methods": method, "ratios": 0.5}})
        message = refused("run", path, "--dry-run", "--plugin", build_guide(scratch), *small)
        return float(re.search(r"needs ([\d.]+) MB", message)[1])

    small = ("--memory", "1MB")
    gradients = 32 * 3 * 64 * 192 * 4 / 1e6  # of one layer's experts
    assert needed("fisher") > needed("hc-smoe") + gradients


def test_the_guides_checker(scratch, tmp_path):
    rows = [{"prompt": "import", "reference": text} for text in (" ", "no such text")]
    tasks = {"path": write_rows(tmp_path / "t.jsonl", rows), "checker": "contains"}
    config = {"model": POCKET, "evaluate": {"tasks": tasks, "max_new_tokens": 4}}
    run = Run(tmp_path, config, "--plugin", build_guide(scratch))
    assert [mark["score"] for mark in run.variants["original"]["tasks"]["t"]] == [1, 0]


def test_the_guides_metric_is_reported_without_its_plugin(scratch, tmp_path):
    prompts = {"path": ROOT / "experiments/configs/data/prompts.jsonl", "name": "p", "samples": 6}
    config = {"model": POCKET, "compress": {"methods": "random", "ratios": 0.5}}
    config["evaluate"] = {"prompts": prompts, "max_new_tokens": 32}
    run = Run(tmp_path, config, "--plugin", build_guide(scratch))
    for variant in run.variants.values():
        answers = variant["prompts"]["p"]["completions"]
        counts = [answer["text"].count("\n") for answer in answers]
        assert any(counts) and [answer["line_breaks"] for answer in answers] == counts
        mean = variant["metrics"]["p"]["line_breaks"]
        assert mean["value"] == pytest.approx(sum(counts) / 6)
    (run.out / "report.html").unlink()
    winnow("report", run.out)
    assert "Line breaks" in (run.out / "report.html").read_text()
    for table in ("results.csv", "differences.csv", "completions.csv"):
        rows = csv.reader((run.out / table).read_text().splitlines())
        assert any("line_breaks" in row for row in rows), table


def test_the_tutorials_merge(scratch, pocket_statistics, tmp_path):
    flags = ("--plugin", build_guide(scratch), "--keep", 16, "--stats", pocket_statistics)
    winnow("compress", POCKET, *flags, "--method", "salient-mean", "--out", tmp_path / "out")
    group = max(groups_of(tmp_path / "out")[0], key=len)
    sums = load_file(pocket_statistics)
    saliency = (sums["0/gated-norm/sum"] / sums["0/count/sum"])[0, group].nan_to_num()
    name, before = "model.layers.0.mlp.experts.%d.up_proj.weight", tensors_of(POCKET)
    members = torch.stack([before[name % expert].double() for expert in group], -1)
    merged = tensors_of(tmp_path / "out")[name % group[0]].double()
    torch.testing.assert_close(merged, members @ saliency / saliency.sum(), rtol=2**-8, atol=1e-7)


def test_a_plugins_writes_change_nothing(scratch, pocket_copy, tmp_path):
    common = (pocket_copy, "--data", ORACLE / "evaluation.jsonl", "--samples", 1, "--keep", 16)
    common += ("--plugin", build_guide(scratch))
    for method in ("careless", "reap"):
        winnow("compress", *common, "--method", method, "--out", tmp_path / method)
    for ours, theirs in [(tmp_path / "careless", tmp_path / "reap"), (pocket_copy, POCKET)]:
        torch.testing.assert_close(tensors_of(ours), tensors_of(theirs), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ("read-only", -signal.SIGSEGV, "a write to the read-only weights"),
        ("overflow", -signal.SIGSEGV, "a segmentation fault"),
        ("abort", -signal.SIGABRT, "aborted"),
        ("exit", 1, "exit() was called"),
    ],
)
def test_a_crash_is_named_and_leaves_no_lock(fault, status, cause, scratch, tmp_path):
    plugin, method = build_guide(scratch), f"crashing:fault={fault}"
    flags = ("--plugin", plugin, "--method", method, "--keep", 16, "--out", tmp_path / "out")
    done = attempt("compress", POCKET, *flags, cwd=scratch)
    assert done.returncode == status and cause in done.stderr
    assert f"error: crashed in the method {method} of the plugin {plugin}: " in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_installed_program_lists_it(scratch, ties):
    command = [install(scratch) / "bin/winnow", "methods", "--json", "--plugin", ties]
    listed = {method["name"]: method for method in json.loads(subprocess.check_output(command))}
    assert listed["ties"]["plugin"] == str(ties)


def test_refusals(ties, config, tmp_path):
    older = tmp_path / "older.so"
    older.write_bytes(re.sub(rb"(built against: winnow )\d\.\d", rb"\g<1>0.0", ties.read_bytes()))
    assert re.search(
        r"older.so: was built for winnow 0\.0\..*, and this is winnow",
        refused("methods", "--plugin", older),
    )
    assert "is no winnow plugin" in refused("methods", "--plugin", ROOT / "LICENSE")
    (tmp_path / "pointer.so").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "is a Git LFS pointer" in refused("methods", "--plugin", tmp_path / "pointer.so")
    assert "x.yaml:1: plugins" in refused_config(tmp_path, config | {"plugins": older})

    older.write_bytes(ties.read_bytes()[:-100])
    assert "cut short" in refused("methods", "--plugin", older)

    twin = shutil.copy(ties, tmp_path / "twin.so")
    winnow("methods", "--plugin", ties, "--plugin", twin)
    edit(twin)
    assert "'ties' is registered already" in refused("methods", "--plugin", ties, "--plugin", twin)
