"""Checkpoints with a block for multi-token prediction, and that block run in vLLM's way.

transformers has no such block. So it is a small transformers model here, whose first layer is given
the joined input. The names of its tensors are those that vLLM loads.
"""

import re
from typing import NamedTuple

import torch
from support.checkpoints import build_random, load, tensors_of
from support.hooks import observe
from support.quantized import config_of, save_twin
from support.recipes import DECODER

HIDDEN = DECODER["hidden_size"]


class Style(NamedTuple):
    changes: dict  # make the recipe's config that of the block
    decoder: str  # what the decoder's tensors begin with
    renames: list  # (beginning in the small decoder, beginning in the checkpoint)
    joins: dict  # the join's weights by their parts
    blanks_first: bool = False
    from_one: bool = False  # whether a norm multiplies by 1 + its weight


def numbered(changes, decoder="model."):
    root = decoder + "layers.3."
    joins = {"embedding_norm": "enorm", "hidden_norm": "hnorm", "both": "eh_proj"}
    renames = [("layers.0.", root), ("norm.", root + "shared_head.norm.")]
    return Style(ONE | changes, decoder, renames, {k: root + v for k, v in joins.items()}, True)


def qwen(changes, decoder, maps):
    norms = {"embedding_norm": "pre_fc_norm_embedding", "hidden_norm": "pre_fc_norm_hidden"}
    joins = {part: "mtp." + name for part, name in (norms | maps).items()}
    changes = ONE | {"layer_types": ["full_attention"]} | changes
    return Style(changes, decoder, [("", "mtp.")], joins, from_one=True)


ONE = {"num_hidden_layers": 1}
SPARSE = {"mlp_layer_types": ["sparse"], "indexer_types": ["full"]}
V4_JOINS = {"embedding_norm": "enorm", "hidden_norm": "hnorm"}
V4_JOINS |= {"embedding": "e_proj", "hidden": "h_proj"}
STYLES = {
    "deepseek-v3.2": numbered({"first_k_dense_replace": 0}),
    "glm5-next": numbered(
        SPARSE | {"layer_types": ["deepseek_sparse_attention"], "hc_mult": 1},
        "model.language_model.",
    ),
    "qwen3-next": qwen({"mlp_only_layers": []}, "model.", {"both": "fc"}),
    # As in the releases, the model's experts are fused and the block's are not.
    "qwen3.5": qwen({}, "model.language_model.", {"both": "fc"}),
    "qwen4": qwen(
        {"ple_layer_ids": []},
        "model.language_model.",
        {"embedding": "fc_embedding", "hidden": "fc_hidden"},
    ),
    "deepseek-v4": Style(
        ONE | {"layer_types": ["sliding_attention"], "num_hash_layers": 0},
        "model.",
        [
            ("layers.0.attn.norm.", "mtp.0.attn.kv_norm."),
            ("layers.0.", "mtp.0."),
            ("hc_head.hc_", "mtp.0.hc_head_"),
            ("norm.", "mtp.0.norm."),
        ],
        {part: "mtp.0." + name for part, name in V4_JOINS.items()},
        blanks_first=True,
    ),
    "nemotron-latent": Style(
        {"hybrid_override_pattern": "*E", "num_hidden_layers": 2},
        "backbone.",
        [("layers.", "mtp.layers."), ("norm_f.", "mtp.layers.1.final_layernorm.")],
        {
            part: "mtp.layers.0." + name
            for part, name in [("embedding_norm", "enorm"), ("hidden_norm", "hnorm")]
            + [("both", "eh_proj")]
        },
    ),
}
BORROWED = re.compile(r"(lm_)?head\.weight|.*\.(embed_tokens|embeddings?)\.weight")


def text_of(config):
    return config.get("text_config", config)


def stored_name(name, style):
    """None for a tensor of the small model that is no part of the block."""
    rest = name.removeprefix(style.decoder)
    if rest == name or BORROWED.fullmatch(name):
        return None
    if style.changes.get("hc_mult") == 1 and ".hc_" in name:
        return None
    return next(
        stored + rest.removeprefix(own) for own, stored in style.renames if rest.startswith(own)
    )


def random_joins(name, style):
    """The token's embedding goes through nearly as it is, so that many drafts agree."""
    draw = torch.Generator().manual_seed(0)

    def noise(*shape, deviation):
        return torch.randn(*shape, generator=draw) * deviation

    gains = 0 if style.from_one else 1
    joins = {
        "embedding_norm": gains + noise(HIDDEN, deviation=0.1),
        "hidden_norm": gains + noise(HIDDEN * (3 if name == "qwen4" else 1), deviation=0.1),
        "embedding": 8 * torch.eye(HIDDEN) + noise(HIDDEN, HIDDEN, deviation=0.2),
        "hidden": noise(HIDDEN, HIDDEN, deviation=0.2),
    }
    joins["both"] = torch.cat([joins["embedding"], joins["hidden"]], 1)
    return {f"{stored}.weight": joins[part].bfloat16() for part, stored in style.joins.items()}


def save_with_mtp(name, model, folder):
    """Writes `model` with a block into folder / "model", and keeps the small model beside it."""
    style, tensors = STYLES[name], tensors_of(model)
    tensors |= {
        key: 8 * t for key, t in tensors.items() if re.search(r"\.embed(_tokens|dings?)\.", key)
    }
    build_random(name, **style.changes).save_pretrained(folder / "small")
    block = random_joins(name, style)
    for key, tensor in tensors_of(folder / "small").items():
        if stored := stored_name(key, style):
            ends_alike = (
                ".layers." not in key and key in tensors and tensors[key].shape == tensor.shape
            )
            block[stored] = tensors[key] if ends_alike else tensor
    config = config_of(model)
    text_of(config)["num_nextn_predict_layers"] = 1
    return save_twin(folder / "model", config, tensors, block)


class Drafter:
    """The model in `folder` with its block, which must have come from save_with_mtp()."""

    def __init__(self, name, folder, small, scratch):
        self.style, tensors = STYLES[name], tensors_of(folder)
        self.joins = {p: tensors.pop(f"{n}.weight").float() for p, n in self.style.joins.items()}
        block = {}
        for key, tensor in tensors_of(small).items():
            if stored := stored_name(key, self.style):
                if stored in tensors:
                    block[key] = tensors.pop(stored)
            else:
                block[key] = tensors[key] if BORROWED.fullmatch(key) else tensor
        config = config_of(small)
        for key, value in text_of(config_of(folder)).items():
            if re.search("experts$|^moe_intermediate_size$", key):
                text_of(config)[key] = value
        scratch.mkdir()
        self.model = load(save_twin(scratch / "model", config_of(folder), tensors))
        self.block = load(save_twin(scratch / "block", config, block))
        if self.style.changes.get("hc_mult") == 1:
            layer = self.layers(self.block)[0]
            layer.attn_hc.forward = layer.ffn_hc.forward = one_stream

    @staticmethod
    def layers(model):
        return getattr(model.model, "language_model", model.model).layers

    def normed(self, x, part):
        gain = self.joins[part] + self.style.from_one
        rows = x.unflatten(1, (-1, len(gain)))
        return torch.nn.functional.rms_norm(
            rows, gain.shape, gain, DECODER["rms_norm_eps"]
        ).flatten(1)

    def joined(self, ids):
        """The block's input, and the model's likeliest token after each token but the first."""
        seen = {}
        hooks = [
            self.layers(self.model)[-1].register_forward_hook(
                lambda _, __, out: seen.update(streams=out)
            ),
            self.model.lm_head.register_forward_pre_hook(lambda _, x: seen.update(states=x[0])),
        ]
        likeliest = self.model(torch.tensor([ids])).logits[0, 1:].argmax(-1)
        for hook in hooks:
            hook.remove()
        embedded = self.model.get_input_embeddings()(torch.tensor(ids[1:]))
        if self.style.blanks_first:
            embedded[0] = 0
        embedded = self.normed(embedded, "embedding_norm")
        earlier = seen["states" if "both" in self.joins else "streams"][0, :-1].flatten(1)
        earlier = self.normed(earlier, "hidden_norm")
        if "both" in self.joins:
            return torch.cat([embedded, earlier], 1) @ self.joins["both"].T, likeliest
        streams = earlier.unflatten(1, (-1, HIDDEN)) @ self.joins["hidden"].T
        return streams + (embedded @ self.joins["embedding"].T)[:, None], likeliest

    def run(self, rows):
        """Returns how many drafts agree, and what the block's MoE layer saw of each row."""
        agreeing, seen, drafts = 0, [], []
        for ids in rows:
            stream, likeliest = self.joined(ids)
            hooks = [
                self.layers(self.block)[0].register_forward_pre_hook(
                    lambda _, given, stream=stream: (stream.reshape(given[0].shape), *given[1:])
                ),
                self.block.lm_head.register_forward_hook(lambda _, __, out: drafts.append(out[0])),
            ]
            seen += observe(self.block, [ids[1:]])
            agreeing += int((drafts[-1].argmax(-1) == likeliest).sum())
            for hook in hooks:
                hook.remove()
        return agreeing, seen


def one_stream(streams):
    """In place of a hyper-connection: the gain, the mixing and the input of a plain residual."""
    ones = torch.ones_like(streams[..., :1])
    return ones[..., 0], ones, streams[:, :, 0]
