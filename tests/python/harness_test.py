"""`lm_eval --model winnow` against the harness's own back end for transformers."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import winnow_moe as winnow
from lm_eval import simple_evaluate
from lm_eval.api.instance import Instance
from lm_eval.loggers import EvaluationTracker
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager
from support import cli
from support.in_process import EXACT
from support.paths import PACKAGES, POCKET, ROOT
from winnow_moe.harness import WinnowLM

CODE = (ROOT / "tests" / "support" / "rows.py").read_text()
WORDS = ["def", "return", "self", "import"]
DOCS = [
    {"q": f"Write a Python function. {ask}", "choices": WORDS, "gold": index % 4, "text": text}
    for index, (ask, text) in enumerate(
        [
            ("Return the sum of a list. ", CODE[:300]),
            ("Sort the caf\xe9's keys.", CODE[:2500]),  # longer than the context
            (CODE[:1800], "x"),
            ("Open a file.\n", CODE[900:1000]),
        ]
    )
]
EXACT_MATCH = [{"metric": "exact_match"}]
TASKS = {
    "letters": {"output_type": "multiple_choice", "doc_to_choice": "{{['A', 'B', 'C', 'D']}}"},
    "words": {
        "output_type": "multiple_choice",
        "doc_to_choice": "{{[choices[0] + ' f(x):'] + choices[1:]}}",
    },
    "cloze": {"output_type": "loglikelihood", "doc_to_target": "{{choices[gold]}}"},
    "rolling": {"output_type": "loglikelihood_rolling", "doc_to_text": "", "doc_to_target": "text"},
    "writing": {
        "output_type": "generate_until",
        "doc_to_target": "{{choices[gold]}}",
        "generation_kwargs": {"until": ["\n\n", "return"], "max_gen_toks": 24},
        "metric_list": EXACT_MATCH,
        "filter_list": [
            {
                "name": "word",
                "filter": [
                    {"function": "regex", "regex_pattern": "([a-z]+)"},
                    {"function": "take_first"},
                ],
            }
        ],
    },
}


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    """A folder for --include_path. The group "both" has two of the tasks."""
    folder = tmp_path_factory.mktemp("tasks")
    data = cli.write_rows(folder / "docs.jsonl", DOCS)
    shared = {
        "dataset_path": "json",
        "test_split": "test",
        "doc_to_text": "q",
        "doc_to_target": "gold",
    }
    shared["dataset_kwargs"] = {
        "data_files": {"test": str(data)},
        "cache_dir": str(folder / "cache"),
    }
    for name, own in TASKS.items():
        (folder / f"{name}.yaml").write_text(json.dumps({"task": name} | shared | own))
    group = {
        "group": "both",
        "task": ["letters", "words"],
        "aggregate_metric_list": [{"metric": "acc"}],
    }
    (folder / "both.yaml").write_text(json.dumps(group))
    return folder


def evaluate(back_end, folder, names, **options):
    manager = TaskManager(include_path=str(folder), include_defaults=False)
    return simple_evaluate(
        back_end, tasks=names, task_manager=manager, bootstrap_iters=0, **options
    )


def assert_same(ours, theirs):
    if isinstance(theirs, list | tuple):
        for our, their in zip(ours, theirs, strict=True):
            assert_same(our, their)
    else:
        assert ours == (
            pytest.approx(theirs, rel=1e-5, abs=1e-4) if isinstance(theirs, float) else theirs
        )


@pytest.mark.parametrize(
    "options",
    [{}, {"apply_chat_template": True, "num_fewshot": 1, "system_instruction": "Be brief."}],
    ids=["plain", "chat"],
)
def test_a_plan_gives_the_results_of_its_export(model, statistics, tasks, options, tmp_path):
    variant = winnow.compress(model, "hc-smoe", ratio=0.25, statistics=statistics)
    variant.save(tmp_path / "export")
    variant.save_plan(tmp_path / "plan")
    names = [name for name in TASKS if not options or name != "rolling"]
    ours = evaluate(WinnowLM(POCKET, tmp_path / "plan", **EXACT), tasks, names, **options)
    peer = HFLM(str(tmp_path / "export"), device="cpu", dtype="float32")
    theirs = evaluate(peer, tasks, names, **options)
    for name in names:
        for key in ("arguments", "resps"):
            assert_same(*([one[key] for one in side["samples"][name]] for side in (ours, theirs)))
        for key, value in theirs["results"][name].items():
            close = pytest.approx(value, rel=1e-4) if isinstance(value, float) else value
            assert ours["results"][name][key] == close
    assert any(one["resps"][0][0] for one in ours["samples"]["writing"])


@pytest.mark.parametrize("adds_bos", [True, False])
def test_the_first_token(stranger, adds_bos, tmp_path):
    folder = shutil.copytree(stranger, tmp_path / "model")
    if not adds_bos:
        cli.edit_json(folder / "tokenizer.json", post_processor=None)
    pairs = [("", "The licence"), ("<s>The", " licence"), ("The ", "licence")]
    requests = [Instance("loglikelihood", {}, pair, 0) for pair in pairs]
    for options in ({}, {"add_bos_token": False}, {"add_bos_token": True}, {"max_length": 10}):
        # Its cache reads the wrong positions where requests split the same tokens differently.
        peer = HFLM(str(folder), device="cpu", dtype="float32", logits_cache=False, **options)
        ours = WinnowLM(folder, **EXACT, **options)
        assert_same(ours.loglikelihood(requests), peer.loglikelihood(requests))


def test_a_turn_that_is_continued():
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "The answer is "}]
    ours, theirs = WinnowLM(POCKET, **EXACT), HFLM(str(POCKET), device="cpu")
    assert ours.apply_chat_template(chat, False) == theirs.apply_chat_template(chat, False)


def test_sampling_repeats_differ_and_what_it_cannot_do_is_refused(model):
    def answers(**settings):
        request = Instance("generate_until", {}, ("def", {"max_gen_toks": 12} | settings), 0)
        return WinnowLM(model).generate_until([request] * 4)

    assert len(set(answers(temperature=1.0))) == 4 and len(set(answers(top_p=0.5))) == 1
    with pytest.raises(winnow.InputError, match="num_beams"):
        answers(num_beams=4)


def test_the_harnesss_program_and_its_logs_in_a_report(model, rows, tasks, tmp_path):
    config = {"model": model, "calibration": {"data": rows}, "evaluate": {"text": rows[:2]}}
    config["compress"] = {"methods": ["reap"], "ratios": [0.5]}
    run, logs = winnow.run(config, out=tmp_path / "run").folder, tmp_path / "logs"

    # As in an environment where the wheel's .pth file is installed.
    program = tmp_path / "lm_eval"
    program.write_text(
        f"import site, sys; site.addsitedir({str(PACKAGES)!r}); sys.path.pop(0)\n"
        "from lm_eval.__main__ import cli_evaluate; cli_evaluate()"
    )
    words = [
        "--model",
        "winnow",
        "--model_args",
        f"pretrained={POCKET},plan={run}/variants/reap-50",
    ]
    words += ["--tasks", "both,writing,rolling", "--include_path", tasks, "--log_samples"]
    command = [sys.executable, program, *words, "--output_path", logs / "reap-50"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=offline)
    assert done.returncode == 0, done.stderr
    [summary] = logs.glob("reap-50/*/results_*.json")
    expected = {"reap-50": json.loads(summary.read_text())["results"]}

    for _ in range(2):  # the second replaces the first
        tracker = EvaluationTracker(str(logs / "original"))
        found = evaluate(WinnowLM(model), tasks, ["both", "writing"], evaluation_tracker=tracker)
        samples = found.pop("samples")
        tracker.save_results_aggregated(found, samples)
        for name, each in samples.items():
            tracker.save_results_samples(name, each)
    expected["original"] = found["results"]

    with pytest.warns(winnow.WinnowWarning) as caught:
        table = winnow.report(run, scores=logs).table
    said = " ".join(str(warning.message) for warning in caught)
    assert "there is a newer log" in said and "rolling:word_perplexity" in said
    values = {(row["name"], row["source"]): (row["value"], row["samples"]) for row in table}
    for name, theirs in expected.items():
        assert values[name, "logs/both:acc"] == (theirs["both"]["acc,none"], 8)
        assert values[name, "logs/writing:exact_match:word"] == (
            theirs["writing"]["exact_match,word"],
            4,
        )

    [log] = logs.glob("reap-50/*/samples_words_*")
    for key, message in [("prompt_hash", "has other prompts"), ("doc_hash", "is not the one")]:
        cli.write_rows(log, [row | {key: "other"} for row in cli.read_rows(log)])
        assert message in cli.attempt("report", run, "--scores", logs).stderr
    (logs / "original").rename(logs / "reap-50" / "first")
    assert "neither of the two folders above it has the name of a variant" in cli.refused(
        "report", run, "--scores", logs
    )
