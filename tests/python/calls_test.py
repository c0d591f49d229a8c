"""The module's calls give what the commands do, and what the REAP authors' code does."""

import json
import os

import pytest
import torch
import winnow_moe as winnow
from safetensors.torch import load_file
from support import cli
from support.checkpoints import load, tensors_of, their_logits, write_ids
from support.in_process import EXACT
from support.paths import ORACLE, POCKET

EVALUATION = ORACLE / "evaluation.jsonl"
EXPECTED = json.loads((ORACLE / "expected.json").read_text())


def assert_same_weights(first, second):
    torch.testing.assert_close(tensors_of(first), tensors_of(second), rtol=0, atol=0)


def test_the_first_example_with_default_options_meets_the_oracle(tmp_path):
    model = winnow.load(POCKET, scratch=tmp_path)
    statistics = winnow.calibrate(model, ORACLE / "calibration.jsonl", methods="reap")
    variant = winnow.compress(model, "reap", ratio=0.5, statistics=statistics)
    scores = winnow.score(variant, EVALUATION, reference=model)
    variant.save(tmp_path / "pruned")

    [expected] = [
        one for one in EXPECTED["compressed"] if one["method"] == "reap" and one["ratio"] == 0.5
    ]
    assert list(variant.groups.values()) == expected["groups"]
    assert scores.summary["kl"] == pytest.approx(expected["kl"], rel=1e-3)
    ids = cli.read_rows(EVALUATION)[0]["input_ids"]
    theirs = their_logits(load(tmp_path / "pruned"), [ids])
    torch.testing.assert_close(winnow.logits(variant, [ids])[0], theirs, atol=1e-4, rtol=0)
    assert "Python module" in (tmp_path / "pruned" / "README.md").read_text()
    assert os.listdir(tmp_path / "winnow-scratch") == []


def test_statistics_are_the_commands(model, statistics, pocket_statistics, tmp_path):
    statistics.save(tmp_path / "ours")
    torch.testing.assert_close(load_file(tmp_path / "ours"), load_file(pocket_statistics))
    read = model.load_statistics(pocket_statistics)
    assert read.keys() == statistics.keys() and read.layers == model.moe_layers
    torch.testing.assert_close(read["largest-output/max"], statistics["largest-output/max"])
    with pytest.raises(winnow.InputError, match="exists; choose another name, or give `force`"):
        statistics.save(tmp_path / "ours")
    with pytest.raises(KeyError, match="count/max"):
        statistics["count/max"]


@pytest.mark.parametrize(
    ("method", "options", "layout"),
    [
        ("m-smoe", {"protect": True}, "compact"),
        ("slim", {"width": 48}, "stock"),
        ("reap", {"refit": True, "refit_epochs": 1, "refit_sampled": 0}, "stock"),
    ],
)
def test_a_saved_variant_is_the_commands_checkpoint(model, rows, method, options, layout, tmp_path):
    variant = winnow.compress(model, method, ratio="50%", data=rows, seed=3, **options)
    variant.save(tmp_path / "ours", layout=layout)
    flags = ["--method", variant.provenance["method"], "--ratio", 0.5, "--seed", 3, "--json"]
    flags += ["--data", write_ids(tmp_path / "rows.jsonl", rows), "--layout", layout]
    printed = cli.winnow("compress", POCKET, *flags, "--out", tmp_path / "theirs").stdout
    assert_same_weights(tmp_path / "ours", tmp_path / "theirs")
    assert {"checkpoint": str(tmp_path / "theirs")} | variant.summary(layout) == json.loads(printed)

    variant.save_plan(tmp_path / "plan")
    for again in [{"name": tmp_path / "ours"}, {"name": POCKET, "plan": tmp_path / "plan"}]:
        scores = winnow.score(winnow.load(**again, **EXACT), rows[:2], reference=variant)
        assert scores.summary["kl"] < 1e-9


def test_refit_is_the_commands_and_leaves_its_variant(model, statistics, rows, tmp_path):
    pruned = winnow.compress(model, "reap", keep=16, statistics=statistics)
    before = winnow.score(pruned, rows, reference=model).summary["kl"]
    refitted = winnow.refit(pruned, rows, epochs=1, sampled=0)
    assert winnow.score(refitted, rows, reference=model).summary["kl"] < before
    assert winnow.score(pruned, rows, reference=model).summary["kl"] == before

    refitted.save(tmp_path / "ours")
    pruned.save_plan(tmp_path / "plan")
    flags = ["--plan", tmp_path / "plan" / "winnow-plan.json", "--out", tmp_path / "theirs"]
    flags += ["--refit", "--refit-epochs", 1, "--refit-sampled", 0]
    cli.winnow("compress", POCKET, "--data", write_ids(tmp_path / "rows.jsonl", rows), *flags)
    assert_same_weights(tmp_path / "ours", tmp_path / "theirs")


def test_generations_and_scores_are_the_commands(model, tmp_path):
    prompts = ORACLE / "prompts.jsonl"
    ours = winnow.generate(model, prompts, max_new_tokens=12, temperature=0.8, samples=5, seed=2)
    flags = ["--max-new-tokens", 12, "--temperature", 0.8, "--samples", 5, "--seed", 2]
    answers = tmp_path / "answers.jsonl"
    assert list(ours) == cli.output_rows(answers, "generate", POCKET, "--prompts", prompts, *flags)

    scores = winnow.score(model, ours, per_token=True, no_prompt=True)
    flags = ["--data", answers, "--per-token", "--no-prompt"]
    theirs = cli.output_rows(tmp_path / "scores.jsonl", "score", POCKET, *flags)
    for key, values in scores.per_token.items():
        assert [one.tolist() for one in values] == [row["per_token"][key] for row in theirs]
    assert scores.to_pandas().to_dict("records") == [
        {key: value for key, value in row.items() if key != "per_token"} for row in theirs
    ]


def test_a_row_with_nothing_to_score_is_nan(model):
    scores = winnow.score(model, [[5], [5, 6]], per_token=True)
    assert scores["tokens"].tolist() == [0, 1] and scores["nll"].isnan().tolist() == [True, False]
    assert [len(ids) for ids in scores.per_token["ids"]] == [0, 1]
    assert scores.table[0]["nll"] is None


def test_stop_strings_end_and_cut_an_answer(model):
    [whole] = winnow.generate(model, ["def add(a, b):"], max_new_tokens=40)["completion"]
    stop = whole[12:15]
    [row] = winnow.generate(model, ["def add(a, b):"], max_new_tokens=40, stop=stop)
    assert row["completion"] == whole.partition(stop)[0] and row["stopped"]
    assert len(row["completion_ids"]) < 15


def test_continuations_agree_with_transformers_in_any_order(model, rows):
    [answer] = winnow.generate(model, [rows[0][:20]], max_new_tokens=3)["completion_ids"]
    pairs = [(rows[0][:20], answer), (rows[1][:9], [7]), (rows[0][:20], [*answer[:2], 7])]
    found, theirs = winnow.log_likelihoods(model, pairs), load(POCKET)
    for (context, ending), value in zip(pairs, found.log_likelihood, strict=True):
        log_probs = their_logits(theirs, [context + ending]).log_softmax(-1)[len(context) - 1 : -1]
        assert abs(value - log_probs[range(len(ending)), ending].sum()) < 1e-4
    assert found.greedy.tolist() == [True, False, False]


def test_tensors_are_not_copied_and_may_be_written_to(pocket_copy, pocket_statistics, rows):
    model = winnow.load(pocket_copy, **EXACT)
    before, stored = winnow.score(model, rows[:1]).summary, tensors_of(POCKET)
    weights, name = model.weights(), "model.layers.0.mlp.experts.3.up_proj.weight"
    up = weights.expert(0, 3).up
    assert torch.equal(up, stored[name]) and up.data_ptr() == weights.stored()[name].data_ptr()
    for tensor in weights.stored().values():
        tensor.zero_()
    assert winnow.score(model, rows[:1]).summary == before and not up.any()
    assert torch.equal(model.weights().expert(0, 3).up, stored[name])
    assert_same_weights(pocket_copy, POCKET)

    statistics = model.load_statistics(pocket_statistics)
    statistics["gated-norm"][:, :8] = 1e9
    variant = winnow.compress(model, "reap", keep=8, statistics=statistics)
    assert variant.groups[0] == [[expert] for expert in range(8)]
    assert load_file(pocket_statistics)["0/gated-norm/sum"].max() < 1e9


def test_a_variants_weights_are_those_that_it_saves(model, rows, tmp_path):
    variant = winnow.compress(model, "slim:width=48", ratio=0.5, data=rows)
    variant.weights().expert(2, 1).down.zero_()
    variant.weights().router(2).zero_()
    variant.save(tmp_path / "out")
    saved, weights = tensors_of(tmp_path / "out"), variant.weights()
    assert torch.equal(
        weights.expert(2, 1).down, saved["model.layers.2.mlp.experts.1.down_proj.weight"]
    )
    assert torch.equal(weights.router(2), saved["model.layers.2.mlp.gate.weight"])
    assert weights.expert(2, 1).down.any() and weights.router(2).any()
    with pytest.raises(IndexError, match="has no slot 31"):
        weights.expert(2, 31)


def test_bad_calls_are_refused(model, statistics, rows, random_model, tmp_path):
    variant = winnow.compress(model, "reap", ratio=0.5, statistics=statistics)
    other = winnow.load(random_model("mixtral"), **EXACT)
    counted = winnow.calibrate(model, rows, statistics="count")
    (tmp_path / "mine.txt").write_text("precious")
    cases = {
        "did you mean 'reap'": lambda: winnow.compress(model, "reep", ratio=0.5),
        "needs `statistics` or `data`": lambda: winnow.compress(model, "reap", ratio=0.5),
        "give one of `ratio` and `keep`": lambda: winnow.compress(model, "random"),
        "unknown option 'ration'": lambda: winnow.compress(model, "random", ration=0.5),
        "lack 'gated-norm'": lambda: winnow.compress(model, "reap", keep=8, statistics=counted),
        "on another model": lambda: winnow.compress(other, "reap", keep=4, statistics=statistics),
        "cannot compress a variant": lambda: winnow.compress(variant, "random", ratio=0.5),
        "cannot calibrate a variant": lambda: winnow.calibrate(variant, rows),
        "must come from winnow.compress": lambda: winnow.refit(model, rows),
        "must come from winnow.load": lambda: winnow.score(str(POCKET), rows),
        "`samples` must be a whole number": lambda: winnow.score(model, rows, samples=-1),
        "`max_length` cuts rows": lambda: winnow.score(model, [[1] * 600]),
        "pair 2: .*4096": lambda: winnow.log_likelihoods(model, [([1], [2]), ([1], [4096])]),
        "not empty .it holds mine.txt": lambda: variant.save(tmp_path),
        "holds mine.txt": lambda: variant.save_plan(tmp_path),
        "`dtype`: unknown type 'int8'": lambda: winnow.load(POCKET, dtype=torch.int8),
        "missing--out": lambda: winnow.load(tmp_path / "missing--out"),
    }
    for message, call in cases.items():
        with pytest.raises(winnow.InputError, match=message):
            call()
    assert os.listdir(tmp_path) == ["mine.txt"]
    with pytest.raises(TypeError, match="'thread'"):
        winnow.load(POCKET, thread=2)
