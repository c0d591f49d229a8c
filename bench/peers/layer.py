"""Times one decoder layer of transformers, the peer of the kernels layer and layer-step."""

import dataclasses
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from transformers import AutoModel, DynamicCache

from bench.peers import device
from bench.peers.random_model import make_config, randomize
from bench.results import KernelTiming
from bench.setting import Runtime, Shape
from bench.timing import Effort, Settings, search


class Layer:
    def __init__(self, shape: Shape, runtime: Runtime) -> None:
        self.shape, self.runtime, self.dtype = shape, runtime, device.start(runtime)
        config = make_config(dataclasses.replace(shape, layers=1, vocabulary=1))
        with torch.device(runtime.device):
            self.model = AutoModel.from_config(config, dtype=self.dtype).eval()
        for name, weight in self.model.named_parameters():
            randomize(name, weight, layers=1)

    def normal(self, *sizes: int) -> Tensor:
        return torch.randn(sizes, device=self.runtime.device, dtype=self.dtype)

    def call(self, rows: int, first: int, length: int, **more: object) -> Callable[[], object]:
        """On `length` tokens of each row, from position `first`."""
        hidden = self.normal(rows, length, self.shape.hidden)
        positions = torch.arange(first, first + length, device=hidden.device)[None]
        angles = self.model.rotary_emb(hidden, positions)
        return lambda: self.model.layers[0](hidden, position_embeddings=angles, **more)

    def forward(self) -> Callable[[], object]:
        whole, rest = divmod(self.shape.tokens, self.shape.positions)
        batches = [(whole, self.shape.positions), (1, rest)]
        calls = [self.call(rows, 0, length) for rows, length in batches if rows and length]
        return lambda: [call() for call in calls]

    def step(self) -> Callable[[], object]:
        shape, cache = self.shape, DynamicCache(config=self.model.config)
        sizes = shape.rows, shape.kv_heads, shape.positions, shape.head_dim
        keys, values = cache.update(self.normal(*sizes), self.normal(*sizes), 0)
        call = self.call(shape.rows, shape.positions, 1, past_key_values=cache)

        def run() -> object:
            cache.layers[0].keys, cache.layers[0].values = keys, values
            return call()

        return run

    def time(self, work: str, effort: Effort) -> KernelTiming:
        decoding = work.startswith("layer-step/")
        run = self.step() if decoding else self.forward()
        experts = ["grouped_mm", "eager"]
        if decoding and self.runtime.on_gpu:  # it copies an expert's weights for every token
            experts.append("batched_mm")

        def seconds(settings: Settings) -> float:
            self.model.set_experts_implementation(settings["experts"])
            return device.time_calls(run, self.runtime, effort)

        settings, least = search({"experts": experts}, seconds)
        title = "transformers" if decoding else "transformers, no statistics"
        return KernelTiming(work, title, least, settings=settings)


def measure(
    _: str, works: list[str], shape: Shape, runtime: Runtime, effort: Effort
) -> Iterator[KernelTiming]:
    layer = Layer(shape, runtime)
    for work in works:
        yield layer.time(work, effort)
