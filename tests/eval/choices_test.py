"""Multiple-choice accuracy, against lm-evaluation-harness on the same file and model."""

import random

import pytest
from support.cli import write_rows
from support.experiments import Run, figures, refused_config
from support.paths import POCKET

WORDS = ["import os", "return", "café ☕", "the value of x", "é", "0.25", "self.items[0]", "None"]
CONTEXTS = ["def f(x):\n    ", "Return the ", "", "Which one?\u00a0", "<s>a", "x = 1\n" * 150]
TEMPLATE = "Question: {{question}}\nAnswer:"


def items(contexts):
    draw = random.Random(0)
    rows = []
    for context in contexts * 3:
        choices = draw.sample(draw.choice([WORDS, WORDS, "ABCD"]), draw.choice([2, 4]))
        rows.append({"question": context, "choices": choices, "answer": draw.randrange(2)})
    return rows


def harness(model, rows, template, delimiter):
    import datasets  # these take seconds to import
    import lm_eval
    from lm_eval.api.task import ConfigurableTask
    from lm_eval.models.huggingface import HFLM

    task = {
        "task": "local",
        "custom_dataset": lambda **_: {"test": datasets.Dataset.from_list(rows)},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": template or "question",
        "doc_to_choice": "choices",
        "doc_to_target": "answer",
        "target_delimiter": delimiter,
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    }
    lm = HFLM(pretrained=str(model), dtype="float32", device="cpu")
    found = lm_eval.evaluate(lm, {"local": ConfigurableTask(config=task)}, bootstrap_iters=0)
    return found["results"]["local"], sorted(found["samples"]["local"], key=lambda s: s["doc_id"])


def check_agreement(folder, model, rows, template="", delimiter=" "):
    source = {
        "path": write_rows(folder / "quiz.jsonl", rows),
        "template": template,
        "delimiter": delimiter,
    }
    config = {"model": model, "evaluate": {"choices": source}}
    run = Run(folder, config, env={"HF_HUB_OFFLINE": "0"})
    totals, samples = harness(model, rows, template, delimiter)
    worst = 0
    for ours, theirs in zip(run.rows("original", "choices/quiz.jsonl"), samples, strict=True):
        expected = [score for score, _ in theirs["filtered_resps"]]
        assert ours["log_likelihoods"] == pytest.approx(expected, rel=1e-4)
        assert (ours["correct"], ours["correct_normalized"]) == (theirs["acc"], theirs["acc_norm"])
        worst = max(
            worst, *(abs(a / b - 1) for a, b in zip(ours["log_likelihoods"], expected, strict=True))
        )
    print(f"{len(rows)} items: {totals}; log-likelihoods within {worst:.1e}")
    expected = {"accuracy": totals["acc,none"], "accuracy_normalized": totals["acc_norm,none"]}
    assert figures(run.variants["original"], "quiz") == pytest.approx(expected)
    assert any(sample["acc"] != sample["acc_norm"] for sample in samples)
    return run


@pytest.mark.parametrize(("template", "delimiter"), [("", " "), (TEMPLATE, "\n")])
def test_pocket_moe(tmp_path, template, delimiter):
    run = check_agreement(tmp_path, POCKET, items(CONTEXTS), template, delimiter)
    assert "lose the start of their question" in run.warnings


def test_a_dense_model_with_a_bos_token(tmp_path, stranger):
    run = check_agreement(tmp_path, stranger, items(CONTEXTS), delimiter="")
    assert run.repeats_from_its_resolved_config()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ibm-granite/granite-3.1-1b-a400m-instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_released_models(tmp_path, name):
    check_agreement(tmp_path, name, items(CONTEXTS[:4]), TEMPLATE)


def test_changed_answers_are_never_served_from_an_earlier_run(tmp_path):
    config = {"model": POCKET, "evaluate": {"choices": tmp_path / "quiz.jsonl"}}
    accuracies = []
    for answer in (0, 1):
        row = {"question": "import", "choices": ["os", "zebra"], "answer": answer}
        write_rows(tmp_path / "quiz.jsonl", [row])
        accuracies.append(figures(Run(tmp_path, config).variants["original"], "quiz")["accuracy"])
    assert accuracies == [1, 0]


def test_a_choice_longer_than_the_context_is_refused(tmp_path):
    row = {"question": "a", "choices": ["b", "x = 1\n" * 200], "answer": 0}
    config = {"model": POCKET, "evaluate": {"choices": write_rows(tmp_path / "quiz.jsonl", [row])}}
    message = refused_config(tmp_path, config)
    assert "quiz.jsonl:1" in message and "context of 512" in message
