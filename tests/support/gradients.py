"""The gradients of a row's loss in each MoE layer, by transformers' autograd."""

import torch
from support.hooks import moe_blocks, router_map_of


def in_our_layout(block, gradient):
    """`gradient` gives that of a parameter. Each part is [experts, outputs, inputs]."""
    experts, parts = block.experts, {"router": gradient(router_map_of(block).weight)}
    if not hasattr(experts, "gate_up_proj"):
        return parts | {"up": gradient(experts.up_proj), "down": gradient(experts.down_proj)}
    gate_up, parts["down"] = gradient(experts.gate_up_proj), gradient(experts.down_proj)
    family = type(experts).__name__
    if family.startswith(("GptOss", "Llama4")):
        gate_up, parts["down"] = gate_up.mT, parts["down"].mT
    if not family.startswith("GptOss"):
        return parts | dict(zip(("gate", "up"), gate_up.chunk(2, 1), strict=True))
    biases = gradient(experts.gate_up_proj_bias)
    parts |= {"gate": gate_up[:, ::2], "gate_bias": biases[:, ::2]}
    parts |= {"up": gate_up[:, 1::2], "up_bias": biases[:, 1::2]}
    return parts | {"down_bias": gradient(experts.down_proj_bias)}


def their_gradients(model, ids):
    """The loss is the sum of -log p over the tokens after the first."""
    for block in moe_blocks(model):
        block.requires_grad_()
    model.zero_grad()
    ids = torch.tensor(ids)
    logits = model(ids[None], use_cache=False).logits[0, :-1].float()
    torch.nn.functional.cross_entropy(logits, ids[1:], reduction="sum").backward()
    return [in_our_layout(block, lambda weight: weight.grad) for block in moe_blocks(model)]
