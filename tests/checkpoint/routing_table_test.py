"""The table that gives each token its experts in DeepSeek-V4's first layers."""

import torch
from support.checkpoints import random_rows, tensors_of, write_ids
from support.cli import refused, winnow
from support.quantized import config_of, save_twin, survivors_in

TABLE, ROUTER = (f"model.layers.0.ffn.gate.{part}" for part in ("tid2eid", "weight"))


def test_a_dropped_expert_gives_way_to_the_most_similar_survivor(random_model, tmp_path):
    source, out = random_model("deepseek-v4"), tmp_path / "out"
    winnow("compress", source, "--method", "random", "--keep", 5, "--out", out)
    kept, rows = survivors_in(out)[0], tensors_of(source)[ROUTER].double()
    cosines = torch.cosine_similarity(rows[:, None], rows[kept], dim=-1)
    for before, after in zip(*(tensors_of(f)[TABLE].tolist() for f in (source, out)), strict=True):
        taken = {kept.index(expert) for expert in before if expert in kept}
        for expert, slot in zip(before, after, strict=True):
            if expert in kept:
                assert kept[slot] == expert
            else:
                assert slot == max(set(range(5)) - taken, key=cosines[expert].__getitem__)
                taken.add(slot)


def test_a_table_with_an_expert_that_does_not_exist(random_model, tmp_path):
    source = random_model("deepseek-v4")
    tensors = tensors_of(source)
    tensors[TABLE] = tensors[TABLE].clone()
    tensors[TABLE][7, 1] = 12
    model = save_twin(tmp_path / "model", config_of(source), tensors)
    data = write_ids(tmp_path / "rows.jsonl", random_rows([5]))
    message = refused("score", model, "--data", data, "--out", tmp_path / "out")
    assert TABLE in message and "token 7" in message and "model.safetensors" in message
