"""The whole jobs in llama.cpp, through llama-cpp-python's bindings of its C interface."""

import itertools
import logging
from pathlib import Path

import llama_cpp as llama
import numpy

from bench.errors import Unsupported
from bench.peers.engine import batches
from bench.setting import Runtime
from bench.timing import Knobs, Settings
from bench.workload import Answer, Task

Entry = tuple[
    int, int, int, bool
]  # a token, its sequence, its position, and whether to give logits
MOST_SEQUENCES = 256  # llama.cpp's own limit
CACHE_STEP = 256  # it rounds a sequence's cache to this


def require_device(runtime: Runtime) -> None:
    if runtime.on_gpu and not llama.llama_supports_gpu_offload():
        raise Unsupported("llama-cpp-python was built without CUDA")


class LlamaEngine:
    def __init__(self, file: Path, _: int, runtime: Runtime) -> None:
        require_device(runtime)
        logging.getLogger("llama-cpp-python").setLevel(logging.WARNING)
        llama.llama_backend_init()
        params = llama.llama_model_default_params()
        params.n_gpu_layers = -1 if runtime.on_gpu else 0
        if runtime.on_gpu:
            params.split_mode = llama.LLAMA_SPLIT_MODE_NONE
            params.main_gpu = int(runtime.device.partition(":")[2] or 0)
        self.model = llama.llama_model_load_from_file(bytes(file), params)
        if not self.model:
            raise RuntimeError(f"llama.cpp could not load {file}")
        self.vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(self.model))
        self.runtime, self.context, self.batch = runtime, None, None

    def knobs(self, task: Task) -> Knobs:
        knobs: Knobs = {"flash_attention": ["on", "off"], "kv_cache": ["split", "unified"]}
        if task.job == "generate":
            return knobs
        return {**knobs, "batch_tokens": [2048, 8192] if self.runtime.on_gpu else [512, 2048]}

    def configure(self, task: Task, settings: Settings) -> None:
        if self.context:
            llama.llama_free(self.context)
            llama.llama_batch_free(self.batch)
            self.context = None
        params = llama.llama_context_default_params()
        if task.job == "generate":
            if len(task.rows) > MOST_SEQUENCES:
                raise Unsupported(f"llama.cpp decodes at most {MOST_SEQUENCES} sequences at once")
            self.sequences = len(task.rows)
        else:
            params.n_ubatch = int(settings["batch_tokens"])
            fullest = max(map(len, batches(task, params.n_ubatch)))
            self.sequences = min(fullest, MOST_SEQUENCES)
        self.batch_tokens = params.n_ubatch
        params.n_seq_max = self.sequences
        params.n_ctx = (
            self.sequences * -(-(task.longest + task.new_tokens) // CACHE_STEP) * CACHE_STEP
        )
        params.n_batch = self.sequences * task.longest
        params.n_threads = params.n_threads_batch = self.runtime.threads
        params.offload_kqv = params.op_offload = self.runtime.on_gpu
        params.kv_unified = settings["kv_cache"] == "unified"
        params.flash_attn_type = (
            llama.LLAMA_FLASH_ATTN_TYPE_ENABLED
            if settings["flash_attention"] == "on"
            else llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        )
        self.context = llama.llama_init_from_model(self.model, params)
        if not self.context:
            raise MemoryError("llama.cpp could not make a context")
        self.batch = llama.llama_batch_init(params.n_batch, 0, 1)

    def run(self, task: Task) -> Answer:
        return self.generate(task) if task.job == "generate" else self.forward(task)

    def decode(self, entries: list[Entry]) -> numpy.ndarray:
        """The logits that were asked for, [outputs, vocabulary], valid until the next call."""
        batch = self.batch
        assert batch is not None
        batch.n_tokens = len(entries)
        for index, (token, sequence, position, output) in enumerate(entries):
            batch.token[index], batch.pos[index], batch.logits[index] = token, position, output
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, sequence
        if status := llama.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode returned {status}")
        llama.llama_synchronize(self.context)
        sizes = sum(entry[3] for entry in entries), self.vocabulary
        if not sizes[0]:
            return numpy.empty(sizes)
        return numpy.ctypeslib.as_array(llama.llama_get_logits(self.context), sizes)

    def forget(self) -> None:
        llama.llama_memory_clear(llama.llama_get_memory(self.context), False)

    def forward(self, task: Task) -> Answer:
        """With no logits asked for, llama.cpp also leaves out the last layer's experts."""
        scoring = task.job == "score"
        losses: dict[int, float] = {}
        for group in batches(task, self.batch_tokens):
            for first in range(0, len(group), self.sequences):
                batch = group[first : first + self.sequences]
                rows = [task.rows[index] for index in batch]
                self.forget()
                logits = self.decode(
                    [
                        (token, sequence, position, scoring)
                        for sequence, ids in enumerate(rows)
                        for position, token in enumerate(ids)
                    ]
                )
                if scoring:
                    ends = itertools.accumulate(map(len, rows))
                    for index, ids, end in zip(batch, rows, ends, strict=True):
                        losses[index] = mean_loss(logits[end - len(ids) : end - 1], ids[1:])
        return Answer(losses=[losses[index] for index in sorted(losses)])

    def generate(self, task: Task) -> Answer:
        self.forget()
        entries = [
            (token, sequence, position, position == len(ids) - 1)
            for sequence, ids in enumerate(task.rows)
            for position, token in enumerate(ids)
        ]
        steps = []
        for step in range(task.new_tokens):
            steps.append(self.decode(entries).argmax(1).tolist())
            entries = [
                (token, sequence, len(task.rows[sequence]) + step, True)
                for sequence, token in enumerate(steps[-1])
            ]
        return Answer(completions=[list(ids) for ids in zip(*steps, strict=True)])


def mean_loss(logits: numpy.ndarray, targets: list[int]) -> float:
    """Overwrites the logits."""
    logits -= logits.max(1, keepdims=True)
    chosen = logits[numpy.arange(len(targets)), targets]
    return float((numpy.log(numpy.exp(logits, out=logits).sum(1)) - chosen).mean())
