"""Formats whose matrices are made and read by a library other than winnow.

compressed-tensors and transformers are light enough for every run of the tests. The libraries that
own the other formats are in `heavy_quantizers.py`.
"""

import json

import torch
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.compressors.mx_utils import decompress_mx_scale
from compressed_tensors.compressors.nvfp4.helpers import unpack_fp4_from_uint8
from compressed_tensors.compressors.pack_quantized.helpers import pack_to_int32, unpack_from_int32
from compressed_tensors.entrypoints.convert.converters.autoawq import AutoAWQConverter
from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
from compressed_tensors.quantization.lifecycle.forward import dequantize
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from support.quantized import FP8, Fp8, config_of, save_twin
from transformers.integrations.finegrained_fp8 import Fp8Dequantize

GROUP = 32
NVFP4 = {"type": "float", "strategy": "tensor_group", "group_size": 16, "scale_dtype": FP8}
MX = {"type": "float", "scale_dtype": torch.uint8}


class Quantizer:
    """A subclass has `pack`, from a float32 matrix to its tensors by the last part of their names,
    and `unpack`, which gives the float32 matrix back."""

    config = None  # the quantization_config
    modelopt_file = None  # what hf_quant_config.json holds

    def encode(self, name, weight):
        module = name.removesuffix("weight")
        return {module + key: tensor for key, tensor in self.pack(weight, module).items()}

    def decode(self, tensors):
        modules = {}
        for name, tensor in tensors.items():
            module, _, key = name.rpartition(".")
            modules.setdefault(module, {})[key] = tensor
        plain = {}
        for module, parts in modules.items():
            if any(t.element_size() == 1 or t.dtype == torch.int32 for t in parts.values()):
                biases = {key: t for key, t in parts.items() if key.endswith("bias") and t.any()}
                parts = biases | {"weight": self.unpack(parts)}
            plain |= {f"{module}.{key}": tensor.float() for key, tensor in parts.items()}
        return plain

    def save(self, folder, like, tensors):
        """A checkpoint of these tensors, with the config of the folder `like`."""
        stated = {"quantization_config": self.config} if self.config else {}
        save_twin(folder, config_of(like) | stated, tensors)
        if self.modelopt_file:
            (folder / "hf_quant_config.json").write_text(json.dumps(self.modelopt_file))
        return folder


class CompressedTensors(Quantizer):
    def __init__(self, packing="pack-quantized", **weights):
        weights = {"num_bits": 4, "strategy": "group", "group_size": GROUP} | weights
        self.args, self.packing = QuantizationArgs(**weights), packing
        self.scheme = QuantizationScheme(targets=["Linear"], weights=self.args)
        self.compressor = BaseCompressor.get_value_from_registry(packing)
        self.config = {
            "quant_method": "compressed-tensors",
            "format": packing,
            "config_groups": {"group_0": self.scheme.model_dump(mode="json")},
            "ignore": ["lm_head"],
        }

    def pack(self, weight, module=""):
        groups = weight.unflatten(1, (-1, self.args.group_size or weight.shape[1]))
        state = {"weight": weight}
        if self.args.strategy == "tensor_group":
            state["weight_global_scale"] = generate_gparam(weight.min(), weight.max())
            state["input_global_scale"] = 1 / weight.abs().mean().reshape(1)
        scale, state["weight_zero_point"] = calculate_qparams(
            groups.amin(2), groups.amax(2), self.args, state.get("weight_global_scale")
        )
        state["weight_scale"] = scale.bfloat16() if self.args.type == "int" else scale
        return self.compressor.compress(state, self.scheme)

    def unpack(self, parts):
        """The library's own steps, in float32. Left to itself it would round to bfloat16."""
        scale = parts["weight_scale"]
        scale = (decompress_mx_scale(scale) if scale.dtype == torch.uint8 else scale).float()
        if self.args.type == "int":
            return self.compressor.decompress(parts | {"weight_scale": scale}, self.scheme)[
                "weight"
            ]
        codes = parts.get("weight")
        if codes is None:
            rows, pairs = parts["weight_packed"].shape
            codes = unpack_fp4_from_uint8(parts["weight_packed"], rows, 2 * pairs, torch.float32)
        overall = parts.get("weight_global_scale")
        return dequantize(codes, scale, args=self.args, global_scale=overall, dtype=torch.float32)


def nvfp4():
    return CompressedTensors("nvfp4-pack-quantized", **NVFP4)


class Awq(Quantizer):
    """Read by compressed-tensors' converter of AutoAWQ's checkpoints."""

    config = {"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "GEMM"}
    integers = CompressedTensors(symmetric=False)

    def pack(self, weight, module=""):
        def words(signed):
            even_first = torch.arange(len(signed)).view(-1, 4, 2).mT.flatten()
            return pack_to_int32(signed[even_first].T.contiguous(), 4)

        parts = self.integers.pack(weight)
        scales = parts["weight_scale"]
        return {
            "qweight": words(unpack_from_int32(parts["weight_packed"], 4, weight.shape)),
            "qzeros": words(unpack_from_int32(parts["weight_zero_point"], 4, scales.shape, 0)),
            "scales": scales.T.half(),
        }

    def unpack(self, parts):
        codes, scales, zeros = AutoAWQConverter(group_size=GROUP)._convert_gemm_module(
            parts["qweight"], parts["scales"], parts["qzeros"]
        )
        return dequantize(codes, scales.float(), zeros, self.integers.args)


class Gptq(Quantizer):
    """compressed-tensors' words, transposed. The columns of a group are scattered, and each map has
    the bias of zeros that AutoGPTQ gives it."""

    ONES = 0x11111111

    def __init__(self, symmetric):
        self.integers = CompressedTensors(symmetric=symmetric)
        self.config = {"quant_method": "gptq", "bits": 4, "group_size": GROUP, "sym": symmetric}
        self.config["desc_act"] = True

    def pack(self, weight, module=""):
        rows, columns = weight.shape
        order = torch.randperm(columns, generator=torch.Generator().manual_seed(0))
        parts = self.integers.pack(weight[:, order])
        codes = unpack_from_int32(parts["weight_packed"], 4, weight.shape)[:, order.argsort()]
        middle = pack_to_int32(torch.zeros(rows, columns // GROUP, dtype=torch.int8), 4, 0)
        return {
            "qweight": pack_to_int32(codes, 4).T,
            "qzeros": parts.get("weight_zero_point", middle).T - self.ONES,
            "scales": parts["weight_scale"].T.half(),
            "g_idx": (order.argsort() // GROUP).int(),
        } | ({"bias": torch.zeros(rows).half()} if ".mlp." in module else {})

    def unpack(self, parts):
        scales, groups = parts["scales"].T.float(), parts["g_idx"]
        codes = unpack_from_int32(parts["qweight"].T, 4, (len(scales), len(groups)))
        zeros = unpack_from_int32(parts["qzeros"].T + self.ONES, 4, scales.shape, 0)
        return (codes - zeros[:, groups]) * scales[:, groups]


class MixedModelOpt(Quantizer):
    """NVFP4, but FP8 in attention, under ModelOpt's names and described only by its own file."""

    modelopt_file = {
        "quantization": {
            "quant_algo": "MIXED_PRECISION",
            "quantized_layers": {
                "model.layers.0.self_attn": {"quant_algo": "FP8"},
                "model.layers.0.mlp": {"quant_algo": "NVFP4", "group_size": 16},
            },
        }
    }

    def pack(self, weight, module=""):
        if "self_attn" in module:
            scale = weight.abs().max() / 448
            return {"weight": (weight / scale).to(FP8), "weight_scale": scale}
        parts = nvfp4().pack(weight)
        return {
            "weight": parts["weight_packed"],
            "weight_scale": parts["weight_scale"],
            "weight_scale_2": 1 / parts["weight_global_scale"][0],
            "input_scale": weight.abs().mean(),
        }

    def unpack(self, parts):
        scale = parts["weight_scale"].float()
        if parts["weight"].dtype == FP8:
            return parts["weight"].float() * scale
        packed = {"weight_packed": parts["weight"], "weight_scale": scale * parts["weight_scale_2"]}
        return nvfp4().unpack(packed)


class ByteScales(Quantizer):
    """FP8 in blocks whose scales are exponents, read by transformers. With `fp4_experts` it is
    DeepSeek-V4's storage."""

    blocks = Fp8("fp8", (8, 32), powers_of_two=True)
    config = blocks.config

    def __init__(self, fp4_experts):
        self.fp4_experts = fp4_experts
        self.key = "scale" if fp4_experts else "weight_scale_inv"
        self.type = torch.float8_e8m0fnu if fp4_experts else torch.uint8

    def pack(self, weight, module=""):
        if self.fp4_experts and ".experts." in module:
            parts = CompressedTensors("mxfp4-pack-quantized", **MX).pack(weight)
            codes, exponents = parts["weight_packed"].view(torch.int8), parts["weight_scale"]
        else:
            codes, scales = self.blocks.encode("weight", weight).values()
            exponents = (scales.log2() + 127).byte()
        return {"weight": codes, self.key: exponents.view(self.type)}

    def unpack(self, parts):
        return Fp8Dequantize(None)._dequantize_one(parts["weight"], parts[self.key], torch.float32)


class Unscaled(Quantizer):
    def __init__(self, dtype=FP8):
        self.dtype = dtype

    def pack(self, weight, module=""):
        return {"weight": weight.to(self.dtype)}

    def unpack(self, parts):
        return parts["weight"].float()
