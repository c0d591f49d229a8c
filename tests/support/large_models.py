"""Checkpoints of gigabytes that take moments to write, and the peak memory of a command."""

import json
import math
import os
import subprocess
import sys

import torch
from support.cli import CPU
from support.paths import BUILD

from bench.safetensors_header import bfloat16_header

HIDDEN = 512
VOCABULARY = 512


def shapes_of(layers, experts, width):
    shapes = {"model.embed_tokens.weight": [VOCABULARY, HIDDEN], "model.norm.weight": [HIDDEN]}
    in_layer = {f"self_attn.{part}_proj.weight": [HIDDEN, HIDDEN] for part in "qkvo"} | {
        "self_attn.q_norm.weight": [64],
        "self_attn.k_norm.weight": [64],
        "input_layernorm.weight": [HIDDEN],
        "post_attention_layernorm.weight": [HIDDEN],
        "mlp.gate.weight": [experts, HIDDEN],
        "mlp.experts.gate_up_proj": [experts, 2 * width, HIDDEN],
        "mlp.experts.down_proj": [experts, HIDDEN, width],
    }
    for layer in range(layers):
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in in_layer.items()}
    return shapes


def save_large(folder, layers, experts, width, hollow=False):
    """A bfloat16 Qwen3-MoE. If `hollow`, its experts are holes in the file: zeros that take no
    disk, and as much memory as any others."""
    folder.mkdir()
    config = {
        "model_type": "qwen3_moe",
        "vocab_size": VOCABULARY,
        "hidden_size": HIDDEN,
        "num_hidden_layers": layers,
        "num_attention_heads": 8,
        "num_key_value_heads": 8,
        "num_experts": experts,
        "num_experts_per_tok": 1,
        "moe_intermediate_size": width,
        "tie_word_embeddings": True,
    }
    (folder / "config.json").write_text(json.dumps(config))
    shapes = shapes_of(layers, experts, width)
    # Its length is a prime, so that no two experts begin at the same place in it.
    noise = torch.randn(1_000_003, generator=torch.Generator().manual_seed(0)) * 0.05
    noise = noise.bfloat16().view(torch.uint8).numpy().tobytes()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(bfloat16_header(shapes))
        for name, shape in shapes.items():
            size = 2 * math.prod(shape)
            if hollow and ".experts." in name:
                file.seek(size, os.SEEK_CUR)
            elif "norm" in name:
                file.write(b"\x80\x3f" * (size // 2))  # ones
            else:
                for at in range(0, size, len(noise)):
                    file.write(noise[: size - at])
        file.truncate()
    return folder


# A child's peak starts from that of its parent, which must therefore be small.
MEASURE = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
sys.exit(status)"""


def peak_of(*args):
    """The VmHWM of a command, in bytes, and what it says on standard error."""
    command = [sys.executable, "-S", "-c", MEASURE, BUILD / "winnow", *map(str, args)]
    command += CPU[:2] if "--dtype" in args else CPU
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr
