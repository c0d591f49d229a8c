"""An export's model card, read by huggingface_hub and by a Markdown parser."""

import json
import re
import shlex
import shutil

from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from support.cli import read_rows, winnow, write_rows
from support.experiments import Run, figures
from support.paths import ORACLE, POCKET

ORIGINAL = """---
license: other
license_name: "mine: 1.0"
language: [en, "no"]
base_model: org/its-own-base
datasets: [org/data]
model-index: [{name: it, results: []}]
---
| MMLU | 99.9 |
"""


def rows(path):
    return write_rows(path, read_rows(ORACLE / "evaluation.jsonl")[:2])


def blocks(folder):
    tokens = MarkdownIt().parse(ModelCard.load(folder / "README.md").text)
    return [token.content for token in tokens if token.type == "fence"]


def weights(folder):
    return [path.read_bytes() for path in sorted(folder.glob("*.safetensors"))]


def assert_no_path(folder, scratch):
    for name in ("README.md", "winnow-plan.json"):
        assert not re.search(f"{scratch.name}|{POCKET.parent}", (folder / name).read_text()), name


def test_a_card_has_the_hubs_metadata_and_commands_that_make_the_same_weights(tmp_path):
    cached = shutil.copytree(POCKET, tmp_path / "models--org--pocket" / "snapshots" / "abc")
    (cached / "README.md").write_text(ORIGINAL)
    data, out = rows(tmp_path / "my <b>`rows`'.jsonl"), tmp_path / "out"
    flags = ("--method", "reap", "--ratio", "25%", "--max-length", 64, "--seed", 3, "--json")
    summary = json.loads(winnow("compress", cached, "--data", data, *flags, "--out", out).stdout)

    card = ModelCard.load(out / "README.md")
    assert card.data.to_dict() == {
        "base_model": "org/pocket",
        "language": ["en", "no"],
        "library_name": "transformers",
        "license": "other",
        "license_name": "mine: 1.0",
        "tags": ["moe", "compressed", "winnow"],
    }
    assert (out / "ORIGINAL_README.md").read_text() == ORIGINAL
    assert "99.9" not in card.text and "has not been evaluated" in card.text
    assert f"| Weights | 17.6 MB | {summary['bytes'] / 1e6:.1f} MB |" in card.text
    assert "| Distinct experts in a layer | 32 | 24 |" in card.text
    assert "<b>" not in MarkdownIt().render(card.text)
    assert_no_path(out, tmp_path)
    for command in blocks(out):
        words = shlex.split(command.replace("THIS_FOLDER", "out"))
        assert words[:3] == ["winnow", "compress", "org/pocket"]
        winnow("compress", cached, *words[3:], cwd=tmp_path)
        assert weights(tmp_path / "again") == weights(out)
        shutil.rmtree(tmp_path / "again")

    twice = tmp_path / "twice"
    winnow("compress", out, "--method", "random", "--keep", 16, "--out", twice)
    assert (twice / "ORIGINAL_README.md").read_text() == ORIGINAL
    assert (twice / "ORIGINAL_README-2.md").read_text() == (out / "README.md").read_text()
    assert ModelCard.load(twice / "README.md").data.base_model is None


def test_a_runs_checkpoints_and_plans_get_its_results(tmp_path, pocket_copy):
    for name in ("a", "b", "c"):
        (tmp_path / name).mkdir()
    text = [
        {"path": rows(tmp_path / "a/rows.jsonl"), "name": "held-out"},
        rows(tmp_path / "b/rows.jsonl"),
    ]
    write_rows(tmp_path / "c/1.jsonl", [{"question": "?", "answer": "x"}])
    task = {
        "path": tmp_path / "c/*.jsonl",
        "template": "A=/opt/bin/{{question}}",
        "stop": ["/* a */ b"],
    }
    config = {
        "model": pocket_copy,
        "calibration": {"data": {"path": "self:broad", "samples": 2, "max_length": 64}},
        "compress": {"methods": ["reap"], "ratios": [0.25], "save": "all"},
        "evaluate": {"text": text, "limits": {"kl": 0.01}, "tasks": task | {"max_new_tokens": 1}},
    }
    run = Run(tmp_path, config)
    saved, plan = run.out / "checkpoints/reap-25", run.out / "variants/reap-25/winnow-plan.json"
    text = (saved / "README.md").read_text()
    assert f"| KL | 0 | {figures(run.variants['reap-25'], 'held-out')['kl']:#.3g} (" in text
    assert "It does not meet the run's limits: its KL on held-out is" in text
    assert_no_path(saved, tmp_path)

    (tmp_path / "experiment.yaml").write_text(blocks(saved)[0])
    winnow("run", "experiment.yaml", cwd=tmp_path)
    again = (tmp_path / "runs/experiment/resolved-config.yaml").read_text()
    assert again == (run.out / "resolved-config.yaml").read_text()
    assert weights(tmp_path / "runs/experiment/checkpoints/reap-25") == weights(saved)

    winnow("compress", pocket_copy, "--plan", plan, "--out", tmp_path / "later")
    assert (tmp_path / "later/README.md").read_text() == text
    plan.write_text(plan.read_text() + "\n")
    winnow("compress", pocket_copy, "--plan", plan, "--out", tmp_path / "edited")
    assert "has not been evaluated" in (tmp_path / "edited/README.md").read_text()
