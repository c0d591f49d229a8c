"""`winnow run`: its config, its folder, and what a second run reuses."""

import csv
import json
import os
import shutil

import pytest
from support.cli import edit_json, groups_of, output_rows, read_rows, refused, winnow, write_rows
from support.experiments import figures, without_timings
from support.paths import ORACLE, POCKET, ROOT

GENERATIONS = "prompts/prompts/generations.jsonl"
CONFIG = """\
model: model
calibration:
  data: [{path: self, samples: 6}, text.jsonl]
  max_length: 48
compress:
  methods: [reap, m-smoe]
  ratios: [25%]
  save: [reap]
evaluate:
  prompts: prompts.jsonl
  text: {path: self, samples: 2, max_length: 40}
  max_new_tokens: 12
"""


class Project:
    def __init__(self, folder):
        self.folder, self.config, self.out = folder, folder / "x.yaml", folder / "out"
        self.config.write_text(CONFIG)
        write_rows(folder / "prompts.jsonl", read_rows(ORACLE / "prompts.jsonl")[:4])
        write_rows(folder / "text.jsonl", [{"text": "import os\nprint(os.getcwd())\n"}])

    def stamps(self):
        if not self.out.exists():
            return {}
        stages = json.loads((self.out / "winnow-run.json").read_text())["stages"]
        # A checkpoint's card changes with the results, and its config only with its weights.
        paths = {n: self.out / n / ("config.json" * n.startswith("checkpoints")) for n in stages}
        return {name: path.stat().st_mtime_ns for name, path in paths.items() if path.exists()}

    def run(self, *flags):
        """The stages that it made."""
        before = self.stamps()
        done = winnow("run", self.config, "--out", self.out, *flags)
        self.printed, self.warnings = done.stdout, done.stderr
        return {name for name, stamp in self.stamps().items() if before.get(name) != stamp}

    def variants(self):
        results = json.loads((self.out / "results.json").read_text())
        return {variant["name"]: variant for variant in results["variants"]}


@pytest.fixture
def project(tmp_path, pocket_copy):
    return Project(tmp_path)


def test_the_run_equals_the_single_commands_on_its_saved_checkpoint(project, tmp_path):
    project.run()
    saved, result = project.out / "checkpoints" / "reap-25", project.variants()["reap-25"]
    assert groups_of(saved) == groups_of(project.out / "variants" / "reap-25")
    assert os.listdir(saved.parent) == ["reap-25"]
    assert result["bytes"] == json.loads(winnow("inspect", saved, "--json").stdout)["bytes"]

    generations, scores = tmp_path / "generations.jsonl", tmp_path / "scores.jsonl"
    flags = ("--prompts", tmp_path / "prompts.jsonl", "--max-new-tokens", 12)
    rows = output_rows(generations, "generate", saved, *flags)
    assert rows == read_rows(project.out / "variants" / "reap-25" / GENERATIONS)
    completions = result["prompts"]["prompts"]["completions"]
    for key, flags in [("cross_perplexity", ()), ("cross_perplexity_no_prompt", ("--no-prompt",))]:
        rows = output_rows(scores, "score", POCKET, "--data", generations, *flags)
        assert [row["perplexity"] for row in rows] == [c[key] for c in completions]
    text = project.out / "data" / "held-out" / "self.jsonl"
    rows = output_rows(scores, "score", saved, "--data", text, "--reference", POCKET)
    assert sum(row["kl"] for row in rows) / 2 == pytest.approx(figures(result, "self")["kl"])

    seen = read_rows(project.out / "data" / "calibration" / "self.jsonl")
    starts = [row["completion_ids"][:39] for row in seen]
    assert not any(row["completion_ids"] in starts for row in read_rows(text))


def test_the_report_is_drawn_again_from_results_alone(project, tmp_path):
    project.run()
    names = [row["name"] for row in csv.DictReader((project.out / "results.csv").open())]
    assert list(dict.fromkeys(names)) == ["original", "reap-25", "m-smoe-25"]
    alone = tmp_path / "alone"
    alone.mkdir()
    shutil.copy(project.out / "results.json", alone)
    assert winnow("report", alone).stdout.split("Report:")[0] == project.printed.split("Report:")[0]
    for name in ("report.html", "results.csv", "figures/cross-perplexity-no-prompt.svg"):
        assert (alone / name).read_bytes() == (project.out / name).read_bytes()


def test_a_stage_is_reused_only_while_what_made_it_is_unchanged(project, tmp_path):
    everything = project.run()
    results = without_timings(project.out)
    assert project.run() == set()

    damaged = f"variants/reap-25/{GENERATIONS}"
    (project.out / damaged).write_text("{}\n")
    (project.out / "variants/m-smoe-25/text/self/text-scores.jsonl").unlink()
    assert project.run() == {damaged, "variants/m-smoe-25/text/self/text-scores.jsonl"}
    assert without_timings(project.out) == results

    made = project.run("--set", "compress.ratios=[0.25, 0.5]")
    assert {name.split("/")[1] for name in made} == {"reap-50", "m-smoe-50"}
    made = project.run("--set", "evaluate.max_new_tokens=5")
    assert {name.split("/")[2] for name in made} == {"prompts"}

    write_rows(tmp_path / "text.jsonl", [{"text": "int main() { return 0; }"}])
    made = project.run()
    assert {"statistics.safetensors", "checkpoints/reap-25"} <= made
    assert "data/calibration/self.jsonl" not in made

    edit_json(tmp_path / "model" / "config.json", rope_theta=20000.0)
    assert project.run() == everything
    assert "data/calibration/self.jsonl" in project.run("--seed", 1)


def test_fewer_methods_or_other_weights_need_no_new_calibration(project):
    project.run("--set", "compress.methods=[reap, m-smoe, ean]")
    assert project.run() == set()
    assert "no part of these results: variants/ean-25" in project.warnings
    shutil.rmtree(project.out / "variants" / "m-smoe-25" / "winnow-plan")
    assert project.run() == {"variants/m-smoe-25/winnow-plan.json"}
    made = project.run("--set", "calibration.data.0.weight=9")
    assert "variants/reap-25/winnow-plan.json" in made and "statistics.safetensors" not in made
    assert "statistics.safetensors" in project.run("--set", "compress.methods=[reap, hc-smoe]")


@pytest.mark.parametrize("name", ["mine.gguf", "README.md"])
def test_what_the_user_wrote_in_a_saved_checkpoint_is_never_removed(project, name):
    project.run()
    mine = project.out / "checkpoints" / "reap-25" / name
    mine.write_text("mine")
    assert "reused" in winnow("run", project.config, "--out", project.out).stderr
    assert name in refused("run", project.config, "--out", project.out, "--seed", 1)
    assert mine.read_text() == "mine"
    assert json.loads((project.out / "results.json").read_text())["seed"] != 1  # they stay


def test_a_saved_checkpoint_follows_its_side_files_and_is_no_input(project, tmp_path):
    project.run()
    (tmp_path / "model" / "README.md").write_text("new")
    assert project.run() == {"checkpoints/reap-25"}
    project.run("--set", "compress.save=[]")
    assert "checkpoints/reap-25" in project.warnings
    own = "evaluate.compare={name: old, model: out/checkpoints/reap-25}"
    assert "another --out" in refused("run", project.config, "--out", project.out, "--set", own)


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_a_run_that_cannot_fit_is_refused_at_once(project, flags):
    flags += ("--memory", "6MiB")
    assert "for the program itself" in refused("run", project.config, "--out", project.out, *flags)
    assert not project.out.exists()


def test_a_resumed_run_keeps_its_date_and_its_resolved_config_repeats_it(project, tmp_path):
    template = "{{ strftime_now('%Y-%m-%d') }} {{ messages[0].content }}"
    (tmp_path / "model" / "chat_template.jinja").write_text(template)
    project.run("--date", "2020-03-04")
    assert project.run() == set()
    generations = read_rows(project.out / "variants" / "original" / GENERATIONS)
    assert generations[0]["prompt"].startswith("2020-03-04 ")
    winnow("run", project.out / "resolved-config.yaml", "--out", tmp_path / "again")
    for name in ("results.csv", "resolved-config.yaml"):
        assert (tmp_path / "again" / name).read_bytes() == (project.out / name).read_bytes()


def test_prompts_or_text_alone(project):
    project.run("--set", "evaluate.text=null")
    original, reap = (project.variants()[name] for name in ("original", "reap-25"))
    answers = original["prompts"]["prompts"]["completions"]
    assert [row["tokens"] for row in reap["text"]["prompts"]["rows"]] == [
        c["tokens"] for c in answers
    ]
    assert figures(reap, "prompts")["kl"] > figures(original, "prompts")["kl"] == 0
    project.run("--set", "evaluate.prompts=null")
    assert not project.variants()["reap-25"]["prompts"]


def test_calibrating_on_the_models_answers(project):
    project.run("--set", "calibration.data={path: self, prompts: prompts.jsonl, samples: 6}")
    rows = read_rows(project.out / "data" / "calibration" / "self.jsonl")
    assert len(rows) == 6 and len({row["prompt"] for row in rows}) == 4
    assert all(
        row["stopped"] or len(row["prompt_ids"] + row["completion_ids"]) == 48 for row in rows
    )


def test_a_dry_run_of_the_demo_writes_nothing(tmp_path):
    demo = ROOT / "experiments" / "configs" / "demo.yaml"
    printed = winnow("run", demo, "--dry-run", cwd=tmp_path).stdout
    assert "hc-smoe-50 (keeps 16" in printed and "runs/demo" in printed
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "phrases"),
    [
        ("  ratios:", "  ratio:", ["x.yaml:7", "'ratio'", "did you mean 'ratios'"]),
        ("samples: 6", "sample: 6", ["x.yaml:3", "calibration.data.0", "'samples'"]),
        ("[25%]", "[25%, 1.5]", ["x.yaml:7", "'1.5'"]),
        ("[25%]", "[0.99]", ["x.yaml:7", "0.99", "at least 4"]),
        ("[25%]", "[25%, 0.25]", ["x.yaml:7", "twice"]),
        ("[25%]", "[]", ["x.yaml:7", "at least one"]),
        ("m-smoe]", "msmoe]", ["x.yaml:6", "'msmoe'", "'m-smoe'"]),
        ("save: [reap]", "save: [ean]", ["x.yaml:8", "'ean'"]),
        ("text.jsonl", "gone.jsonl", ["x.yaml:3", "gone.jsonl"]),
        ("tokens: 12", "tokens: 0", ["x.yaml:12", "'0'"]),
        ("tokens: 12", "tokens: 12\n  prompts: x", ["x.yaml:13", "twice"]),
        ("tokens: 12", "tokens: [12", ["x.yaml:", "not valid YAML"]),
        ("model: model", "model: model\nseeds: [1, 1]", ["x.yaml:2", "twice"]),
        ("m-smoe]", "{name: m-smoe, distanse: cosine}]", ["x.yaml:6", "'distance'"]),
        ("m-smoe]", "{name: m-smoe, distance: [cosine, sine]}]", ["x.yaml:6", "'sine'"]),
        ("m-smoe]", "{name: m-smoe, distance: []}]", ["x.yaml:6", "at least one"]),
        ("prompts.jsonl", "[prompts.jsonl, prompts.jsonl]", ["x.yaml:10", "two sources"]),
        ("tokens: 12", "tokens: 12\n  subspace_layers: 6", ["x.yaml:13", "layer 6"]),
        ("tokens: 12", "tokens: 12\n  compare: {name: a}", ["x.yaml:13", "one of 'model'"]),
        ("model: model", "seed: 1", ["x.yaml", "model", "missing"]),
        ("model: model", "model: nowhere", ["nowhere"]),
    ],
)
def test_a_fault_in_the_config(project, old, new, phrases):
    project.config.write_text(CONFIG.replace(old, new))
    message = refused("run", project.config, "--out", project.out)
    assert all(phrase in message for phrase in phrases), message
    assert not project.out.exists()


@pytest.mark.parametrize(
    ("override", "phrases"),
    [
        ("evalute.prompts=x", ["--set evalute", "'evaluate'"]),
        ("compress.ratios=2", ["--set compress.ratios", "'2'"]),
        ("calibration.data.5.samples=1", ["list of 2", "'5'"]),
        ("model.name=x", ["'model' has no keys"]),
        ("seed", ["key.path=value"]),
    ],
)
def test_a_fault_in_an_override(project, override, phrases):
    message = refused("run", project.config, "--out", project.out, "--set", override)
    assert all(phrase in message for phrase in phrases), message
