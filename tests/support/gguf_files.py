"""Small GGUF models of random bytes, written and read by the `gguf` package."""

import gguf
import numpy as np

Type = gguf.GGMLQuantizationType
EXPERTS, SIZE = 8, 256  # every type's block divides the size


def blocks(random, kind, *shape):
    """Random bytes for a tensor of this type, in PyTorch's order of sizes."""
    return random.integers(256, size=gguf.quant_shape_to_byte_shape(shape, kind), dtype=np.uint8)


def write_model(path, kinds, drafts=0, split=0, alignment=0, extra=(), **counts):
    """A dense layer, a layer of experts for each type, and then `drafts` more to predict with."""
    random = np.random.default_rng(0)
    kinds = [None, *kinds, *[Type.F16] * drafts]
    writer = gguf.GGUFWriter(path, "glm4moe", split_max_tensors=split)
    if alignment:
        writer.add_custom_alignment(alignment)
    shape = {"block_count": len(kinds), "embedding_length": SIZE, "expert_count": EXPERTS}
    shape |= {"expert_used_count": 2, "nextn_predict_layers": drafts}
    for key, count in (shape | counts).items():
        writer.add_uint32(f"glm4moe.{key}", count)
    writer.add_head_count_kv(list(range(1, len(kinds) + 1)))
    writer.add_size_label("8x1K")
    writer.add_token_list(["a", "é", "b c"])

    def add(name, kind, *shape):
        writer.add_tensor(name, blocks(random, kind, *shape), raw_dtype=kind)

    add("token_embd.weight", Type.Q8_0, 3, SIZE)
    for layer, kind in enumerate(kinds):
        add(f"blk.{layer}.attn_norm.weight", Type.F32, EXPERTS)
        if kind is None:
            continue
        add(f"blk.{layer}.ffn_gate_inp.weight", Type.F32, EXPERTS, SIZE)
        add(f"blk.{layer}.ffn_gate_inp.scale", Type.F32, EXPERTS)
        add(f"blk.{layer}.exp_probs_b.bias", Type.F32, EXPERTS)
        add(f"blk.{layer}.ffn_up_shexp.weight", Type.F16, EXPERTS, SIZE)
        add(f"blk.{layer}.ffn_gate_up_exps.weight", kind, EXPERTS, 3, SIZE)
        add(f"blk.{layer}.ffn_down_exps.weight", kind, EXPERTS, 1, SIZE)
        add(f"blk.{layer}.ffn_down_exps.bias", Type.F16, EXPERTS, 3)
        add(f"blk.{layer}.ffn_down_exps.scale", Type.F32, EXPERTS)
    for name in extra:
        add(name, Type.F32, 4)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)


def read_model(*paths):
    """The first file's metadata, and each tensor's type and data."""
    readers = [gguf.GGUFReader(path) for path in paths]
    fields = {k: f.contents() for k, f in readers[0].fields.items() if not k.startswith("GGUF.")}
    return fields, {t.name: (t.tensor_type, t.data) for r in readers for t in r.tensors}
