"""Formats made and read by the libraries that own them, which only the slow tests install."""

import importlib.util
import sys
from types import SimpleNamespace

import torch
from support.quantizers import GROUP, Quantizer


def skip_start_of(package, **members):
    """Lets a package's modules be imported without its `__init__.py`, which would import models
    for another version of transformers."""
    if package not in sys.modules:
        sys.modules[package] = importlib.util.module_from_spec(importlib.util.find_spec(package))
        vars(sys.modules[package]).update(members)


def linear_of(weight):
    linear = torch.nn.Linear(*reversed(weight.shape), bias=False).requires_grad_(False)
    linear.weight.copy_(weight)
    return linear


class AutoAwq(Quantizer):
    config = {"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "gemm"}

    def __init__(self):
        skip_start_of("awq")

    def pack(self, weight, module=""):
        from awq.modules.linear.gemm import WQLinear_GEMM
        from awq.quantize.quantizer import AwqQuantizer

        settings = SimpleNamespace(group_size=GROUP, zero_point=True, w_bit=4)
        rounded, scales, zeros = AwqQuantizer.pseudo_quantize_tensor(settings, weight)
        packed = WQLinear_GEMM.from_linear(linear_of(rounded), 4, GROUP, False, scales.T, zeros.T)
        return dict(packed.state_dict())

    def unpack(self, parts):
        from awq.utils.packing_utils import dequantize_gemm

        scales = parts["scales"].float()
        return dequantize_gemm(parts["qweight"], parts["qzeros"], scales, 4, GROUP).T


class GptqModel(Quantizer):
    """Runs GPTQ itself, on random inputs."""

    def __init__(self, bits, sym, desc_act, group_size=GROUP, checkpoint_format="gptq"):
        skip_start_of("gptqmodel", DEBUG_ON=False)
        skip_start_of("gptqmodel.models")
        importlib.import_module("gptqmodel.utils.model_dequant")  # first, or imports are circular
        self.settings = {"bits": bits, "sym": sym, "desc_act": desc_act, "group_size": group_size}
        self.config = {"quant_method": "gptq", "checkpoint_format": checkpoint_format}
        self.config |= self.settings
        self.less_one = checkpoint_format == "gptq"

    def layer(self, rows, columns):
        from gptqmodel.nn_modules.qlinear.torch import TorchLinear

        return TorchLinear(**self.settings, in_features=columns, out_features=rows)

    def pack(self, weight, module=""):
        from gptqmodel.quantization import QuantizeConfig
        from gptqmodel.quantization.gptq import GPTQ
        from gptqmodel.utils.model import convert_gptq_v2_to_v1_format_module

        config = QuantizeConfig(**self.settings, act_group_aware=False, offload_to_disk=False)
        solver = GPTQ(linear_of(weight), config)
        solver.quantizer.configure(perchannel=True)
        draws = torch.Generator().manual_seed(0)
        solver.add_batch(torch.randn(1, 1024, weight.shape[1], generator=draws), None)
        rounded, scales, zeros, groups, *_ = solver.quantize()
        layer = self.layer(*weight.shape)
        layer.pack_original(linear_of(rounded), scales, zeros, groups)
        if self.less_one:
            convert_gptq_v2_to_v1_format_module(layer, config)
        return dict(layer.state_dict())

    def unpack(self, parts):
        from gptqmodel.nn_modules.qlinear import PackableQuantLinear
        from gptqmodel.utils.model import convert_gptq_v1_to_v2_format_module

        layer = self.layer(parts["scales"].shape[1], len(parts["g_idx"]))
        layer.load_state_dict({key: parts[key] for key in layer.state_dict()})
        if self.less_one:
            convert_gptq_v1_to_v2_format_module(layer, self.settings["bits"], torch.int32)
        layer.scales = layer.scales.float()
        return PackableQuantLinear.dequantize_weight(layer).T


class ModelOpt(Quantizer):
    def __init__(self, algorithm):
        self.nvfp4 = algorithm == "NVFP4"
        self.axis = 0 if algorithm == "FP8_PER_CHANNEL_PER_TOKEN" else None
        self.modelopt_file = {"quantization": {"quant_algo": algorithm}}

    def pack(self, weight, module=""):
        from modelopt.torch.quantization.qtensor import FP8QTensor, NVFP4QTensor

        parts = {"input_scale": weight.abs().mean()}
        if self.nvfp4:
            codes, scale, parts["weight_scale_2"] = NVFP4QTensor.quantize(weight.clone(), 16)
        else:
            codes, scale = FP8QTensor.quantize(weight, axis=self.axis)
        return parts | {"weight": codes._quantized_data, "weight_scale": scale.squeeze()}

    def unpack(self, parts):
        from modelopt.torch.quantization.qtensor import FP8QTensor, NVFP4QTensor

        codes, scale = parts["weight"], parts["weight_scale"]
        if not self.nvfp4:
            return FP8QTensor(codes.shape, torch.float32, codes).dequantize(scale=scale.view(-1, 1))
        shape = torch.Size([codes.shape[0], 2 * codes.shape[1]])
        return NVFP4QTensor(shape, torch.float32, codes).dequantize(
            scale=scale, double_scale=parts["weight_scale_2"], block_sizes={-1: 16}
        )
