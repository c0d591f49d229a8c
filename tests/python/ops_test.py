"""winnow.ops against log-softmaxes of whole logits, in float64."""

import pytest
import torch
import winnow_moe as winnow
from winnow_moe.ops import Head, compare, score


def draw(*shape, seed, dtype=torch.float32, device="cpu"):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(device, dtype)


def log_probs(hidden, head):
    logits = hidden.double() @ head.weight.double().T
    logits = head.scale * (logits if head.bias is None else logits + head.bias.double())
    return (head.cap * (logits / head.cap).tanh() if head.cap else logits).log_softmax(-1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16, torch.float64])
def test_scores_and_divergences(dtype, device):
    like = {"dtype": dtype, "device": device}
    hidden, other = draw(3, 11, 40, seed=0, **like), draw(3, 11, 24, seed=1, **like)
    head = Head(draw(1003, 40, seed=2, **like), draw(1003, seed=3, **like), scale=0.25, cap=5)
    reference = Head(draw(24, 1003, seed=4, **like).T, scale=0.5)  # which is not contiguous
    targets = torch.arange(33, device=device).view(3, 11) * 30
    q, p = log_probs(hidden, head), log_probs(other, reference)
    entropy, mixture = -(q.exp() * q).sum(-1), ((p.exp() + q.exp()) / 2).log()
    expected = {
        "log_prob": q.gather(-1, targets[..., None])[..., 0],
        "entropy": entropy,
        "variance": (q.exp() * (q + entropy[..., None]) ** 2).sum(-1),
        "reference_log_prob": p.gather(-1, targets[..., None])[..., 0],
        "kl": (p.exp() * (p - q)).sum(-1),
        "jsd": (p.exp() * (p - mixture) + q.exp() * (q - mixture)).sum(-1) / 2,
    }
    # A CPU sums in float32. A GPU may round 16-bit logits, which reach 10 here.
    tolerance = 1e-4 if device == "cpu" else max(1e-4, 16 * torch.finfo(dtype).eps)
    for found in (score(hidden, head, targets), compare(hidden, head, other, reference, targets)):
        for name in expected.keys() & found._fields:
            ours = getattr(found, name).double()
            torch.testing.assert_close(ours, expected[name], atol=tolerance, rtol=0)
        assert (q.gather(-1, found.argmax[..., None])[..., 0] >= q.amax(-1) - tolerance).all()


def test_ignored_targets_are_as_in_cross_entropy():
    hidden, layer = draw(6, 16, seed=0), torch.nn.Linear(16, 50)
    targets = torch.tensor([3, -100, 49, 0, -100, 7])
    with torch.no_grad():
        theirs = torch.nn.functional.cross_entropy(layer(hidden), targets, reduction="none")
        torch.testing.assert_close(-score(hidden, layer, targets).log_prob, theirs)
        same = compare(hidden, layer, hidden, layer)
        assert not same.kl.any() and not same.log_prob.any() and same.top1.all()
        assert score(hidden[:0], layer).entropy.shape == (0,)


def test_a_models_own_states_and_head_give_its_scores(model, rows):
    [states] = winnow.hidden_states(model, rows[:1])
    ours = score(states[:-1], model.weights().head(), torch.tensor(rows[0][1:]))
    [expected] = winnow.score(model, rows[:1], per_token=True).per_token["log_prob"]
    torch.testing.assert_close(ours.log_prob.double(), expected, atol=1e-5, rtol=0)


def test_bad_arguments():
    hidden, head = draw(4, 8, seed=0), draw(10, 8, seed=1)
    cases = {
        "outside the vocabulary of 10": lambda: score(hidden, head, torch.tensor([0, 1, 2, 10])),
        "target -1 is outside": lambda: score(hidden, head, torch.tensor([0, 1, 2, -1])),
        r"integers of the shape \[4\]": lambda: score(hidden, head, torch.tensor([0, 1])),
        r"\[4, 8\], \[8, 10\]": lambda: score(hidden, head.T),
        "no gradient": lambda: score(hidden, torch.nn.Linear(8, 10)),
        "scale > 0": lambda: score(hidden, Head(head, scale=-1)),
        "tensors of one of": lambda: score(hidden.long(), head),
        "must agree": lambda: compare(hidden, head, hidden, head[:9]),
    }
    for message, call in cases.items():
        with pytest.raises(winnow.InputError, match=message):
            call()
