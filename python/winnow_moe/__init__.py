"""Prunes or merges the experts of Mixture-of-Experts models, and measures the damage.

    import winnow_moe as winnow

    model = winnow.load("ibm-granite/granite-3.1-1b-a400m-instruct")
    statistics = winnow.calibrate(model, "my-data.jsonl")
    variant = winnow.compress(model, "reap", ratio=0.5, statistics=statistics)
    winnow.score(variant, "held-out.jsonl", reference=model)
    variant.save("pruned")

`run` takes a whole experiment, and `register` adds a strategy of your own to both.
"""

import atexit

# It comes first, so that the compiled half finds PyTorch's libraries loaded.
import torch  # noqa: F401

# isort: split
from winnow_moe import _core, ops
from winnow_moe._core import (
    ExpertTrainer,
    LayerView,
    LoadedExpert,
    Members,
    ModelRunner,
    MoeBlock,
    RepairLayer,
    Sample,
    SourceStatistics,
    Weights,
    align_by_weights,
    cluster,
)
from winnow_moe._options import Options
from winnow_moe.batches import (
    BlockGradients,
    Examples,
    MoeBatch,
    RepairSize,
    RoutedStatistics,
    Routing,
)
from winnow_moe.compression import calibrate, compress, refit
from winnow_moe.data import Data
from winnow_moe.errors import InputError, WinnowWarning
from winnow_moe.evaluation import (
    Continuations,
    Scores,
    generate,
    hidden_states,
    log_likelihoods,
    logits,
    score,
)
from winnow_moe.experiments import Results, dry_run, init, read_results, report, run
from winnow_moe.metrics import Checker, Fault, Mark, Metric, PromptAnswer, TaskAnswer
from winnow_moe.models import AnyModel, Model, Variant, inspect, load
from winnow_moe.plans import (
    Blend,
    Budget,
    Copy,
    Expert,
    Fitted,
    KeptNeurons,
    LayerPlan,
    LayerShape,
    MoeShape,
    Narrowing,
    Proposal,
    Slot,
)
from winnow_moe.plugin import Plugin, option
from winnow_moe.registry import load_plugin, methods, register, unregister
from winnow_moe.repairs import Repair
from winnow_moe.statistics import Field, Statistic, Statistics
from winnow_moe.strategies import HcSmoe, Merge, MSmoe, NeuronCriterion, Prune, Strategy
from winnow_moe.tables import Figure, Table
from winnow_moe.tokenizer import Tokenizer, tokenize

__version__ = _core.version()
atexit.register(_core.stop_other_threads)

# fmt: off
__all__ = [
    "AnyModel", "Blend", "BlockGradients", "Budget", "Checker", "Continuations", "Copy", "Data",
    "Examples", "Expert", "ExpertTrainer", "Fault", "Field", "Figure", "Fitted", "HcSmoe",
    "InputError", "KeptNeurons", "LayerPlan", "LayerShape", "LayerView", "LoadedExpert", "MSmoe",
    "Mark", "Members", "Merge", "Metric", "Model", "ModelRunner", "MoeBatch", "MoeBlock",
    "MoeShape", "Narrowing", "NeuronCriterion", "Options", "Plugin", "PromptAnswer", "Proposal",
    "Prune", "Repair", "RepairLayer", "RepairSize", "Results", "RoutedStatistics", "Routing",
    "Sample", "Scores", "Slot", "SourceStatistics", "Statistic", "Statistics", "Strategy", "Table",
    "TaskAnswer", "Tokenizer", "Variant", "Weights", "WinnowWarning", "align_by_weights",
    "calibrate", "cluster", "compress", "dry_run", "generate", "hidden_states", "init", "inspect",
    "load", "load_plugin", "log_likelihoods", "logits", "methods", "ops", "option", "read_results",
    "refit", "register", "report", "run", "score", "tokenize", "unregister",
]
# fmt: on
