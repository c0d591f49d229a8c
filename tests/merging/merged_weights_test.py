"""The merged weights against a reading of their definitions with SciPy."""

import json

import pytest
import torch
from safetensors.torch import load_file
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.optimize import linear_sum_assignment
from support.checkpoints import tensors_of
from support.cli import groups_of, winnow
from support.paths import POCKET


def merge(method, keep, statistics, out):
    flags = ("--method", method, "--keep", keep, "--stats", statistics, "--out", out)
    winnow("compress", POCKET, *flags)
    return groups_of(out)


def neurons(tensors, layer, expert):
    """[width, 3 * hidden]"""
    name = f"model.layers.{layer}.mlp.experts.{expert}.%s_proj.weight"
    parts = [tensors[name % "gate"], tensors[name % "up"], tensors[name % "down"].T]
    return torch.cat(parts, 1).double()


@pytest.mark.parametrize("method", ["m-smoe", "hc-smoe"])
def test_a_group_is_the_mean_of_its_members_by_frequency(method, pocket_statistics, tmp_path):
    groups = merge(method, 16, pocket_statistics, tmp_path)
    counts = load_file(pocket_statistics)["0/count/sum"]
    before, after = tensors_of(POCKET), tensors_of(tmp_path)
    for layer, group in [(i, members) for i in range(6) for members in groups[i]]:
        members = [neurons(before, layer, expert) for expert in group]
        weights = counts[layer, group]
        if method == "m-smoe":
            leader = members[weights.argmax()]
            members = [m[linear_sum_assignment(leader @ m.T, maximize=True)[1]] for m in members]
        expected = torch.einsum("e,eij->ij", weights / weights.sum(), torch.stack(members))
        for expert in group:  # each slot holds it, rounded once to bfloat16
            torch.testing.assert_close(
                neurons(after, layer, expert), expected, rtol=2**-8, atol=1e-7
            )


@pytest.mark.parametrize("keep", [1, 3, 20, 31])
def test_clusters_equal_scipys(keep, pocket_statistics, tmp_path):
    groups = merge("hc-smoe", keep, pocket_statistics, tmp_path)
    for layer, sums in enumerate(load_file(pocket_statistics)["0/dense-output/sum"]):
        labels = cut_tree(linkage(sums, "average"), keep)[:, 0]
        assert groups[layer] == sorted((labels == c).nonzero()[0].tolist() for c in range(keep))


def test_experts_that_saw_no_token(tmp_path):
    data = tmp_path / "two-tokens.jsonl"
    data.write_text('{"input_ids": [5, 6]}\n')
    for method in ("hc-smoe", "reap"):
        flags = ("--method", method, "--keep", 12, "--data", data, "--out", tmp_path / method)
        assert "saw no calibration token" in winnow("compress", POCKET, *flags).stderr
    winnow("calibrate", POCKET, "--data", data, "--out", tmp_path / "statistics")
    counts = load_file(tmp_path / "statistics")["0/count/sum"]

    # Pruning breaks the tie for the lower index.
    for layer, groups in enumerate(groups_of(tmp_path / "reap")):
        used, unused = (
            [e for e in range(32) if (counts[layer, e] > 0) == u] for u in (True, False)
        )
        assert groups == [[expert] for expert in sorted((used + unused)[:12])]

    # Merging weighs a group of them equally.
    plan = json.loads((tmp_path / "hc-smoe" / "winnow-plan.json").read_text())
    idle = [
        weights
        for layer in plan["layers"]
        for group, weights in zip(layer["groups"], layer["weights"], strict=True)
        if len(group) > 1 and counts[layer["layer"], group].sum() == 0
    ]
    assert idle and all(set(weights) == {1} for weights in idle)
