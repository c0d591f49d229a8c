"""The tokens that slim narrows on, and their weights, worked out with transformers."""

import torch
from support.checkpoints import their_logits
from support.hooks import moe_blocks


def with_openers(rows, model):
    count, size = sum(map(len, rows)) // 32, model.config.vocab_size
    return [*rows, *([(2 * i + 1) * size // (2 * count)] for i in range(count))]


def around_first_block(model, rows):
    """The residual stream before and after the first MoE block, each [tokens, hidden]."""
    before, after, layer = [], [], next(filter(moe_blocks, model.model.layers))
    norm = layer.post_attention_layernorm
    with (
        norm.register_forward_pre_hook(lambda _, inputs: before.append(inputs[0][0])),
        layer.register_forward_hook(lambda _, inputs, stream: after.append(stream[0])),
    ):
        their_logits(model, rows)
    return torch.cat(before).double(), torch.cat(after).double()


def first_block_scales(model, rows):
    """[tokens, 1]: the roots of the weights of the tokens' errors in the first MoE block."""
    before, after = (
        stream.square().mean(1, keepdim=True) + model.config.rms_norm_eps
        for stream in around_first_block(model, rows)
    )
    return before.maximum(after / 4).rsqrt()
