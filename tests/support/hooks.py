"""Calibration statistics, taken from the routers and experts of a transformers model."""

import re
from collections import defaultdict
from typing import NamedTuple
from unittest import mock

import torch
from support.checkpoints import their_logits


class Observed(NamedTuple):
    """One MoE layer, by token and expert."""

    logits: torch.Tensor
    selected: torch.Tensor  # 1 or 0
    outputs: torch.Tensor  # ungated, whether selected or not
    routed: torch.Tensor  # f, and 0 where the expert is not selected
    gates: torch.Tensor  # g, likewise
    inputs: torch.Tensor  # of the experts, by token alone
    router_inputs: torch.Tensor
    tokens: torch.Tensor

    @property
    def norms(self):
        return self.routed.norm(dim=-1)

    @property
    def gated_norms(self):
        return self.gates * self.norms


def moe_blocks(model):
    return [block for block in model.modules() if hasattr(block, "experts")]


def router_of(block):
    return block.router if hasattr(block, "router") else block.gate


def router_map_of(block):
    """The module that has the router's weight."""
    return getattr(router_of(block), "proj", router_of(block))


def output_of(block, x):
    output = block(x[None].float())
    return (output[0] if isinstance(output, tuple) else output).reshape(x.shape)


def routed_output(block, layer):
    """The block's output; or the experts' sum, if the block takes more than their input."""
    hashed = getattr(block, "is_hash", False)
    if not hashed and layer.inputs.equal(layer.router_inputs):
        return output_of(block, layer.inputs)
    tokens = [layer.tokens.long()] if hashed else []
    _, gates, chosen = router_of(block)(layer.router_inputs.float(), *tokens)
    return block.experts(layer.inputs.float(), chosen, gates)


def output_without(block, layer, expert):
    """The block itself routes again, with that expert's logit and selection bias at -inf."""
    biases = [t for name, t in block.state_dict().items() if re.search("e_score|expert_bias", name)]
    saved, linear = [bias.clone() for bias in biases], torch.nn.functional.linear

    def masking(x, weight, bias=None):
        product = linear(x, weight, bias)
        if weight.data_ptr() == router_map_of(block).weight.data_ptr():
            product[..., expert] = -torch.inf
        return product

    for bias in biases:
        bias[..., expert] = -torch.inf
    with mock.patch("torch.nn.functional.linear", masking):
        output = routed_output(block, layer)
    for bias, values in zip(biases, saved, strict=True):
        bias.copy_(values)
    return output


def deletions(block, layer):
    """[tokens, experts]: the squared change that deleting each selected expert makes."""
    whole, experts = routed_output(block, layer), range(layer.selected.shape[1])
    changes = torch.stack([output_without(block, layer, e) - whole for e in experts], 1)
    return changes.double().square().sum(-1) * layer.selected


def gated_outputs(experts, arguments, routed):
    x, chosen, gates = arguments
    # Routers return the same three things, in different orders.
    (logits,) = (part for part in routed if part.shape[-1] != chosen.shape[-1])
    one = torch.ones_like(gates[:, :1])
    alone = [torch.full_like(chosen[:, :1], expert) for expert in range(logits.shape[-1])]
    outputs = torch.stack([experts.forward(x, expert, one) for expert in alone], 1)
    selected = torch.zeros_like(logits).scatter(1, chosen, 1)
    gates = torch.zeros_like(logits).scatter(1, chosen, gates.to(logits.dtype))
    return logits, selected, outputs, outputs * selected[..., None], gates, x


def gated_inputs(experts, x, routed, added):
    """Llama 4 gives every token to every expert, scaled by a gate that is mostly zero."""
    gates, logits = routed
    count = logits.shape[-1]
    outputs = experts.forward(x.repeat(count, 1)).unflatten(0, (count, -1)).transpose(0, 1)
    added = added.unflatten(0, (count, -1)).transpose(0, 1)
    return logits, gates > 0, outputs, added, gates > 0, x


def observe(model, rows):
    calls, routing, hooks = defaultdict(list), {}, []

    def after_router(router, arguments, routed):
        if hasattr(router, "proj"):  # Gemma's gives the softmax in place of the logits
            routed = (routing["logits"], *routed[1:])
        routing.update(x=arguments[0], routed=routed)

    def after_experts(experts, arguments, added):
        if len(arguments) == 1:
            seen = gated_inputs(experts, routing["x"], routing["routed"], added)
        else:
            seen = gated_outputs(experts, arguments, routing["routed"])
        calls[experts].append((*seen, routing["x"].flatten(0, -2), routing["tokens"]))

    def after_map(module, arguments, logits):
        routing["logits"] = logits

    for block in moe_blocks(model):
        hooks.append(router_map_of(block).register_forward_hook(after_map))
        hooks.append(router_of(block).register_forward_hook(after_router))
        hooks.append(block.experts.register_forward_hook(after_experts))
    for ids in rows:
        routing["tokens"] = torch.tensor(ids)
        their_logits(model, [ids])
    for hook in hooks:
        hook.remove()
    return [
        Observed(*(torch.cat(parts).double() for parts in zip(*layer, strict=True)))
        for layer in calls.values()
    ]


def their_statistics(model, rows):
    """Under the names, and in the shapes, of a statistics file with one source."""
    layers = observe(model, rows)
    blocks = zip(moe_blocks(model), layers, strict=True)
    fields = {
        "count/sum": [layer.selected.sum(0) for layer in layers],
        "norm/sum": [layer.norms.sum(0) for layer in layers],
        "gated-norm/sum": [layer.gated_norms.sum(0) for layer in layers],
        "moment:p=0,q=2/sum": [layer.norms.square().sum(0) for layer in layers],
        "router-gram/sum": [layer.logits.T @ layer.logits for layer in layers],
        "dense-output/sum": [layer.outputs.sum(0) for layer in layers],
        "gated-output/sum": [(layer.gates[..., None] * layer.routed).sum(0) for layer in layers],
        "largest-output/max": [layer.routed.abs().amax((0, 2)) for layer in layers],
        "pairs/sum": [layer.gated_norms.T @ layer.gated_norms for layer in layers],
        "pairs/count": [layer.selected.T @ layer.selected for layer in layers],
        "deletion/sum": [deletions(block, layer).sum(0) for block, layer in blocks],
    }
    return {f"0/{name}": torch.stack(values) for name, values in fields.items()}
