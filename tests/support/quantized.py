"""Twins of a checkpoint: quantised as released models are, dequantised again, or pruned by hand."""

import json
import re
from dataclasses import dataclass

import torch
from safetensors.torch import save_file
from torch.nn.functional import pad
from transformers.integrations.mxfp4 import FP4_VALUES, convert_moe_packed_tensors

FP8 = torch.float8_e4m3fn
PROJECTION = re.compile(r"layers\.\d+\..*(_proj(_with_mqa)?|\.w[123])(\.weight)?$")
PER_EXPERT = re.compile(r"(.*\.experts)\.(\d+)\.(.*)")
ROUTER = re.compile(r"\.(gate|router|router\.layer)\.(weight|bias)$")


def config_of(folder):
    return json.loads((folder / "config.json").read_text())


def save_twin(folder, config, *shards):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    count = len(shards)
    files = [f"model-{i + 1:05}-of-{count:05}.safetensors" for i in range(count)]
    files = files if count > 1 else ["model.safetensors"]
    places, size = {}, 0
    for file, shard in zip(files, shards, strict=True):
        owned = {k: v.clone(memory_format=torch.contiguous_format) for k, v in shard.items()}
        save_file(owned, folder / file, {"format": "pt"})
        places |= dict.fromkeys(shard, file)
        size += sum(tensor.nbytes for tensor in shard.values())
    if count > 1:
        index = {"metadata": {"total_size": size}, "weight_map": places}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    return folder


def compressed_tensors(strategy, **weights):
    scheme = {"num_bits": 8, "type": "float", "symmetric": True, "strategy": strategy} | weights
    return {
        "quant_method": "compressed-tensors",
        "format": "float-quantized" if scheme["type"] == "float" else "pack-quantized",
        "quantization_status": "compressed",
        "config_groups": {"group_0": {"targets": ["Linear"], "weights": scheme}},
        "ignore": ["lm_head", "re:.*gate$", "re:.*router$"],
    }


def power_of_two_above(x):
    return x.double().log2().ceil().exp2().float()


@dataclass(frozen=True)
class Fp8:
    """A side of the block that is None spans the matrix."""

    method: str
    block: tuple
    scale_type: torch.dtype = torch.float32
    powers_of_two: bool = False
    input_scales: bool = False

    values = torch.arange(256).byte().view(FP8).float().nan_to_num()

    @property
    def config(self):
        if self.method == "fp8":
            config = {"quant_method": "fp8", "fmt": "e4m3", "weight_block_size": list(self.block)}
            config["activation_scheme"] = "static" if self.input_scales else "dynamic"
            return config | ({"scale_fmt": "ue8m0"} if self.powers_of_two else {})
        if all(self.block):
            return compressed_tensors("block", block_structure=list(self.block))
        return compressed_tensors("channel" if self.block[0] else "tensor")

    def scale_name(self, name):
        return name + ("_scale_inv" if self.method == "fp8" else "_scale")

    def sides(self, weight):
        return [side or size for side, size in zip(self.block, weight.shape[-2:], strict=True)]

    def scales_for(self, weight):
        rows, columns = self.sides(weight)
        padded = pad(weight.abs(), (0, -weight.shape[-1] % columns, 0, -weight.shape[-2] % rows))
        blocks = padded.unflatten(-1, (-1, columns)).unflatten(-3, (-1, rows))
        scales = blocks.amax((-3, -1)) / 448
        scales = power_of_two_above(scales) if self.powers_of_two else scales
        return (scales if any(self.block) else scales[0]).to(self.scale_type)

    def spread(self, scales, weight):
        """The scale of each value."""
        rows, columns = self.sides(weight)
        grid = torch.atleast_2d(scales.float())
        grid = grid.repeat_interleave(rows, -2).repeat_interleave(columns, -1)
        return grid[..., : weight.shape[-2], : weight.shape[-1]]

    def encode(self, name, weight):
        scales = self.scales_for(weight)
        codes = (weight / self.spread(scales, weight)).clamp(-448, 448).to(FP8)
        parts = {name: codes, self.scale_name(name): scales}
        if self.input_scales:
            parts[name.removesuffix("weight") + "input_scale"] = weight.abs().mean().reshape(1)
        return parts

    def decode(self, tensors):
        return {
            name: tensor.float() * self.spread(tensors[self.scale_name(name)], tensor)
            if tensor.dtype == FP8
            else tensor.float()
            for name, tensor in tensors.items()
            if "_scale" not in name
        }


class Mxfp4:
    """Only gpt-oss's experts, which are [E, in, out] when plain and [E, out, in] when packed."""

    config = {"quant_method": "mxfp4", "modules_to_not_convert": ["model.layers.*.self_attn"]}
    values = torch.tensor(FP4_VALUES)

    def encode(self, name, weight):
        if ".experts." not in name:
            return None
        blocks = weight.mT.unflatten(-1, (-1, 32))
        scales = power_of_two_above(blocks.abs().amax(-1, keepdim=True).double() / 6)
        distances = ((blocks / scales).unsqueeze(-1) - self.values).abs()
        even_first = torch.tensor([*range(0, 16, 2), *range(1, 16, 2)])  # argmin takes the first
        codes = even_first[distances[..., even_first].argmin(-1)]
        return {
            f"{name}_blocks": (codes[..., 0::2] + 16 * codes[..., 1::2]).byte(),
            f"{name}_scales": (scales[..., 0].log2().round() + 127).byte(),
        }

    def decode(self, tensors):
        plain = {k: v.float() for k, v in tensors.items() if v.dtype != torch.uint8}
        for name in [k.removesuffix("_blocks") for k in tensors if k.endswith("_blocks")]:
            packed = tensors[f"{name}_blocks"], tensors[f"{name}_scales"]
            plain[name] = convert_moe_packed_tensors(*packed, dtype=torch.float32)
        return plain


@dataclass(frozen=True)
class Packed:
    """A variant of a 4-bit format that winnow does not decode. Its codes are noise."""

    method: str

    @property
    def config(self):
        if self.method == "compressed-tensors":
            config = compressed_tensors("group", num_bits=4, type="int", group_size=16)
            return config | {"format": "marlin-24"}
        packing = {"version": "gemv"} if self.method == "awq" else {"checkpoint_format": "marlin"}
        return {"quant_method": self.method, "bits": 4, "group_size": 16} | packing

    def encode(self, name, weight):
        *experts, rows, columns = weight.shape
        noise = torch.Generator().manual_seed(int(weight.abs().sum() * 1e4))

        def words(*shape):
            return torch.randint(2**31, (*experts, *shape), generator=noise, dtype=torch.int32)

        scales = weight.abs().unflatten(-1, (-1, 16)).amax(-1).half()
        if self.method == "compressed-tensors":
            parts = {"weight_packed": words(rows, columns // 8), "weight_scale": scales}
            parts["weight_shape"] = torch.tensor(weight.shape)
        else:
            parts = {"qzeros": words(columns // 16, rows // 8), "scales": scales.mT}
            if self.method == "awq":
                parts["qweight"] = words(columns, rows // 8)
            else:
                parts["qweight"] = words(columns // 8, rows)
                parts["g_idx"] = words(columns) % (columns // 16)
        return {f"{name.removesuffix('.weight')}.{key}": part for key, part in parts.items()}


def quantize(tensors, scheme, targets=PROJECTION):
    result = {}
    for name, tensor in tensors.items():
        wanted = targets.search(name) and "vision" not in name
        result |= (wanted and scheme.encode(name, tensor.float())) or {name: tensor}
    return result


def save_quantized(folder, config, scheme, *shards):
    return save_twin(folder, config | {"quantization_config": scheme.config}, *shards)


def save_dequantized(folder, config, tensors):
    config = {key: value for key, value in config.items() if key != "quantization_config"}
    return save_twin(folder, config | {"dtype": "float32"}, tensors)


def layer_of(name):
    found = re.search(r"layers\.(\d+)\.", name)
    return found and int(found[1])


def moe_layers(tensors):
    return sorted({layer_of(name) for name in tensors if ROUTER.search(name)})


def survivors_in(export):
    plan = json.loads((export / "winnow-plan.json").read_text())
    return {layer["layer"]: [expert for (expert,) in layer["groups"]] for layer in plan["layers"]}


def prune(tensors, survivors):
    result = {}
    for name, tensor in tensors.items():
        if found := PER_EXPERT.fullmatch(name):
            kept = survivors[layer_of(name)]
            if int(found[2]) in kept:
                result[f"{found[1]}.{kept.index(int(found[2]))}.{found[3]}"] = tensor
        elif ".experts." in name or ROUTER.search(name):
            result[name] = torch.stack([tensor[e] for e in survivors[layer_of(name)]])
        elif name.endswith("e_score_correction_bias"):
            result[name] = tensor[..., survivors[layer_of(name)]]
        else:
            result[name] = tensor
    return result


def assert_same_bytes(found, expected):
    assert sorted(found) == sorted(expected)
    for name, tensor in found.items():
        assert (tensor.dtype, tensor.shape) == (expected[name].dtype, expected[name].shape), name
        raw = [t.flatten().contiguous().view(torch.uint8) for t in (tensor, expected[name])]
        assert torch.equal(*raw), name
