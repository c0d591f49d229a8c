"""Times the peers of the kernels score and compare, on random data made on the device."""

import traceback
from collections.abc import Iterator

import torch
from torch import Tensor

from bench.errors import summarize
from bench.peers import device
from bench.peers.scoring_forms import Form, Values, divergences, forms_of, with_moments
from bench.results import KernelTiming, NotRun
from bench.setting import Runtime, Shape
from bench.timing import Effort, Settings, search

CHECKED_TOKENS = 16
# Of an error as Problem.error() measures it. A form beyond this computes something else.
TOLERANCE = {"float32": 1e-3, "float16": 2e-2, "bfloat16": 1e-1}
CPU_LOGITS = 2**26  # at a time; an eager form holds several float32 copies of them


class Problem:
    def __init__(self, shape: Shape, runtime: Runtime) -> None:
        self.shape, self.runtime = shape, runtime
        dtype = device.start(runtime)

        def normal(rows: int) -> Tensor:
            return torch.randn(rows, shape.hidden, device=runtime.device, dtype=dtype)

        self.hidden = normal(shape.tokens)
        self.reference = self.hidden + normal(shape.tokens) / 4
        self.head = normal(shape.vocabulary).mul_(2 * shape.hidden**-0.5)
        self.targets = torch.randint(shape.vocabulary, [shape.tokens], device=runtime.device)
        hidden, reference, head, targets = self.inputs(slice(CHECKED_TOKENS))
        exact = hidden.double(), reference.double(), head.double(), targets
        self.exact = with_moments(*exact) | divergences(*exact)

    def inputs(self, rows: slice) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.hidden[rows], self.reference[rows], self.head, self.targets[rows]

    def run(self, form: Form, chunk: int) -> list[Values]:
        starts = range(0, self.shape.tokens, chunk)
        return [form.function(*self.inputs(slice(start, start + chunk))) for start in starts]

    def error(self, form: Form, values: Values) -> float | None:
        """On the first tokens: the largest |found - exact| / (1 + |exact|)."""
        if any(value.ndim == 0 for value in values.values()):
            values = form.function(*self.inputs(slice(CHECKED_TOKENS)))
        errors = []
        for name, value in values.items():
            if value.is_floating_point():
                exact = self.exact[name][: len(value)] if value.ndim else self.exact[name].mean()
                value = value[: len(exact)] if value.ndim else value
                errors.append(((value - exact).abs() / (1 + exact.abs())).max())
        return float(torch.stack(errors).max()) if errors else None

    def chunks(self, form: Form) -> list[int]:
        """The numbers of tokens at a time that are worth trying."""
        tokens, on_gpu = self.shape.tokens, self.runtime.on_gpu
        if not form.holds_logits:
            return [tokens]
        most = tokens
        while not on_gpu and most > 1 and most * self.shape.vocabulary > CPU_LOGITS:
            most = -(-most // 2)
        if on_gpu:  # the first may well run out of memory
            return list(dict.fromkeys(max(1, most // share) for share in (1, 4, 16)))
        return [most, most // 8] if form.eager and most >= 8 else [most]

    def time(self, form: Form, work: str, effort: Effort) -> KernelTiming:
        first_values: dict[int, Values] = {}

        def run(chunk: int) -> None:
            first_values[chunk] = self.run(form, chunk)[0]

        def seconds(settings: Settings) -> float:
            chunk = int(settings["chunk"])
            return device.time_calls(lambda: run(chunk), self.runtime, effort, not form.eager)

        settings, least = search({"chunk": self.chunks(form)}, seconds)
        chunk = int(settings["chunk"])
        error = self.error(form, first_values[chunk])
        if error is not None and not error <= TOLERANCE[self.runtime.dtype]:
            raise ArithmeticError(f"its error against float64 is {error:.2g}")
        products = 2 if form.kernel == "compare" else 1
        flops = 2 * products * self.shape.tokens * self.shape.hidden * self.shape.vocabulary
        timing = KernelTiming(work, form.title, least, error, flops / least)
        if error is not None:  # the bare product keeps its buffer
            timing.extra_device_bytes = device.extra_bytes(lambda: run(chunk), self.runtime)
        timing.settings = settings if chunk < self.shape.tokens else {}
        return timing


def measure(
    peer: str, works: list[str], shape: Shape, runtime: Runtime, effort: Effort
) -> Iterator[KernelTiming | NotRun]:
    problem = Problem(shape, runtime)
    numpy_can = not runtime.on_gpu and runtime.dtype == "float32"
    for work in works:
        forms = [form for form in forms_of(peer, numpy_can) if work.startswith(f"{form.kernel}/")]
        while forms:
            form = forms.pop(0)  # which frees the buffers of the one before
            try:
                yield problem.time(form, work, effort)
            except ImportError as error:
                yield NotRun(form.title, work, summarize(error))
            except Exception as error:
                traceback.print_exc()
                yield NotRun(form.title, work, f"failed with {summarize(error)}", failed=True)
