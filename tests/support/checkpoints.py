"""Small random checkpoints saved by transformers, and the logits that each side gives for one."""

import copy
import random

import torch
import winnow_internals
import winnow_moe
from safetensors.torch import load_file
from support.cli import write_rows
from support.in_process import caller
from support.paths import ROOT
from support.recipes import DECODER, RECIPES, VOCABULARY
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedTokenizerFast,
)

# Two threads that make MKL's first vector call at once can get its inexact code.
torch.ones(1).cos()

USUAL_DRAWS = {"": (0, 0.2), "norm": (1, 0.2), "e_score": (0, 0.1)}


def auto_class(config):
    """AutoModelForCausalLM would leave a wrapper's vision tower out."""
    wrapped = hasattr(config, "vision_config")
    return AutoModelForImageTextToText if wrapped else AutoModelForCausalLM


def build_random(name, **changes):
    """The changes are to the decoder's config, which is a wrapper's text_config."""
    recipe = RECIPES[name]
    settings = DECODER | recipe.text | changes
    if recipe.wrapper:
        settings = recipe.wrapper | {"text_config": settings}
    return randomize(settings, recipe, seed=len(name))


def randomize(settings, recipe, seed):
    """Every tensor is random: transformers would start biases at zero and norms at one."""
    config = AutoConfig.for_model(**copy.deepcopy(settings))  # it writes into nested settings
    torch.manual_seed(seed)
    model = auto_class(config).from_config(config)
    saved, draws = model.state_dict(), USUAL_DRAWS | recipe.draws
    for key, tensor in [*model.named_parameters(), *model.named_buffers()]:
        if key.endswith("tid2eid"):  # distinct experts for each token
            experts = config.get_text_config().n_routed_experts
            tensor.data = torch.rand(len(tensor), experts).topk(tensor.shape[1]).indices
        elif key in saved and tensor.is_floating_point():
            mean, deviation = draws[max((part for part in draws if part in key), key=len)]
            exact = any(part in key for part in ("e_score_correction_bias", *recipe.float32))
            dtype = torch.float32 if exact else recipe.dtype
            tensor.data = (torch.randn_like(tensor) * deviation + mean).to(dtype)
    return model


def save_random(name, folder, fused=False, **changes):
    saving = {"save_original_format": not fused} | RECIPES[name].saving
    build_random(name, **changes).save_pretrained(folder, **saving)
    return folder


def save_stranger(folder):
    """A dense model whose tokenizer is its own, adds a BOS token and has no chat template."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=300,
        special_tokens=["<unk>", "<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([(ROOT / "LICENSE").read_text()], trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    specials = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **specials).save_pretrained(folder)
    return save_random("llama", folder, vocab_size=300, max_position_embeddings=400)


def random_rows(lengths, vocabulary=VOCABULARY, seed=0):
    draw = random.Random(seed)
    return [[draw.randrange(vocabulary) for _ in range(length)] for length in lengths]


def write_ids(path, rows):
    return write_rows(path, [{"input_ids": ids} for ids in rows])


def load(folder, dtype=torch.float32):
    """Fails unless transformers uses every tensor and lacks none."""
    model, info = auto_class(AutoConfig.from_pretrained(folder)).from_pretrained(
        folder, dtype=dtype, output_loading_info=True, experts_implementation="eager"
    )
    assert not any(info.values()), info
    return model.eval().requires_grad_(False)


def their_logits(model, rows):
    return torch.cat([model(torch.tensor([ids])).logits[0] for ids in rows]).float()


def their_log_probs(model, ids, start):
    """The distributions, in float64, from which ids[start:] are predicted."""
    return their_logits(model, [ids])[start - 1 : -1].double().log_softmax(-1)


def our_logits(
    folder, rows, plan=None, device="cpu", dtype="float32", kernels="tuned", least_memory=False
):
    """Of the rows packed together. With a plan, of the variant that is never written.

    The device "emulated" runs the GPU's kernels on the host.
    """
    emulated = device == "emulated"
    runtime = {"device": "cpu" if emulated else device, "dtype": dtype, "kernels": kernels}
    if emulated or least_memory:
        logits = winnow_internals.packed_logits(caller(**runtime), folder, rows, emulated)
    else:
        model = winnow_moe.load(folder, plan=plan, quiet=True, **runtime)
        logits = torch.cat(winnow_moe.logits(model, rows))
    assert winnow_internals.kernel_fallbacks() == []
    return logits


def tensors_of(folder):
    return {k: v for file in folder.glob("*.safetensors") for k, v in load_file(file).items()}
