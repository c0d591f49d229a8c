"""Cutting experts out of GGUF files, checked with the `gguf` package."""

import json
import os
import struct

import gguf
import numpy as np
import pytest
from support.cli import refused, winnow
from support.gguf_files import EXPERTS, SIZE, Type, read_model, write_model
from support.large_models import peak_of

KINDS = [kind for kind in Type if kind != Type.Q8_1]  # which exists only in llama.cpp's memory


def kept_in(layer):
    return sorted(np.random.default_rng(layer).permutation(EXPERTS)[:5].tolist())


def plan(folder, layers=(1, 2), groups=None, **further):
    entries = [{"layer": i, "groups": groups or [[e] for e in kept_in(i)]} for i in layers]
    entries[0] |= further
    (folder / "plan.json").write_text(json.dumps({"format": 1, "method": "m", "layers": entries}))
    return ("--plan", folder / "plan.json")


def assert_cut(after, before, layers):
    kept = {n: t for n, t in before.items() if "blk" not in n or int(n.split(".")[1]) < layers}
    assert list(after) == list(kept)
    for name, (kind, data) in kept.items():
        if "_exps" in name or "exp_probs" in name or name.endswith("gate_inp.weight"):
            data = data[kept_in(int(name.split(".")[1]))]
        found_kind, found = after[name]
        assert (found_kind, found.shape, found.tobytes()) == (kind, data.shape, data.tobytes()), (
            name
        )


def test_every_quantisation_is_cut_byte_for_byte(tmp_path):
    [model] = write_model(tmp_path / "in.gguf", KINDS, alignment=64)
    flags = (*plan(tmp_path, range(1, len(KINDS) + 1)), "--out", tmp_path / "out.gguf", "--json")
    promised = json.loads(winnow("compress", model, *flags, "--dry-run").stdout)
    assert not (tmp_path / "out.gguf").exists()
    assert json.loads(winnow("compress", model, *flags).stdout) == promised
    assert promised["bytes"] == (tmp_path / "out.gguf").stat().st_size
    (fields, before), (new_fields, after) = read_model(model), read_model(tmp_path / "out.gguf")
    assert_cut(after, before, len(KINDS) + 1)
    del fields["general.size_label"]
    assert new_fields == fields | {"glm4moe.expert_count": 5, "winnow.method": "m"}


@pytest.mark.parametrize("keep_split", [False, True])
def test_split_files_and_multi_token_prediction(tmp_path, keep_split):
    files = write_model(tmp_path / "in.gguf", [Type.Q4_K, Type.MXFP4], drafts=1, split=8)
    names = [f.name.replace("in", "out") for f in files] if keep_split else ["out.gguf"]
    outs = [tmp_path / name for name in names]
    done = winnow("compress", files[1], *plan(tmp_path), "--out", outs[0])
    assert "dropping the layers for multi-token prediction" in done.stderr
    fields, after = read_model(*outs)
    assert_cut(after, read_model(*files)[1], layers=3)
    assert [fields[f"glm4moe.{key}"] for key in ("block_count", "nextn_predict_layers")] == [3, 0]
    assert fields["glm4moe.attention.head_count_kv"] == [1, 2, 3]
    if keep_split:
        assert [read_model(out)[0]["split.tensors.count"] for out in outs] == [len(after)] * 4
    else:
        assert not any(key.startswith("split.") for key in fields)
    assert "exists already" in refused("compress", files[0], *plan(tmp_path), "--out", outs[0])
    files[2].unlink()
    assert files[2].name in refused(
        "compress", files[0], *plan(tmp_path), "--out", tmp_path / "x.gguf"
    )


def test_a_slot_takes_its_own_router_row_and_its_groups_expert(tmp_path):
    [model] = write_model(tmp_path / "in.gguf", [Type.Q4_0])
    flags = plan(tmp_path, [1], [[6], [2]], slots=[[0, 0], [3, 1], [5, 0]])
    winnow("compress", model, *flags, "--out", tmp_path / "out.gguf")
    before, after = read_model(model)[1], read_model(tmp_path / "out.gguf")[1]
    for name, rows in [("ffn_gate_inp.weight", [0, 3, 5]), ("ffn_down_exps.weight", [6, 2, 6])]:
        assert after[f"blk.1.{name}"][1].tobytes() == before[f"blk.1.{name}"][1][rows].tobytes()


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(rows):
        path = tmp_path / f"{rows}.gguf"
        writer = gguf.GGUFWriter(path, "m")
        for key, count in {"block_count": 1, "expert_count": EXPERTS}.items():
            writer.add_uint32(f"m.{key}", count)
        shapes = {"ffn_gate_inp": (EXPERTS, SIZE), "ffn_down_exps": (EXPERTS, rows, SIZE)}
        for name, shape in shapes.items():
            writer.add_tensor_info(f"blk.0.{name}.weight", shape, np.float32, 4 * np.prod(shape))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        writer.close()
        os.truncate(path, path.stat().st_size + 32 + 4 * EXPERTS * SIZE * (rows + 1))
        out = tmp_path / f"out-{rows}.gguf"
        found, _ = peak_of("compress", path, *plan(tmp_path, [0], [[1], [4]]), "--out", out)
        out.unlink()
        return found

    # An expert takes 128 MiB here. How much of LibTorch is mapped varies by 30 MB between runs.
    assert peak(2**17) - peak(1) < 64 * 2**20


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        ({}, {"groups": [[0, 1], [2]]}, "convert_hf_to_gguf.py DIR"),
        ({}, {"width": 128}, "convert_hf_to_gguf.py DIR"),
        ({}, {"layers": [1]}, "layer 2 keeps 8 experts and layer 1 keeps 5"),
        ({}, {"layers": [0, 1]}, "layer 0: is not one of the model's MoE layers (1, 2)"),
        ({}, {"groups": [[0]]}, "each token needs 2"),
        ({"expert_group_count": 2}, {"groups": [[0], [1], [2], [7]]}, "would move from the router"),
        ({"expert_count": 0}, {}, "has no experts"),
        ({"expert_count": 16}, {}, "has 8 as its last size, and the model has 16 experts"),
        ({"extra": ["blk.1.ffn_gate_tid2eid.weight"]}, {}, 'tid2eid.weight": depends on the'),
    ],
)
def test_what_cannot_be_cut_is_refused(tmp_path, model, changes, message):
    [path] = write_model(tmp_path / "in.gguf", [Type.Q8_0] * 2, **model)
    flags = (*plan(tmp_path, **changes), "--out", tmp_path / "out.gguf")
    assert message in refused("compress", path, *flags)
    assert {file.name for file in tmp_path.iterdir()} == {"in.gguf", "plan.json"}


def patched(data, at, form, *values):
    return data[:at] + struct.pack(form, *values) + data[at + struct.calcsize(form) :]


def after(data, text):
    return data.index(text) + len(text)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: b"", "does not start with 'GGUF'"),
        (lambda d: d[:200], "it is cut short or damaged"),
        (lambda d: d[:-40], "its download may be unfinished"),
        (lambda d: patched(d, 4, ">I", 3), "is big-endian"),
        (lambda d: patched(d, 8, "<Q", 2**60), "the number of tensors is 1152921504606846976"),
        (lambda d: patched(d, after(d, b"ggml.tokens") + 8, "<Q", 2**62), "the length of its list"),
        (lambda d: patched(d, after(d, b"embd.weight") + 4, "<2Q", 2**50, 2**50), "a pebibyte"),
        (lambda d: patched(d, after(d, b"embd.weight") + 20, "<I", 99), "has the type 99"),
        (lambda d: patched(d, after(d, b"norm.weight") + 16, "<Q", 0), "starts before the tensor"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage, message):
    [path] = write_model(tmp_path / "in.gguf", [Type.Q8_0] * 2)
    path.write_bytes(damage(path.read_bytes()))
    error = refused("compress", path, *plan(tmp_path), "--out", tmp_path / "out.gguf")
    assert f"{path}: " in error and message in error
