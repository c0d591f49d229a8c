# Written by `make stubs` from python/core/. Do not edit it.
# ruff: noqa
# mypy: allow-any-generics
"""
The compiled half of winnow_moe. Import that package, and not this module.
"""

from __future__ import annotations
import collections.abc
import os
import pathlib
import torch
import typing
import winnow_moe._options
import winnow_moe._requests
import winnow_moe.batches
import winnow_moe.ops
import winnow_moe.plans
import winnow_moe.registry

__all__: list[str] = [
    "ChatTemplate",
    "ExpertTrainer",
    "HeldResults",
    "LayerView",
    "LoadedExpert",
    "Members",
    "ModelRunner",
    "MoeBlock",
    "OpenModel",
    "RepairLayer",
    "Sample",
    "SourceStatistics",
    "Statistics",
    "Tokenizer",
    "Weights",
    "align_by_weights",
    "allocate_as",
    "calibrate",
    "cluster",
    "compare_states",
    "compress",
    "continuations",
    "dry_run",
    "fetch_description",
    "fingerprint",
    "generate",
    "group_as",
    "in_call",
    "init",
    "inspect",
    "load",
    "load_plugin",
    "load_statistics",
    "make_merged",
    "make_pruned",
    "map_weights",
    "methods",
    "outputs",
    "plan_of_experts",
    "read_results",
    "register",
    "report",
    "results_figures",
    "results_json",
    "results_summary",
    "results_table",
    "run",
    "run_command",
    "save",
    "save_plan",
    "save_statistics",
    "score",
    "score_states",
    "special_tokens",
    "statistic",
    "stop_other_threads",
    "tokenize",
    "unregister",
    "version",
    "with_plan",
    "working_bytes_of",
]

class LoadedExpert:
    """
    An expert on the device, during a call from `for_each_expert`.
    """
    def activations(self, x: torch.Tensor) -> torch.Tensor:
        """
        Returns [tokens, width]: its neurons' activations on `x` [tokens, hidden].
        """
    def output(self, x: torch.Tensor) -> torch.Tensor:
        """
        Returns [tokens, hidden]: its output on `x` [tokens, hidden], without any gate.
        """
    def weights(self) -> winnow_moe.plans.Expert:
        """
        Returns a copy of its weights.
        """
    @property
    def slots(self) -> list[int]:
        """
        The router slots that lead to it: one, unless it was merged before.
        """

class MoeBlock:
    """
    One layer's router and routed experts. All tensors are on the device.
    """
    def for_each_expert(self, visit: collections.abc.Callable[[LoadedExpert], typing.Any]) -> None:
        """
        Calls `visit` with each expert. If memory is short, few are loaded at a time.
        """
    def logits(self, x: torch.Tensor) -> torch.Tensor:
        """
        Returns the router's logits [tokens, slots] for `x` [tokens, hidden].
        """
    def route(self, logits: torch.Tensor) -> winnow_moe.batches.Routing:
        """
        Returns the choices and gates that the model makes from these logits.
        """
    def route_without(
        self, absent: torch.Tensor, logits: torch.Tensor
    ) -> winnow_moe.batches.Routing:
        """
        Routes as if the `absent` slots, bool [slots] or [tokens, slots], had been pruned.
        """
    def scores(self, logits: torch.Tensor) -> torch.Tensor:
        """
        Returns the softmax or the sigmoid of the logits, as the model takes it.
        """

class ExpertTrainer:
    """
    Trains copies of some experts by Adam, and with all of them the router too.
    """
    def experts(self) -> list[winnow_moe.plans.Expert]:
        """
        Returns copies of its experts, in float32.
        """
    def output(self, x: torch.Tensor) -> torch.Tensor:
        """
        Returns float32 [tokens, hidden]: the gated sum of its experts' outputs on `x`.
        """
    def router(self) -> torch.Tensor:
        """
        Returns a copy of the router's weight: float32 [slots, hidden].
        """
    def train(
        self,
        examples: winnow_moe.batches.Examples,
        order: torch.Tensor,
        first_rate: typing.SupportsFloat,
        last_rate: typing.SupportsFloat,
    ) -> None:
        """
        Makes one pass over the examples in `order`, which holds int64 indices.

        The rate changes linearly, and counts in standard deviations of each weight tensor.
        """

class RepairLayer:
    """
    One MoE layer of a variant, while it is being repaired.
    """
    def add_other_shares(self, sum: torch.Tensor) -> None:
        """
        Turns a sum over this rank's examples into that over all ranks', in place.
        """
    def replace_expert(self, index: typing.SupportsInt, expert: winnow_moe.plans.Expert) -> None:
        """
        Gives an expert new weights, which are rounded to the checkpoint's type.
        """
    def replace_router(self, weight: torch.Tensor) -> None:
        """
        Gives the router a new weight [slots, hidden].
        """
    def show_progress(self, share: typing.SupportsFloat) -> None:
        """
        Moves the progress bar to `share` of this layer, from 0 to 1.
        """
    def trainer(
        self,
        first: typing.SupportsInt = 0,
        end: typing.SupportsInt | None = None,
        batch: typing.SupportsInt = 512,
    ) -> ExpertTrainer:
        """
        Returns a trainer that starts from the experts [first, end), by default all of them.
        """
    @property
    def examples(self) -> winnow_moe.batches.Examples:
        """
        This rank's examples. A repair may write only to their targets.
        """
    @property
    def seed(self) -> int:
        """
        A seed for this layer's random choices.
        """
    @property
    def size(self) -> winnow_moe.batches.RepairSize:
        """
        Its numbers of experts and examples, and the memory for the repair.
        """

class LayerView:
    """
    One MoE layer, as a strategy sees it. Every tensor that it gives is a copy.
    """
    def expert(self, index: typing.SupportsInt) -> winnow_moe.plans.Expert:
        """
        Returns an expert's weights on the CPU, decoded if quantised.
        """
    def get(self, statistic: str, field: str = "sum") -> torch.Tensor:
        """
        Returns a field of one of the strategy's `statistics`: float64, on the CPU.
        """
    def mean_per_routed_token(self, statistic: str) -> torch.Tensor:
        """
        Returns [experts]: the statistic's sum over the number of tokens that an expert got.
        """
    def protected_first(self, scores: torch.Tensor) -> torch.Tensor:
        """
        Returns `scores` [experts] in float64, with infinity for each protected expert.
        """
    def router(self) -> torch.Tensor:
        """
        Returns the router's weight [experts, hidden], on the CPU.
        """
    def set_aside(self, expert: winnow_moe.plans.Expert) -> winnow_moe.plans.Expert:
        """
        Returns the expert rounded and mapped from the disk, so that it needs no memory.
        """
    @property
    def device(self) -> torch.device:
        """
        The device that the user chose, for heavy arithmetic.
        """
    @property
    def index(self) -> int:
        """
        Its number among all layers of the decoder, dense ones included.
        """
    @property
    def protected_experts(self) -> list[int]:
        """
        The experts that may be neither dropped nor merged, under `protect=true`.
        """
    @property
    def shape(self) -> winnow_moe.plans.MoeShape:
        """
        Its sizes.
        """

class Sample:
    """
    Sequences of calibration tokens.
    """
    def __init__(
        self, sequences: collections.abc.Sequence[collections.abc.Sequence[typing.SupportsInt]]
    ) -> None:
        """
        Makes one from token ids of your own.
        """
    def shuffled(self, seed: typing.SupportsInt) -> Sample:
        """
        Returns the sequences in another order.
        """
    def spread(self, count: typing.SupportsInt) -> Sample:
        """
        Returns at most `count` of the tokens, from many sequences.
        """
    def take(self, count: typing.SupportsInt) -> Sample:
        """
        Removes the first `count` tokens, and returns them.
        """
    @property
    def sequences(self) -> list[list[int]]:
        """
        The token ids of each.
        """
    @property
    def tokens(self) -> int:
        """
        The number of tokens in all of them.
        """

class ModelRunner:
    """
    Runs the original model for a strategy whose `reads_data` is true.

    A call that takes a `name` saves its result, for resuming, under that name.
    """
    def __init__(self, layers: collections.abc.Sequence[LayerView]) -> None:
        """
        `layers` are those that `make` was given.
        """
    def data(self) -> Sample:
        """
        Returns all the calibration data, which must have 256 tokens or more.
        """
    def divergences(
        self,
        name: str,
        sample: Sample,
        candidates: collections.abc.Sequence[collections.abc.Sequence[winnow_moe.plans.LayerPlan]],
    ) -> list[list[float]]:
        """
        Returns each sequence's share of each candidate's mean KL from the original.
        """
    def for_each_layer(
        self,
        name: str,
        sample: Sample,
        work: collections.abc.Callable[[typing.SupportsInt, MoeBlock, torch.Tensor], torch.Tensor],
        bytes_per_token: typing.SupportsInt = 0,
    ) -> list[torch.Tensor]:
        """
        Returns `work(index, block, x)` for each MoE layer, where `x` is the block's input.
        """
    def gradients(
        self,
        sample: Sample,
        work: collections.abc.Callable[
            [typing.SupportsInt, typing.SupportsInt, winnow_moe.batches.BlockGradients], typing.Any
        ],
        kept_bytes: typing.SupportsInt = 0,
    ) -> None:
        """
        Calls `work(index, sequence, gradients)` for each MoE layer, the last first.

        A sequence's loss is its sum of -log p. Do not write to the gradients.
        """

class Members:
    """
    The experts of one group, with the leader first.
    """
    def aligned(self, layer: LayerView, member: typing.SupportsInt) -> winnow_moe.plans.Expert:
        """
        Returns the weights of `experts[member]`, with its neurons in the leader's order.
        """
    def stacked(self, layer: LayerView) -> winnow_moe.plans.Expert:
        """
        Returns all the aligned weights in float32, with a first axis for the members.
        """
    def weights(self, scores: torch.Tensor) -> list[float]:
        """
        Returns the members' entries of `scores` [experts], or equal weights if all are 0.
        """
    @property
    def experts(self) -> list[int]:
        """
        Their indices in the layer.
        """

class Tokenizer:
    """
    The tokenizer.json or tiktoken.model of a folder.
    """
    def __init__(self, folder: os.PathLike | str | bytes) -> None:
        """
        Reads the file.
        """
    def decode(
        self, ids: collections.abc.Sequence[typing.SupportsInt], skip_special_tokens: bool
    ) -> str:
        """
        Returns the text of the ids.
        """
    def encode(self, text: str, add_special_tokens: bool) -> list[int]:
        """
        Returns the ids of a text.
        """
    @property
    def size(self) -> int:
        """
        The highest id, plus one.
        """

class ChatTemplate:
    """
    The chat template of a folder.
    """
    def __init__(self, folder: os.PathLike | str | bytes) -> None:
        """
        Reads and parses the template.
        """
    def render(
        self, messages: typing.Any, add_generation_prompt: bool, date: str, variables: typing.Any
    ) -> str:
        """
        Returns the text of a chat.
        """

class OpenModel:
    """
    A checkpoint, or a variant of one.
    """
    def groups(self) -> dict[int, list[list[int]]]:
        """
        Returns each expert's sources, by layer.
        """
    def summary(self, compact: bool) -> typing.Any:
        """
        Returns a variant's shape and size beside the original's.
        """
    @property
    def context(self) -> int:
        """
        The most tokens in a sequence.
        """
    @property
    def folder(self) -> pathlib.Path:
        """
        The checkpoint's.
        """
    @property
    def moe_layers(self) -> list[int]:
        """
        The decoder layers that have experts.
        """
    @property
    def name(self) -> str:
        """
        A hub name, or an absolute path.
        """
    @property
    def provenance(self) -> typing.Any:
        """
        What made the plan.
        """
    @property
    def shape(self) -> winnow_moe.plans.MoeShape:
        """
        The sizes of the checkpoint's MoE layers.
        """

class Weights:
    """
    A model's weights, on the CPU. Those that are stored as they are used are mapped, and not copied.

    A write to one changes neither the files nor the model.
    """
    def embedding(self) -> torch.Tensor:
        """
        Returns the token embedding [vocabulary, hidden].
        """
    def expert(
        self, layer: typing.SupportsInt, slot: typing.SupportsInt
    ) -> winnow_moe.plans.Expert:
        """
        Returns the expert that a slot of the router leads to, decoded if it is quantised.
        """
    def head(self) -> torch.Tensor:
        """
        Returns the output head [vocabulary, hidden].
        """
    def router(self, layer: typing.SupportsInt) -> torch.Tensor:
        """
        Returns a copy of a router's weight [slots, hidden].
        """
    def stored(self) -> dict[str, torch.Tensor]:
        """
        Returns the checkpoint's tensors by name, as they are stored. No plan applies to these.
        """

class SourceStatistics:
    """
    What was measured on one source of data.
    """
    @property
    def fields(self) -> dict[str, torch.Tensor]:
        """
        By STATISTIC/FIELD: float64 [MoE layers, ...]. They are not copies.
        """
    @property
    def name(self) -> str:
        """
        The source's name.
        """
    @property
    def sequences(self) -> int:
        """
        Its number of sequences.
        """
    @property
    def tokens(self) -> int:
        """
        Its number of tokens.
        """

class Statistics:
    """
    The result of a calibration.
    """
    @property
    def layers(self) -> list[int]:
        """
        The decoder layers that have experts.
        """
    @property
    def sources(self) -> list[SourceStatistics]:
        """
        Each source's statistics.
        """

class HeldResults:
    """
    A finished run's results.
    """

def align_by_weights(
    layer: LayerView, leader: winnow_moe.plans.Expert, member: winnow_moe.plans.Expert
) -> torch.Tensor:
    """
    Returns for each of the leader's neurons the member's that goes with it, as in M-SMoE.
    """

def allocate_as(
    method: str, layers: collections.abc.Sequence[LayerView], budget: winnow_moe.plans.Budget
) -> list[int]:
    """
    Allocates as a built-in merge does.
    """

def calibrate(
    caller: winnow_moe._options.Caller,
    model: OpenModel,
    data: collections.abc.Sequence[winnow_moe._requests.SourceSpec],
    methods: collections.abc.Sequence[str],
    statistics: collections.abc.Sequence[str],
    seed: typing.SupportsInt,
) -> Statistics:
    """
    Collects statistics.
    """

def cluster(
    points: torch.Tensor,
    clusters: typing.SupportsInt,
    linkage: str = "average",
    alone: collections.abc.Sequence[typing.SupportsInt] = [],
) -> list[list[int]]:
    """
    Joins the nearest of `points` [count, dimensions] until `clusters` groups remain.

    `linkage` is average, single or complete. The points in `alone` stay by themselves.
    """

def compare_states(
    caller: winnow_moe._options.Caller,
    hidden: torch.Tensor,
    head: winnow_moe.ops.Head,
    reference_hidden: torch.Tensor,
    reference_head: winnow_moe.ops.Head,
    targets: torch.Tensor,
) -> list[torch.Tensor]:
    """
    Returns the fields of ops.TokenComparison.
    """

def compress(
    caller: winnow_moe._options.Caller,
    model: OpenModel,
    request: winnow_moe._requests.CompressRequest,
    data: collections.abc.Sequence[winnow_moe._requests.SourceSpec],
    seed: typing.SupportsInt,
) -> OpenModel:
    """
    Applies a method to a checkpoint, or a repair to a variant.
    """

def continuations(
    caller: winnow_moe._options.Caller,
    model: OpenModel,
    pairs: collections.abc.Sequence[
        tuple[
            collections.abc.Sequence[typing.SupportsInt],
            collections.abc.Sequence[typing.SupportsInt],
        ]
    ],
) -> tuple[torch.Tensor, torch.Tensor]:
    """
    Returns each continuation's log-likelihood, and whether it is the greedy one.
    """

def dry_run(
    caller: winnow_moe._options.Caller,
    request: winnow_moe._requests.RunRequest,
    settings: winnow_moe._requests.Settings,
) -> str:
    """
    Says what a run would do.
    """

def fetch_description(caller: winnow_moe._options.Caller, model: str) -> pathlib.Path:
    """
    Returns a model's folder, with all but its weights downloaded.
    """

def fingerprint(caller: winnow_moe._options.Caller, model: OpenModel) -> str:
    """
    Returns a hash of its weights and its plan.
    """

def generate(
    caller: winnow_moe._options.Caller,
    model: OpenModel,
    request: winnow_moe._requests.GenerateRequest,
    stop: collections.abc.Sequence[str],
    seed: typing.SupportsInt,
) -> typing.Any:
    """
    Returns a record for each prompt.
    """

def group_as(method: str, layer: LayerView, keep: typing.SupportsInt) -> list[list[int]]:
    """
    Groups as a built-in merge does.
    """

def in_call() -> bool:
    """
    Returns whether winnow is running this thread's code.
    """

def init(caller: winnow_moe._options.Caller, folder: os.PathLike | str | bytes) -> pathlib.Path:
    """
    Writes a first experiment, and returns its config.
    """

def inspect(
    caller: winnow_moe._options.Caller, name: str, settings: winnow_moe._requests.Settings
) -> typing.Any:
    """
    Returns what `winnow inspect` prints.
    """

def load(
    caller: winnow_moe._options.Caller,
    name: str,
    settings: winnow_moe._requests.Settings,
    scratch: os.PathLike | str | bytes,
) -> OpenModel:
    """
    Opens a folder or a hub name.
    """

def load_plugin(caller: winnow_moe._options.Caller, path: os.PathLike | str | bytes) -> None:
    """
    Loads a shared object, or runs a Python file.
    """

def load_statistics(
    caller: winnow_moe._options.Caller,
    model: OpenModel,
    paths: collections.abc.Sequence[os.PathLike | str | bytes],
) -> Statistics:
    """
    Reads and combines files of statistics.
    """

def make_merged(
    strategy: typing.Any,
    layers: collections.abc.Sequence[LayerView],
    budget: winnow_moe.plans.Budget,
) -> winnow_moe.plans.Proposal:
    """
    Merges by the strategy's `allocate`, `group`, `align` and `combine`.
    """

def make_pruned(
    strategy: typing.Any,
    layers: collections.abc.Sequence[LayerView],
    budget: winnow_moe.plans.Budget,
) -> winnow_moe.plans.Proposal:
    """
    Prunes by the strategy's `allocate` and `saliency`.
    """

def map_weights(caller: winnow_moe._options.Caller, model: OpenModel) -> Weights:
    """
    Maps the model's files anew.
    """

def methods(caller: winnow_moe._options.Caller) -> typing.Any:
    """
    Returns what `winnow methods --json` prints.
    """

def outputs(
    caller: winnow_moe._options.Caller,
    model: OpenModel,
    request: winnow_moe._requests.ScoreRequest,
    logits: bool,
    seed: typing.SupportsInt,
) -> list[torch.Tensor]:
    """
    Returns each row's logits, or its final hidden states.
    """

def plan_of_experts(
    experts: collections.abc.Sequence[
        winnow_moe.plans.Copy | winnow_moe.plans.Blend | winnow_moe.plans.Fitted
    ],
) -> winnow_moe.plans.LayerPlan:
    """
    Returns a plan in which each source of these experts keeps its router row.
    """

def read_results(
    caller: winnow_moe._options.Caller, request: winnow_moe._requests.ReportRequest
) -> HeldResults:
    """
    Reads a run's results, and writes nothing.
    """

def register(
    caller: winnow_moe._options.Caller, registration: winnow_moe.registry.Registration
) -> None:
    """
    Adds a class to a registry, in place of any that Python had added under its name.
    """

def report(
    caller: winnow_moe._options.Caller, request: winnow_moe._requests.ReportRequest
) -> pathlib.Path:
    """
    Draws a run's report again, and returns its folder.
    """

def results_figures(caller: winnow_moe._options.Caller, results: HeldResults) -> typing.Any:
    """
    Draws every figure.
    """

def results_json(caller: winnow_moe._options.Caller, results: HeldResults) -> typing.Any:
    """
    Returns what results.json holds.
    """

def results_summary(caller: winnow_moe._options.Caller, results: HeldResults) -> str:
    """
    Returns what `winnow run` prints.
    """

def results_table(
    caller: winnow_moe._options.Caller, results: HeldResults, name: str
) -> typing.Any:
    """
    Returns the table of NAME.csv.
    """

def run(
    caller: winnow_moe._options.Caller,
    request: winnow_moe._requests.RunRequest,
    settings: winnow_moe._requests.Settings,
) -> pathlib.Path:
    """
    Runs an experiment, and returns its folder.
    """

def run_command(
    caller: winnow_moe._options.Caller, words: collections.abc.Sequence[str], owns_process: bool
) -> int:
    """
    Runs a command line, whose first word is the program's name, and returns its status.
    """

def save(
    caller: winnow_moe._options.Caller,
    model: OpenModel,
    folder: os.PathLike | str | bytes,
    compact: bool,
) -> None:
    """
    Writes a checkpoint.
    """

def save_plan(
    caller: winnow_moe._options.Caller, model: OpenModel, folder: os.PathLike | str | bytes
) -> None:
    """
    Writes a plan.
    """

def save_statistics(
    caller: winnow_moe._options.Caller,
    statistics: Statistics,
    path: os.PathLike | str | bytes,
    force: bool,
) -> None:
    """
    Writes a file of statistics.
    """

def score(
    caller: winnow_moe._options.Caller,
    model: OpenModel,
    reference: OpenModel | None,
    request: winnow_moe._requests.ScoreRequest,
    seed: typing.SupportsInt,
) -> tuple[typing.Any, dict[str, torch.Tensor], dict[str, torch.Tensor]]:
    """
    Returns the summary, the rows' scores and the tokens'.
    """

def score_states(
    caller: winnow_moe._options.Caller,
    hidden: torch.Tensor,
    head: winnow_moe.ops.Head,
    targets: torch.Tensor,
) -> list[torch.Tensor]:
    """
    Returns the fields of ops.TokenScores.
    """

def special_tokens(folder: os.PathLike | str | bytes) -> typing.Any:
    """
    Returns the text of each special token, by name.
    """

def statistic(statistics: Statistics, statistic: str, field: str) -> torch.Tensor:
    """
    Returns a field, over all sources.
    """

def stop_other_threads() -> None:
    """
    Stops the calls of daemon threads, before the interpreter ends.
    """

def tokenize(
    caller: winnow_moe._options.Caller,
    model: str,
    data: winnow_moe._requests.SourceSpec,
    settings: winnow_moe._requests.Settings,
) -> list[list[int]]:
    """
    Returns the token ids of each row or sequence.
    """

def unregister(caller: winnow_moe._options.Caller, kind: str, name: str) -> None:
    """
    Removes a class that Python has added.
    """

def version() -> str:
    """
    Returns winnow's version.
    """

def with_plan(
    caller: winnow_moe._options.Caller, model: OpenModel, plan: os.PathLike | str | bytes
) -> OpenModel:
    """
    Returns the variant of a plan's file.
    """

def working_bytes_of(method: str, shape: winnow_moe.plans.MoeShape) -> int:
    """
    Returns the bytes that one step of a built-in merge holds.
    """
