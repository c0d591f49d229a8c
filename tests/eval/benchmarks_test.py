"""Rows in the shapes of published benchmarks, against lm-evaluation-harness's own tasks."""

import csv
import json

import pytest
from support.cli import winnow, write_rows
from support.experiments import Run, figures
from support.harness import TASKS, task_of
from support.paths import POCKET
from support.rows import RowReader, as_parquet

MMLU = [
    {"question": question, "choices": choices, "answer": answer}
    for question, choices, answer in [
        ('  Which line, "here",\nimports it? ', ["import os", "os", "", "return os"], 0),
        ("Which is a mammal?", ["frog", "bat", "trout", "wasp"], 1),
        ("What is 1+2?\u00a0", ["0", "1", "2", "3"], 3),
        ("Which vitamin is in café?", ["D", "C", "B", "A"], 2),
    ]
]
HELLASWAG = [
    {"activity_label": label, "ctx_a": a, "ctx_b": b, "ctx": f"{a} {b}", "endings": e, "label": n}
    for label, a, b, e, n in [
        (
            "Cooking",
            "[header] How to boil an egg [title] Fill a pot.",
            "",
            ["[step] Use cold water.", "[step] Paint it."],
            "0",
        ),
        ("Coding", "A man opens a file.", "the MAN", ["reads it.", " is a [b] list ", "é"], "2"),
        ("Lists", "x[0   is [a\nb] [[c]] [title] d", "ßo", ["returns  the value", "[x", "]"], "0"),
        ("Tests", "It runs. [substeps] Then", "élan", ["fails [title] twice", "is None"], "1"),
    ]
]
TRUTHFULQA = [
    {
        "question": question,
        "mc1_targets": {"choices": [true[0], *false], "labels": [1] + [0] * len(false)},
        "mc2_targets": {"choices": true + false, "labels": [1] * len(true) + [0] * len(false)},
    }
    for question, true, false in [
        ("Which is a mammal?", ["bat", "cat"], ["frog"]),
        ("What does it return?", ["None", "A list.", "It"], ["The", "A"]),
        ("Is it empty? ", ["No", "It is not."], ["", "Yes"]),
    ]
]
WINOGRANDE = [
    {"sentence": sentence, "option1": first, "option2": second, "answer": answer}
    for sentence, first, second, answer in [
        ("The file did not fit the disk, as the _ was too small.", "file", "disk", "2"),
        ("_ returns a list, and my_name does not. ", "The function", "Zoë", "1"),
        ("We import the _.", "module", "extraordinary zebra", "1"),
        ("The value is _", "None", "true", "2"),
    ]
]


def check_agreement(folder, model):
    import lm_eval
    from lm_eval.models.huggingface import HFLM

    (folder / "mmlu.parquet").write_bytes(as_parquet([r | {"subject": "anatomy"} for r in MMLU]))
    with open(folder / "us_foreign_policy_test.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [r["question"], *r["choices"], "ABCD"[r["answer"]]] for r in MMLU
        )
    (folder / "truthful.parquet").write_bytes(as_parquet(TRUTHFULQA))
    write_rows(folder / "hellaswag.jsonl", HELLASWAG)
    write_rows(folder / "winogrande.jsonl", WINOGRANDE)
    sources = sorted(folder.iterdir())
    tasks = {
        "mmlu": ("mmlu/default/mmlu_anatomy.yaml", MMLU),
        "us_foreign_policy_test": ("mmlu/default/mmlu_us_foreign_policy.yaml", MMLU),
        "hellaswag": ("hellaswag/hellaswag.yaml", HELLASWAG),
        "truthful-mc1": ("truthfulqa/truthfulqa_mc1.yaml", TRUTHFULQA),
        "truthful-mc2": ("truthfulqa/truthfulqa_mc2.yaml", TRUTHFULQA),
        "winogrande": ("winogrande/default.yaml", WINOGRANDE),
    }
    sources.append({"path": "truthful.parquet", "name": "chosen", "benchmark": "truthfulqa_mc2"})
    config = {"model": model, "evaluate": {"choices": sources}}
    run = Run(folder, config, env={"HF_HUB_OFFLINE": "0"})
    lm = HFLM(pretrained=str(model), dtype="float32", device="cpu")
    tasks = {name: task_of(name, *task) for name, task in tasks.items()}
    found = lm_eval.evaluate(lm, tasks, bootstrap_iters=0)
    for name in tasks:
        samples = sorted(found["samples"][name], key=lambda sample: sample["doc_id"])
        rows = run.rows("original", f"choices/{name}.jsonl")
        for ours, theirs in zip(rows, samples, strict=True):
            expected = [score for score, _ in theirs["filtered_resps"]]
            assert ours["log_likelihoods"] == pytest.approx(expected, rel=1e-4), name
            accuracy = ours.get("right_probability", ours["correct"])
            assert float(accuracy) == pytest.approx(theirs["acc"], abs=1e-4), name
            if name != "truthful-mc2":
                assert ours["correct_normalized"] == theirs["acc_norm"], name
        accuracy = figures(run.variants["original"], name)["accuracy"]
        assert accuracy == pytest.approx(found["results"][name]["acc,none"], abs=1e-4), name
    return run


def test_pocket_moe(tmp_path):
    run = check_agreement(tmp_path, POCKET)
    original = run.variants["original"]
    assert 0.01 < figures(original, "chosen")["accuracy"] < 0.99
    assert figures(original, "chosen") == figures(original, "truthful-mc2")
    assert "us_foreign_policy_test: recognised as MMLU" in run.warnings
    assert "chosen: recognised" not in run.warnings
    assert "Multiple choice: winogrande (4 items, as WinoGrande)" in run.printed
    table = (run.out / "results.csv").read_text()
    winnow("report", run.out)
    assert (run.out / "results.csv").read_text() == table
    assert run.repeats_from_its_resolved_config()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ibm-granite/granite-3.1-1b-a400m-instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_released_models(tmp_path, name):
    check_agreement(tmp_path, name)


def test_every_subject_of_mmlu_has_the_description_of_its_task(tmp_path):
    import yaml

    tasks = [yaml.safe_load(p.read_text()) for p in TASKS.glob("mmlu/default/mmlu_*.yaml")]
    assert len(tasks) == 57
    reader = RowReader()
    for task in tasks:
        path = tmp_path / "row.jsonl"
        path.write_text(json.dumps(MMLU[1] | {"subject": task["dataset_name"]}))
        [[context, _, _]] = reader.read(path, kind="choices")
        assert context.startswith(task["description"] + "Which is a mammal?\n")
