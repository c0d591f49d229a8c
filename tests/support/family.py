"""Everything that winnow does with a checkpoint, against transformers."""

import contextlib
import itertools

import torch
from safetensors.torch import load_file
from support.checkpoints import load, our_logits, random_rows, tensors_of, their_logits, write_ids
from support.cli import groups_of, output_rows, winnow
from support.hooks import moe_blocks, router_of, their_statistics

NEW_TOKENS = 14  # more than any recipe's window or chunk


def assert_close(ours, theirs, what, atol=1e-4, rtol=0):
    torch.testing.assert_close(ours, theirs, atol=atol, rtol=rtol, msg=lambda m: f"{what}: {m}")


def nudged_logits(model, rows, seed):
    """With each number that a router reads moved by a few steps of float32."""
    draw = torch.Generator().manual_seed(seed)

    def nudge(_, arguments):
        x, *others = arguments
        return x * (1 + 1e-6 * torch.randn(x.shape, generator=draw)), *others

    with contextlib.ExitStack() as hooks:
        for block in moe_blocks(model):
            hooks.enter_context(router_of(block).register_forward_pre_hook(nudge))
        return their_logits(model, rows)


def check_logits(ours, theirs, model, rows, what):
    """Where two experts tie within rounding, either may be chosen. So all of `ours` must be
    `theirs`, or else the logits of transformers' `model` after a nudge that tips only a tie."""
    candidates = itertools.chain([theirs], (nudged_logits(model, rows, seed) for seed in range(12)))
    if not any(torch.allclose(ours, one, atol=1e-4, rtol=0) for one in candidates):
        assert_close(ours, theirs, what)


def check_decoding(source, model, device, scratch):
    context = model.config.get_text_config().max_position_embeddings
    # The long prompt ends early, at the context, so a row joins others that are under way.
    prompts = random_rows([9, 1, context - 6, 4, 30, 2, 17], seed=1)
    flags = ("--prompts", write_ids(scratch / "prompts.jsonl", prompts), "--device", device)
    flags += ("--max-new-tokens", NEW_TOKENS, "--batch", 3, "--ignore-stop")
    rows = output_rows(scratch / "completions.jsonl", "generate", source, *flags)
    for prompt, row in zip(prompts, rows, strict=True):
        completion = row["completion_ids"]
        assert len(completion) == min(NEW_TOKENS, context - len(prompt))
        logits = their_logits(model, [prompt + completion])[len(prompt) - 1 : -1]
        assert completion == logits.argmax(-1).tolist(), f"after {len(prompt)} tokens of prompt"


def check_statistics(source, model, rows, device, scratch):
    data, out = write_ids(scratch / "rows.jsonl", rows), scratch / "statistics.safetensors"
    winnow("calibrate", source, "--data", data, "--out", out, "--device", device)
    ours, theirs = load_file(out), their_statistics(model, rows)
    assert set(ours) == set(theirs)
    for key in theirs:
        assert_close(ours[key], theirs[key], key, atol=1e-3, rtol=1e-5)
    return out


def check_export(source, export, rows, original, device, read):
    """Returns the logits of the export's plan."""
    planned = our_logits(source, rows, plan=export / "winnow-plan.json", device=device)
    assert (planned - original).abs().max() > 0.01
    model = read(export)
    check_logits(planned, their_logits(model, rows), model, rows, export.name)
    before, after = tensors_of(source), tensors_of(export)
    assert {key: t.dtype for key, t in after.items()} == {key: before[key].dtype for key in after}
    return planned


def check_router_groups(model, pruned, experts):
    count = getattr(model.config.get_text_config(), "n_group", None) or 1
    for groups in groups_of(pruned):
        homes = [expert // (experts // count) for (expert,) in groups]
        assert homes == sorted(list(range(count)) * (experts // 2 // count))


def check_whole_job(source, experts, device, scratch, read=load):
    """Logits, decoding, statistics, and the exports that keep half of the `experts`.

    `read` gives transformers' model of a folder.
    """
    model = read(source)
    rows = random_rows([17, 1, model.config.get_text_config().max_position_embeddings, 5, 5, 5, 33])
    original = their_logits(model, rows)
    for kernels in ("tuned", "plain"):
        ours = our_logits(source, rows, device=device, kernels=kernels)
        check_logits(ours, original, model, rows, kernels)
    check_decoding(source, model, device, scratch)
    statistics = check_statistics(source, model, rows, device, scratch)

    def compress(method, layout="stock"):
        out = scratch / f"{method}-{layout}"
        flags = ("--method", method, "--keep", experts // 2, "--stats", statistics)
        winnow("compress", source, *flags, "--layout", layout, "--out", out)
        return out

    exports = {method: compress(method) for method in ("reap", "m-smoe", "hc-smoe")}
    planned = {
        method: check_export(source, out, rows, original, device, read)
        for method, out in exports.items()
    }
    check_router_groups(model, exports["reap"], experts)
    for method, export in [("reap", exports["reap"]), ("hc-smoe", compress("hc-smoe", "compact"))]:
        assert_close(our_logits(export, rows, device=device), planned[method], export.name, atol=0)
