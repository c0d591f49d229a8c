"""Writes a checkpoint as a GGUF file in float16 and with no tokenizer, to time llama.cpp on it."""

from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy
import torch
from safetensors import safe_open
from torch import Tensor
from transformers import AutoConfig, PretrainedConfig

from bench.errors import Unsupported
from bench.peers.llama_engine import require_device
from bench.setting import Runtime

ARCHITECTURES = {"granitemoe": "granitemoe", "qwen3_moe": "qwen3moe"}
GRANITE_SCALES = {
    "attention_scale": "attention_multiplier",
    "embedding_scale": "embedding_multiplier",
    "residual_scale": "residual_multiplier",
    "logit_scale": "logits_scaling",
}


class Weights:
    """A checkpoint's tensors. With `shapes_only` they are meta tensors, and nothing is read."""

    def __init__(self, folder: Path, shapes_only: bool) -> None:
        files = [safe_open(path, "pt") for path in folder.glob("*.safetensors")]
        self.files = {name: file for file in files for name in file.offset_keys()}
        self.shapes_only = shapes_only

    def find(self, prefix: str, *spellings: str) -> Tensor | None:
        for name in (prefix + spelling for spelling in spellings):
            if name in self.files and self.shapes_only:
                return torch.empty(self.files[name].get_slice(name).get_shape(), device="meta")
            if name in self.files:
                return self.files[name].get_tensor(name)
        return None

    def get(self, prefix: str, *spellings: str) -> Tensor:
        if (tensor := self.find(prefix, *spellings)) is None:
            raise Unsupported(f"the GGUF converter needs the tensor {prefix}{spellings[0]}")
        return tensor


def check(config: PretrainedConfig) -> None:
    if config.model_type not in ARCHITECTURES:
        known = " and ".join(ARCHITECTURES)
        raise Unsupported(f"the GGUF converter knows {known}, not {config.model_type}")
    if config.attention_bias:
        raise Unsupported("the GGUF converter does not write attention biases")
    if not getattr(config, "norm_topk_prob", True):
        raise Unsupported("llama.cpp always renormalises this family's routing weights")


def describe(writer: gguf.GGUFWriter, config: PretrainedConfig, layers: int) -> None:
    head_dim = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    values = {
        "block_count": layers,
        "context_length": config.max_position_embeddings,
        "vocab_size": config.vocab_size,
        "embedding_length": config.hidden_size,
        "feed_forward_length": config.intermediate_size,
        "head_count": config.num_attention_heads,
        "head_count_kv": config.num_key_value_heads,
        "key_length": head_dim,
        "value_length": head_dim,
        "rope_freq_base": config.rope_parameters["rope_theta"],
        "layer_norm_rms_eps": config.rms_norm_eps,
        "expert_count": config.num_local_experts,
        "expert_used_count": config.num_experts_per_tok,
        "tokenizer_model": "none",
    }
    if config.model_type == "granitemoe":
        values |= {key: getattr(config, name) for key, name in GRANITE_SCALES.items()}
    else:
        values["expert_feed_forward_length"] = config.moe_intermediate_size
    for key, value in values.items():
        getattr(writer, f"add_{key}")(value)


def pair_up(weight: Tensor, heads: int) -> Tensor:
    """For Granite llama.cpp rotates neighbouring values, where transformers rotates two halves."""
    return weight.unflatten(0, (heads, 2, -1)).transpose(1, 2).flatten(0, 2)


def layer_tensors(weights: Weights, config: PretrainedConfig, layer: int) -> dict[str, Tensor]:
    granite = config.model_type == "granitemoe"
    prefix = f"model.layers.{layer}."
    moe = prefix + ("block_sparse_moe." if granite else "mlp.")
    names = {"attn_norm": "input_layernorm", "ffn_norm": "post_attention_layernorm"}
    names |= {f"attn_{part}": f"self_attn.{part[0]}_proj" for part in ("q", "k", "v", "output")}
    if not granite:
        names |= {f"attn_{part}_norm": f"self_attn.{part}_norm" for part in "qk"}
    found = {theirs: weights.get(prefix, f"{ours}.weight") for theirs, ours in names.items()}
    if granite:
        found["attn_q"] = pair_up(found["attn_q"], config.num_attention_heads)
        found["attn_k"] = pair_up(found["attn_k"], config.num_key_value_heads)

    found["ffn_gate_inp"] = weights.get(moe, "gate.weight", "router.layer.weight", "router.weight")
    if (fused := weights.find(moe, "experts.gate_up_proj", "input_linear.weight")) is not None:
        found["ffn_gate_exps"], found["ffn_up_exps"] = fused.chunk(2, dim=1)
        found["ffn_down_exps"] = weights.get(moe, "experts.down_proj", "output_linear.weight")
        return found
    for part in ("gate", "up", "down"):
        each = (f"experts.{e}.{part}_proj.weight" for e in range(config.num_local_experts))
        found[f"ffn_{part}_exps"] = torch.stack([weights.get(moe, name) for name in each])
    return found


def tensors(
    weights: Weights, config: PretrainedConfig, layers: int
) -> Iterator[tuple[str, Tensor]]:
    """By llama.cpp's names. It wants the norms and the router in float32."""
    yield "token_embd", weights.get("model.", "embed_tokens.weight").half()
    yield "output_norm", weights.get("model.", "norm.weight").float()
    if not config.tie_word_embeddings:
        yield "output", weights.get("", "lm_head.weight").half()
    for layer in range(layers):
        for name, tensor in layer_tensors(weights, config, layer).items():
            wide = tensor.ndim == 1 or name == "ffn_gate_inp"
            yield f"blk.{layer}.{name}", tensor.float() if wide else tensor.half()


def write(folder: Path, layers: int, runtime: Runtime, out: Path) -> Iterator[Path]:
    """Of the first `layers` layers, with one of them in memory at a time."""
    require_device(runtime)
    config = AutoConfig.from_pretrained(folder)
    check(config)
    writer = gguf.GGUFWriter(out, ARCHITECTURES[config.model_type])
    describe(writer, config, layers)
    for name, tensor in tensors(Weights(folder, shapes_only=True), config, layers):
        dtype = numpy.dtype(f"float{8 * tensor.itemsize}")
        writer.add_tensor_info(f"{name}.weight", tensor.shape, dtype, tensor.nbytes)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for _, tensor in tensors(Weights(folder, shapes_only=False), config, layers):
        writer.write_tensor_data(tensor.contiguous().numpy())
    writer.close()
    yield out
