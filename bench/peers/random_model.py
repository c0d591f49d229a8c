"""transformers' models of a given shape, with random weights made on the device."""

import json
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, PretrainedConfig

from bench.checkpoint import BUILT_IN_FAMILIES
from bench.errors import Unsupported
from bench.peers import device
from bench.safetensors_header import bfloat16_header
from bench.setting import Runtime, Shape


def family_of(model: str) -> str:
    if model in BUILT_IN_FAMILIES:
        return BUILT_IN_FAMILIES[model]
    name, _, revision = (model, "", "") if Path(model).exists() else model.partition("@")
    config, _ = PretrainedConfig.get_config_dict(name, revision=revision or None)
    return str(config["model_type"])


def make_config(shape: Shape) -> PretrainedConfig:
    """Of the model's family, with every layer sparse and an output head of its own."""
    family = family_of(shape.model)
    by_family = {
        "qwen3_moe": {
            "num_experts": shape.experts,
            "moe_intermediate_size": shape.width,
            "norm_topk_prob": True,
        },
        "granitemoe": {
            "num_local_experts": shape.experts,
            "intermediate_size": shape.width,
            "attention_multiplier": shape.head_dim**-0.5,
        },
    }
    if family not in by_family:
        raise Unsupported(f"random weights are made for {' and '.join(by_family)}, not {family}")
    return AutoConfig.for_model(
        family,
        vocab_size=shape.vocabulary,
        hidden_size=shape.hidden,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.kv_heads,
        head_dim=shape.head_dim,
        num_experts_per_tok=shape.top_k,
        max_position_embeddings=32768,
        tie_word_embeddings=False,
        bos_token_id=0,
        eos_token_id=0,
        **by_family[family],
    )


def randomize(name: str, weight: Tensor, layers: int) -> Tensor:
    """Keeps activations near 1, so that the losses depend on every layer and routing is even."""
    if weight.ndim == 1:
        return weight.fill_(1)
    scale = 1 if "embed_tokens" in name else weight.shape[-1] ** -0.5
    # Random attention averages the tokens. At full strength, depth would make them all alike.
    return weight.normal_(std=scale * layers**-0.5 if "o_proj" in name else scale)


def save_hollow(weights: dict[str, Tensor], path: Path) -> None:
    """Saves bfloat16 zeros of these shapes as a hole in the file, which takes no disk."""
    with path.open("wb") as file:
        file.write(bfloat16_header({name: weight.shape for name, weight in weights.items()}))
        file.truncate(file.tell() + sum(2 * weight.numel() for weight in weights.values()))


def write(shape: Shape, runtime: Runtime, hollow: bool, out: Path) -> Iterator[Path]:
    """A checkpoint in bfloat16 with no tokenizer, made and written one layer at a time."""
    device.start(runtime)
    config = make_config(shape)
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    shards: dict[str, dict[str, Tensor]] = {}
    for name, weight in model.named_parameters():
        part = f"layer-{name.split('.')[2]}" if name.startswith("model.layers.") else "ends"
        shards.setdefault(f"model-{part}.safetensors", {})[name] = weight
    out.mkdir()
    for file, weights in shards.items():
        if hollow:
            save_hollow(weights, out / file)
            continue
        made = {
            name: randomize(
                name, torch.empty_like(weight, device=runtime.device), shape.layers
            ).cpu()
            for name, weight in weights.items()
        }
        save_file(made, out / file, metadata={"format": "pt"})
    index = {name: file for file, weights in shards.items() for name in weights}
    (out / "model.safetensors.index.json").write_text(
        json.dumps({"metadata": {}, "weight_map": index})
    )
    model.config.save_pretrained(out)
    yield out
