"""Slim: against least squares by brute force, and against transformers on what it exports."""

import csv
import json

import pytest
import torch
from support.checkpoints import (
    build_random,
    load,
    our_logits,
    random_rows,
    save_random,
    tensors_of,
    their_logits,
    write_ids,
)
from support.cli import edit_json, groups_of, output_rows, refused, winnow
from support.experiments import Run, figures
from support.hooks import moe_blocks, observe
from support.jobs import together
from support.narrowing import around_first_block, first_block_scales, with_openers
from support.paths import ORACLE, POCKET
from support.quantized import assert_same_bytes, config_of
from support.recipes import MOE_RECIPES

ROWS = random_rows([80] * 6)
EVALUATION = random_rows([40, 9], seed=1)
DATA = ("--data", ORACLE / "calibration.jsonl")
DAMPING = 0.05


@pytest.fixture
def data(tmp_path):
    return "--data", write_ids(tmp_path / "rows.jsonl", ROWS)


def plan_of(folder):
    return json.loads((folder / "winnow-plan.json").read_text())


def least_squares(a, b):
    return torch.linalg.lstsq(a, b).solution


def prior(activations, damping):
    """Rows that pull a least-squares solution towards 0, as damping its Gram matrix does."""
    squares = activations.square().sum(0)
    return (damping * (squares + squares.mean())).sqrt().diag()


def by_brute_force(activations, down, width):
    """Drops the neuron whose loss, after a new fit, is least. Below 17 neurons a step drops one."""
    inputs = torch.cat([activations, prior(activations, DAMPING)])
    outputs, kept = inputs @ down.T, list(range(down.shape[1]))

    def error(neurons):
        return (inputs[:, neurons] @ least_squares(inputs[:, neurons], outputs) - outputs).norm()

    while len(kept) > width:
        kept = min(([n for n in kept if n != dropped] for dropped in kept), key=error)
    return kept, least_squares(inputs[:, kept], outputs).T


class FirstBlock:
    """The first MoE block of a model and of its export, which have the same inputs."""

    def __init__(self, source, out):
        original, export = load(source), load(out)
        rows = with_openers(ROWS, original)
        scales = first_block_scales(original, rows)
        seen, gates = observe(original, rows)[0], observe(export, rows)[0].gates
        self.target = (seen.gates[..., None] * seen.routed).sum(1) * scales
        self.wide, self.narrow = (moe_blocks(model)[0].experts for model in (original, export))
        self.sources = [source for (source,) in groups_of(out)[0]]
        self.activations = []
        for slot, source in enumerate(self.sources):
            gate, up = (seen.inputs @ self.wide.gate_up_proj[source].double().T).chunk(2, 1)
            self.activations.append(gate * gate.sigmoid() * up * gates[:, slot, None] * scales)

    def assert_keeps(self, slot, neurons):
        rows = self.wide.gate_up_proj[self.sources[slot]].unflatten(0, (2, -1))[:, neurons]
        assert self.narrow.gate_up_proj[slot].equal(rows.flatten(0, 1))


@pytest.mark.parametrize("recipe", ["granite", "deepseek-v2"])
def test_the_neurons_and_their_fit_are_those_of_brute_force(
    random_model, recipe, data, device, tmp_path
):
    source, out = random_model(recipe), tmp_path / "out"
    flags = ("--method", "slim:experts=9,width=7", "--device", device)
    winnow("compress", source, *flags, *data, "--out", out)
    assert_as_by_brute_force(FirstBlock(source, out), atol=1e-4)


def test_tokens_with_huge_outputs_do_not_outweigh_the_others(data, tmp_path):
    source, out = tmp_path / "model", tmp_path / "out"
    model = build_random("granite")
    moe_blocks(model)[0].experts.down_proj.data[0] *= 100
    model.save_pretrained(source)
    before, after = around_first_block(load(source), ROWS)
    growth = after.norm(dim=1) / before.norm(dim=1)
    assert growth.max() > 10 and growth.median() < 2
    winnow("compress", source, "--method", "slim:experts=9,width=7", *data, "--out", out)
    assert_as_by_brute_force(FirstBlock(source, out), atol=100 * 1e-4)


def assert_as_by_brute_force(block, atol):
    chosen = [
        by_brute_force(activations, block.wide.down_proj[expert].double(), 7)
        for activations, expert in zip(block.activations, block.sources, strict=True)
    ]
    experts = list(zip(block.activations, chosen, strict=True))
    missing = block.target - sum(a[:, kept] @ down.T for a, (kept, down) in experts)
    for slot, (activations, (kept, down)) in enumerate(experts):
        block.assert_keeps(slot, kept)
        pull = prior(activations, 0.2 + 4 * 7 / (activations.any(1).sum() + 1))
        inputs = torch.cat([activations, pull])[:, kept]
        change = least_squares(inputs, torch.cat([missing, missing.new_zeros(len(pull), 36)]))
        missing -= activations[:, kept] @ change
        ours = block.narrow.down_proj[slot].double()
        torch.testing.assert_close(ours, down + change.T, atol=atol, rtol=0)


def test_the_plain_criterion_only_selects(random_model, data, tmp_path):
    source, out = random_model("granite"), tmp_path / "out"
    method = "slim:experts=9,width=7,neurons=plain,criterion=reap"
    winnow("compress", source, "--method", method, *data, "--out", out)
    winnow("compress", source, "--method", "reap", "--keep", 9, *data, "--out", tmp_path / "reap")
    assert groups_of(out) == groups_of(tmp_path / "reap")
    block = FirstBlock(source, out)
    for slot, expert in enumerate(block.sources):
        down = block.wide.down_proj[expert]
        energies = block.activations[slot].square().sum(0) * down.square().sum(0)
        kept = energies.topk(7).indices.sort().values
        block.assert_keeps(slot, kept)
        assert block.narrow.down_proj[slot].equal(down[:, kept])


@pytest.mark.parametrize("recipe", MOE_RECIPES)
def test_transformers_gives_the_evaluated_logits(random_model, recipe, data, tmp_path):
    source, out = random_model(recipe), tmp_path / "out"
    flags = ("--method", "slim:experts=6,width=8", "--json")
    summary = json.loads(winnow("compress", source, *flags, *data, "--out", out).stdout)
    export = load(out)
    evaluated = our_logits(source, EVALUATION, out / "winnow-plan.json")
    torch.testing.assert_close(evaluated, their_logits(export, EVALUATION), atol=1e-4, rtol=0)

    tensors = tensors_of(out)
    assert summary["bytes"] == sum(tensor.nbytes for tensor in tensors.values())
    routed = sum(t.numel() for block in moe_blocks(export) for t in block.experts.parameters())
    config = export.config.get_text_config()
    idle = (
        routed
        * (6 - (config.top_k_experts if recipe == "gemma4" else config.num_experts_per_tok))
        // 6
    )
    assert summary["active_parameters"] == sum(t.numel() for t in tensors.values()) - idle


def test_a_padded_shared_expert_keeps_its_function(random_model, data, tmp_path):
    source, out = random_model("ernie"), tmp_path / "out"
    winnow("compress", source, "--method", "slim:experts=12,width=8", *data, "--out", out)
    assert config_of(out)["moe_num_shared_experts"] == 4  # for 2 x 13 neurons
    x = torch.randn(5, 36, generator=torch.Generator().manual_seed(0))
    before, after = (moe_blocks(load(one))[-1].shared_experts(x) for one in (source, out))
    torch.testing.assert_close(after, before)


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("deepseek-v2", {"num_hidden_layers": 2}),
        ("gpt-oss", {"num_hidden_layers": 1}),
        ("llama4-text", {"moe_layers": [2]}),
    ],
)
def test_the_trial_measures_what_it_would_export(recipe, changes, tmp_path):
    """With one MoE layer and copies of one row, it takes no short cut."""
    source, (row,) = save_random(recipe, tmp_path / "model", **changes), random_rows([64])
    command = ("compress", source, "--data", write_ids(tmp_path / "rows.jsonl", [row] * 8))
    winnow(*command, "--method", "slim", "--ratio", 0.5, "--out", tmp_path / "trial")
    plan = plan_of(tmp_path / "trial")
    losses = plan["losses"]
    assert plan["choice"] == min(losses, key=losses.get)
    assert plan["choice"].startswith(f"{len(plan['layers'][0]['groups'])}x")

    original = load(source)
    aim, scales = around_first_block(original, [row])[1], first_block_scales(original, [row])
    narrowest, *_, widest = sorted(losses, key=lambda shape: int(shape.split("x")[1]))
    assert narrowest.startswith("12x") and widest.startswith("6x")
    for shape in (narrowest, widest):
        # The trial holds a quarter of the tokens out.
        method = "slim:experts={},width={},max_tokens=384".format(*shape.split("x"))
        winnow(*command, "--method", method, "--out", tmp_path / shape)
        reached = around_first_block(load(tmp_path / shape), [row])[1]
        error = ((reached - aim) * scales).square().mean().item()
        assert losses[shape] == pytest.approx(error, rel=1e-3)


def test_it_does_far_less_harm_than_reap_in_no_more_room(tmp_path):
    config = {
        "model": POCKET,
        "calibration": {"data": DATA[1]},
        "compress": {
            "methods": ["reap", "slim", "slim:refit=true,refit_epochs=1,refit_sampled=1"],
            "ratios": 0.5,
        },
        "evaluate": {"text": ORACLE / "evaluation.jsonl"},
    }
    run = Run(tmp_path, config)
    original, reap, slim, refitted = run.variants.values()
    kls = [figures(variant, "evaluation")["kl"] for variant in (reap, slim, refitted)]
    assert kls[2] < kls[1] < 0.6 * kls[0]
    routers = 6 * 16 * 192 * 2  # the rows that REAP drops
    assert refitted["bytes"] == slim["bytes"] <= reap["bytes"] + routers
    assert slim["active_parameters"] < 0.9 * original["active_parameters"]
    assert "chose" in slim["remarks"] and "Active" in run.printed
    rows = csv.DictReader((run.out / "results.csv").read_text().splitlines())
    active = {row["name"]: int(row["active_parameters"]) for row in rows}
    assert active == {name: one["active_parameters"] for name, one in run.variants.items()}
    assert " active</small>" in (run.out / "report.html").read_text()
    assert run.repeats_from_its_resolved_config()


@pytest.mark.parametrize("recipe", ["llama4-text", "glm4"])
@pytest.mark.parametrize("save", [[], "all"])
def test_a_runs_plan_makes_its_variant_again(random_model, recipe, save, data, tmp_path):
    source, text = random_model(recipe), write_ids(tmp_path / "text.jsonl", EVALUATION)
    config = {
        "model": source,
        "calibration": {"data": data[1]},
        "compress": {"methods": "slim:experts=8,width=5", "save": save},
        "evaluate": {"text": text},
    }
    run = Run(tmp_path, config)
    name = "slim_experts=8_width=5"
    assert run.variants[name]["ratio"] == pytest.approx(1 - 8 * 5 / (12 * 13), abs=1e-4)
    plan, out = run.out / "variants" / name / "winnow-plan.json", tmp_path / "again"
    winnow("compress", source, "--plan", plan, "--out", out)
    scores = output_rows(tmp_path / "scores", "score", out, "--data", text, "--reference", source)
    evaluated = run.rows(name, "text/text/text-scores.jsonl")
    assert [row["kl"] for row in scores] == pytest.approx(
        [row["kl"] for row in evaluated], rel=1e-4
    )
    if save:
        assert_same_bytes(tensors_of(out), tensors_of(run.out / "checkpoints" / name))


def test_a_refit_that_fails_leaves_the_narrowed_experts(random_model, data, tmp_path):
    command = ("compress", random_model("granite"), "--method", "slim:experts=9,width=7", *data)
    for rate in (9, 10):
        winnow(
            *command,
            "--refit",
            "--refit-rate",
            rate,
            "--refit-sampled",
            0,
            "--out",
            tmp_path / f"{rate}",
        )
        assert plan_of(tmp_path / f"{rate}")["refit"]["unchanged_layers"] == [0, 1, 2]
    assert_same_bytes(tensors_of(tmp_path / "9"), tensors_of(tmp_path / "10"))
    winnow(*command, "--out", tmp_path / "plain")
    before = their_logits(load(random_model("granite")), ROWS)
    errors = [(their_logits(load(tmp_path / one), ROWS) - before).norm() for one in ("9", "plain")]
    assert errors[0] < 1.1 * errors[1]  # the refit held a sixteenth of the tokens out

    later = ("--plan", tmp_path / "plain/winnow-plan.json", "--refit", "--out", tmp_path / "later")
    assert "was narrowed on this data" in winnow(*command[:2], *data, *later).stderr


def test_a_refit_gets_sampled_tokens_but_holds_none_out(random_model, data, tmp_path):
    def tokens(name, *flags):
        command = ("compress", random_model("granite"), "--refit", "--refit-epochs", 1, *data)
        winnow(*command, *flags, "--out", tmp_path / name)
        record = plan_of(tmp_path / name)["refit"]
        assert record["held_out_tokens"] == 30 and "short_of_memory" not in record
        return record["tokens"] - record["sampled_tokens"], record["sampled_tokens"]

    assert tokens("slim", "--method", "slim:experts=9,width=7") == (450 + 15, 3 * 480)
    assert tokens("reap", "--method", "reap", "--keep", 9, "--refit-sampled", 0.3) == (450, 144)


def test_ranks_sample_the_tokens_of_one_process(random_model, data, tmp_path):
    command = ("compress", random_model("granite"), "--method", "slim:experts=9,width=7", *data)
    command += ("--refit", "--refit-epochs", 1, "--refit-sampled", 1)
    winnow(*command, "--out", tmp_path / "alone")
    together(2, *command, "--out", tmp_path / "shared")
    ours, theirs = (
        plan_of(tmp_path / one)["refit"]["held_out_errors"][0] for one in ("shared", "alone")
    )
    assert ours == pytest.approx(theirs, rel=1e-4)


@pytest.mark.parametrize(
    ("ranks", "lengths"), [(2, [80] * 6), (4, [96, 96, 96])], ids=["busy", "idle"]
)
def test_ranks_give_the_experts_of_one_process(random_model, ranks, lengths, tmp_path):
    data = write_ids(tmp_path / "rows.jsonl", random_rows(lengths))
    command = ("compress", random_model("llama4-text"), "--method", "slim", "--ratio", 0.6)
    winnow(*command, "--data", data, "--out", tmp_path / "alone")
    together(ranks, *command, "--data", data, "--out", tmp_path / "shared")
    ours, theirs = tensors_of(tmp_path / "shared"), tensors_of(tmp_path / "alone")
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


def test_a_plan_with_a_wrong_width_is_refused(random_model, tmp_path):
    source, out = random_model("granite"), tmp_path / "out"
    layers = [{"layer": i, "width": 7, "groups": [[0], [1], [2]]} for i in range(3)]
    (tmp_path / "plan.json").write_text(json.dumps({"format": 2, "layers": layers}))
    command = ("compress", source, "--plan", tmp_path / "plan.json", "--out", out)
    assert "layer 0: group 0: it is a whole expert, and the layer's 'width' is 7" in refused(
        *command
    )
    edit_json(tmp_path / "plan.json", layers=[layers[0] | {"width": 14}])
    assert "from 1 to the experts' 13 neurons, not 14" in refused(*command)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("slim",), "give one of --ratio and --size"),
        (("slim", "--keep", 16), "takes --ratio or --size"),
        (("slim:experts=26,width=40", "--ratio", 0.5), "cannot leave so little"),
        (("slim:experts=32,width=64",), "removes nothing"),
        (("slim:experts=33,width=8",), "option 'experts': it cannot keep 33 of the 32"),
        (("slim:experts=3,width=8",), "needs at least 4"),
        (("slim:experts=8,width=65",), "option 'width': the width must be from 1 to"),
        (("slim:width=0", "--ratio", 0.5), "option 'width' must be at least 1"),
        (("slim:width=8,width_multiple=8", "--ratio", 0.5), "give one of the options"),
        (("slim:criterion=hc-smoe", "--ratio", 0.5), "a method that prunes by statistics"),
        (("slim:criterion=reap:refit=true", "--ratio", 0.5), "put a comma before it"),
        (("slim:max_tokens=512", "--ratio", 0.5, "--refit"), "takes the tokens of the refit"),
        (("slim", "--ratio", 0.5, "--refit", "--refit-sampled", 101), "from 0 to 100, or auto"),
        (("slim:width_multiple=256", "--ratio", 0.5), "256 is more than the experts' 64"),
        (("slim:neurons=plane", "--ratio", 0.5), "'plain'"),
    ],
)
def test_refusals(flags, cause, tmp_path):
    assert cause in refused("compress", POCKET, "--method", *flags, *DATA, "--out", tmp_path / "no")
    assert not list(tmp_path.iterdir())
