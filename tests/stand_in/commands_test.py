"""The commands on a stand-in for a GPU (device.h), where a tensor left on the host is an error.

The tests that take `on_device` also run on a real GPU.
"""

import json
import os
import re
import signal
import subprocess
import time

import pytest
from safetensors import safe_open
from support.checkpoints import random_rows, save_random, tensors_of, write_ids
from support.cli import attempt, read_rows, require, winnow, write_rows
from support.experiments import figures, saved_in, write_config
from support.paths import BUILD, ORACLE, POCKET, ROOT
from support.quantized import Fp8, Mxfp4, config_of, quantize, save_quantized
from support.quantizers import Awq, Gptq, nvfp4
from support.recipes import MOE_RECIPES

MIB = 1 << 20
# The loader finds the library beside libwinnow.so. Saving at every chance reaches the code that
# brings unfinished work to the host.
ENVIRONMENT = {"LD_PRELOAD": "libstand_in.so", "WINNOW_SAVE_SECONDS": "0"}
DEMO = ROOT / "experiments/configs/demo.yaml"
CALIBRATION = ORACLE / "calibration.jsonl"
PROMPTS = ORACLE / "prompts.jsonl"
REFIT = ("--method", "random", "--keep", 8, "--data", CALIBRATION, "--refit")
REFIT += ("--refit-tokens", 512, "--refit-epochs", 2)


def on_stand_in(*args, capacity=None):
    limit = {"STAND_IN_BYTES": str(capacity)} if capacity else {}
    done = attempt(*args, "--device", "stand_in", env=ENVIRONMENT | limit)
    assert done.returncode != -signal.SIGSEGV, f"host code may read a device tensor:\n{done.stderr}"
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(params=["stand_in", "cuda"])
def on_device(request):
    """Runs a command there. In a rehearsal of the GPU's checks, the stand-in plays the GPU."""
    if request.param == "cuda" and require("cuda") == "cuda":
        # This also gives each command a process, which a fault on the GPU would leave unusable.
        return lambda *args: winnow(*args, "--device", "cuda", env={"WINNOW_SAVE_SECONDS": "0"})
    return on_stand_in


def variants_in(out):
    return {v["name"]: v for v in json.loads((out / "results.json").read_text())["variants"]}


def defined(values):
    return {key: value for key, value in values.items() if value is not None}


def assert_same_results(found, expected):
    """Of two runs in float32, whose sums differ in their order."""
    ours, theirs = variants_in(found), variants_in(expected)
    assert list(ours) == list(theirs)
    for name, variant in theirs.items():
        assert ours[name]["groups"] == variant["groups"], name
        for source in variant["metrics"]:
            wanted = pytest.approx(defined(figures(variant, source)), rel=1e-3, abs=1e-6)
            assert defined(figures(ours[name], source)) == wanted, (name, source)


def run_on_both(on_device, folder, config, *flags):
    winnow("run", config, *flags, "--out", folder / "cpu")
    on_device("run", config, *flags, "--out", folder / "device")
    assert_same_results(folder / "device", folder / "cpu")
    return variants_in(folder / "device")


def shortened_demo(samples, length, prompts):
    settings = {
        "calibration.samples": samples,
        "calibration.max_length": length,
        "evaluate.prompts.samples": prompts,
        "evaluate.max_new_tokens": 4,
        "evaluate.text.samples": 2,
        "evaluate.text.max_length": length,
    }
    return [DEMO, *(f"--set={key}={value}" for key, value in settings.items())]


def test_the_demo_gives_the_plans_and_scores_of_the_cpu(on_device, tmp_path):
    # Slim is compared on smaller models below. Here another order of sums rounds a few of its first
    # layer's weights differently, and later layers then choose other neurons.
    exact = "--set=compress.methods=[reap,m-smoe,hc-smoe]"
    variants = run_on_both(
        on_device, tmp_path, *shortened_demo(samples=16, length=32, prompts=4), exact
    )
    assert len(variants) == 7


def test_the_demo_runs_in_the_checkpoints_type_by_default(on_device, tmp_path):
    demo = shortened_demo(samples=16, length=16, prompts=2)
    on_device("run", *demo, "--set=compress.ratios=0.5", "--dtype", "auto", "--out", tmp_path)
    with safe_open(tmp_path / "statistics.safetensors", "pt") as statistics:
        assert json.loads(statistics.metadata()["winnow-statistics"])["dtype"] == "bfloat16"
    for name in ("reap-50", "slim-50", "m-smoe-50", "hc-smoe-50"):
        assert figures(variants_in(tmp_path)[name], "held-out")["kl"] > 0


def test_multiple_choice_and_the_depth_study_give_the_results_of_the_cpu(on_device, tmp_path):
    item = {"question": "x = ", "choices": ["1", "def f"], "answer": 0}
    question = {"id": "a", "depth": 1, "question": "What is a list?", "answer": "A sequence."}
    graph = write_rows(tmp_path / "graph.jsonl", [question])
    evaluate = {
        "choices": write_rows(tmp_path / "items.jsonl", [item]),
        "depth": {"path": graph, "max_new_tokens": 4, "judge": "original"},
    }
    config = write_config(tmp_path, {"model": POCKET, "evaluate": evaluate})
    (found,) = run_on_both(on_device, tmp_path, config)["original"]["depth"]
    assert found == pytest.approx(variants_in(tmp_path / "cpu")["original"]["depth"][0], rel=1e-3)


def small_experiment(folder, model, methods):
    """It scores few tokens. A device's memory plan counts on the GPU's tuned scoring, whereas the
    stand-in runs the plain form, which holds their logits several times over."""
    rows = write_ids(folder / "rows.jsonl", random_rows([24] * 12))
    evaluate = {
        "text": write_ids(folder / "text.jsonl", random_rows([6, 4], seed=1)),
        "prompts": write_ids(folder / "prompts.jsonl", random_rows([9, 3], seed=2)),
        "max_new_tokens": 3,
        "temperature": 0.8,
        "top_k": 20,
        "top_p": 0.9,
    }
    compress = {"methods": methods, "ratios": 0.25, "save": "all"}
    config = {"model": model, "calibration": {"data": rows}, "compress": compress}
    return write_config(folder, config | {"evaluate": evaluate})


def test_every_method_gives_the_plan_of_the_cpu(on_device, random_model, tmp_path):
    methods = [method["name"] for method in json.loads(winnow("methods", "--json").stdout)]
    methods += ["reap:protect=true", "hc-smoe:max_tokens=64"]
    variants = run_on_both(
        on_device, tmp_path, small_experiment(tmp_path, random_model("olmoe"), methods)
    )
    assert len(variants) == 1 + len(methods)


FAMILY_METHODS = ["razor", "hc-smoe", "ream", "auto", "reap:refit=true,refit_epochs=1"]
# Fitted weights could round differently, so the default criterion runs on a float32 model above.
FAMILY_METHODS += ["slim:neurons=plain"]

# Each of these has a sibling among the recipes, or is run by another test here.
COVERED = {"qwen-sharded", "granite-renamed", "qwen3.5-text", "llama4-text", "olmoe", "deepseek-v3"}
COVERED |= {"kimi-k2.5", "qwen3-vl", "deepseek-v3.2", "kimi-linear", "nemotron", "granite-hybrid"}


@pytest.mark.parametrize(
    ("on_device", "name"),
    [("stand_in", name) for name in MOE_RECIPES if name not in COVERED]
    + [("cuda", name) for name in MOE_RECIPES],
    indirect=["on_device"],
)
def test_a_family_gives_the_results_of_the_cpu(on_device, random_model, name, tmp_path):
    run_on_both(on_device, tmp_path, small_experiment(tmp_path, random_model(name), FAMILY_METHODS))


PACKABLE = {"hidden_size": 64, "head_dim": 16, "intermediate_size": 32, "num_hidden_layers": 1}


QUANTISED = {
    "fp8": ("deepseek-v3", {}, Fp8("fp8", (8, 16))),
    "mxfp4": ("gpt-oss", {"hidden_size": 64, "intermediate_size": 32}, Mxfp4()),
    "nvfp4": ("mixtral", PACKABLE, nvfp4()),
    "awq": ("mixtral", PACKABLE, Awq()),
    "gptq": ("mixtral", PACKABLE, Gptq(symmetric=False)),
}


@pytest.mark.parametrize(
    ("on_device", "form"),
    [("stand_in", "fp8"), ("stand_in", "mxfp4")]
    + [pytest.param("stand_in", form, marks=pytest.mark.slow) for form in ("nvfp4", "awq", "gptq")]
    + [("cuda", form) for form in QUANTISED],
    indirect=["on_device"],
)
def test_quantised_weights_give_the_results_of_the_cpu(on_device, form, tmp_path):
    name, changes, scheme = QUANTISED[form]
    plain = save_random(name, tmp_path / "plain", **changes)
    tensors = quantize(tensors_of(plain), scheme)
    model = save_quantized(tmp_path / "model", config_of(plain), scheme, tensors)
    config = small_experiment(tmp_path, model, FAMILY_METHODS)
    run_on_both(on_device, tmp_path, config)
    on_device("run", config, "--dtype", "auto", "--out", tmp_path / "default")


def test_refit_lowers_the_errors_as_on_the_cpu(on_device, tmp_path):
    def errors(run, name, *flags):
        run("compress", POCKET, *REFIT, *flags, "--out", tmp_path / name)
        plan = json.loads((tmp_path / name / "winnow-plan.json").read_text())
        return plan["refit"]["held_out_errors"]

    expected = errors(winnow, "cpu")
    for dtype, tolerance in [("float32", 1e-3), ("auto", 0.02)]:
        found = errors(on_device, dtype, "--dtype", dtype)
        assert found[0][1] < found[0][0]
        assert sum(found, []) == pytest.approx(sum(expected, []), rel=tolerance)


# In float32, pocket-moe has a head of 3 MiB and six layers of 5 MiB each.
LAYERS_WITH_PREFETCH = 24 * MIB  # holds the head and two layers, but not all
BLOCKS_OF_EXPERTS = 8 * MIB  # does not hold the head and one layer


def test_a_model_that_streams_gives_the_results_of_a_resident_one(tmp_path):
    config = small_experiment(tmp_path, POCKET, ["hc-smoe"])
    on_stand_in("run", config, "--out", tmp_path / "resident")
    for memory in (LAYERS_WITH_PREFETCH, BLOCKS_OF_EXPERTS):
        out = tmp_path / str(memory)
        done = on_stand_in("run", config, "--memory", f"{memory}B", "--out", out, capacity=memory)
        assert "out of device memory" not in done.stderr
        assert_same_results(out, tmp_path / "resident")


def test_it_says_when_the_memory_holds_less_than_the_batch(tmp_path):
    prompts = write_ids(tmp_path / "prompts.jsonl", random_rows([500] + [2] * 15))
    command = ("generate", POCKET, "--prompts", prompts, "--max-new-tokens", 1, "--force")
    command += ("--memory", "80MiB", "--out", tmp_path / "out")
    (held,) = re.findall(r"holds only (\d+) of 16 seq", on_stand_in(*command, "--batch", 99).stderr)
    assert "holds only" not in on_stand_in(*command, "--batch", held).stderr


def test_scores_against_a_reference_are_those_of_the_cpu(tmp_path):
    pruned, data = tmp_path / "pruned", write_ids(tmp_path / "rows.jsonl", random_rows([24, 9]))
    winnow("compress", POCKET, "--method", "random", "--keep", 16, "--out", pruned)

    def scores(run, name, *flags, **kwargs):
        command = ("score", pruned, "--reference", POCKET, "--data", data)
        done = run(*command, *flags, "--out", tmp_path / name, **kwargs)
        return read_rows(tmp_path / name), done.stderr

    expected = [pytest.approx(row, rel=1e-4) for row in scores(winnow, "cpu")[0]]
    assert scores(on_stand_in, "resident")[0] == expected
    memory = 2 * LAYERS_WITH_PREFETCH
    found, messages = scores(on_stand_in, "streamed", "--memory", f"{memory}B", capacity=memory)
    assert found == expected and "out of device memory" not in messages
    # Both models plan to stay, and the device is too small for the reference alone.
    found, messages = scores(on_stand_in, "shrunk", "--memory", "128MiB", capacity=30 * MIB)
    assert found == expected and "out of device memory" in messages


# A command's flags, and the name of the saved state at whose appearance it is killed.
INTERRUPTED = {
    "calibrate": (
        ("--data", CALIBRATION, "--samples", 12, "--for", "reap", "--memory", "48MiB"),
        "*",
    ),
    "generate": (
        ("--prompts", PROMPTS, "--samples", 2, "--ignore-stop", "--max-new-tokens", 32),
        "*",
    ),
    "compress": (REFIT, "*refit-512"),
}


@pytest.mark.parametrize("name", INTERRUPTED)
def test_saved_work_goes_back_to_the_device(name, tmp_path):
    flags, state = INTERRUPTED[name]
    command = (name, POCKET, *flags, "--dtype", "float32", "--out", tmp_path / "out")
    words = [BUILD / "winnow", *map(str, command), "--device", "stand_in", "--quiet"]
    with subprocess.Popen(words, env=os.environ | ENVIRONMENT) as process:
        while process.poll() is None and not saved_in(tmp_path, state):
            time.sleep(0.001)
        process.kill()
    assert "resuming" in on_stand_in(*command).stderr
