"""Experiments from a dict, and their results."""

import json
import shutil
from xml.etree import ElementTree

import datasets
import nbclient
import nbformat
import pandas
import pytest
import winnow_moe as winnow
from support.paths import RELEASE_1, ROOT

HOSTILE = "=1+1 <b>$x$</b> \U0001f600"


@pytest.fixture(scope="module")
def config(model, rows):
    return {
        "model": model,
        "calibration": {"data": datasets.Dataset.from_dict({"input_ids": rows})},
        "compress": {"methods": ["reap", "hc-smoe"], "ratios": [0.25]},
        "evaluate": {
            "prompts": winnow.Data(["def f(", "class", "import"], name=HOSTILE),
            "tasks": [{"question": "What is 1 + 1?", "answer": 2}],
            "max_new_tokens": 32,
        },
    }


@pytest.fixture(scope="module")
def results(config, tmp_path_factory):
    return winnow.run(config, out=tmp_path_factory.mktemp("run"))


def test_tables_and_figures_are_the_folders(results):
    assert results.json == json.loads((results.folder / "results.json").read_text())
    assert results.verdict[0]["outcome"] and "reap-25" in str(results)
    for name, table in [("results", results.table), ("differences", results.differences)]:
        theirs = pandas.read_csv(results.folder / f"{name}.csv")
        theirs["source"] = theirs["source"].str.removeprefix("'")  # for spreadsheets
        pandas.testing.assert_frame_equal(table.to_pandas(), theirs, check_dtype=False)
    assert set(results.completions["source"]) == {HOSTILE} and len(results.marks) == 3
    assert len(results.depth) == 0
    drawn = {path.stem: path.read_text() for path in results.folder.glob("figures/*.svg")}
    assert {name: figure._repr_svg_() for name, figure in results.figures.items()} == drawn


def test_a_users_text_stays_text_in_a_notebook(results):
    for shown in (results, results.completions):
        page = ElementTree.fromstring(shown._repr_html_())
        assert HOSTILE in "".join(page.itertext()) and "mathjax_ignore" in page.get("class")


def test_the_same_dict_reuses_every_stage_and_an_override_adds_to_it(config, results, tmp_path):
    out = shutil.copytree(results.folder, tmp_path / "out")
    before = winnow.run(config, out=out)
    assert all(one["reused"] for one in before.json["timings"])
    overrides = {"compress.methods": ["reap", "frequency"]}
    assert "frequency-25" in winnow.dry_run(config, out=out, overrides=overrides)
    earlier = winnow.read_results(out)
    assert "frequency-25" in winnow.run(config, out=out, overrides=overrides).table["name"]
    assert "frequency-25" not in earlier.table["name"]


def test_a_report_takes_scores_from_memory(results, tmp_path):
    scores = [
        {"variant": name, "id": sample, "score": sample < right}
        for name, right in [("original", 4), ("reap-25", 3), ("hc-smoe-25", 1)]
        for sample in range(4)
    ]
    graded = winnow.report(results, scores=scores, methods="reap", max_kl=9, out=tmp_path / "out")
    found = {row["name"]: row["value"] for row in graded.table if row["source"] == "scores"}
    assert found == {"original": 1, "reap-25": 0.75} and graded.json["shipping"]
    assert (graded.folder / "report.html").exists()


def test_a_run_of_release_1_is_read():
    [file] = RELEASE_1.rglob("results.json")
    names = [variant["name"] for variant in json.loads(file.read_text())["variants"]]
    assert set(winnow.read_results(file.parent).table["name"]) == set(names)


def test_a_fault_in_a_dict_names_its_key(config, tmp_path):
    wrong = config | {"compress": {"methods": ["reap"], "ratios": [1.5]}}
    with pytest.raises(winnow.InputError, match=r"^the config: compress\.ratios\.0: "):
        winnow.run(wrong, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_notebook_invents_a_merge_and_draws_its_violins(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "invent-a-merge.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert len(cells[1].source.splitlines()) < 25 and "winnow.Merge" in cells[1].source
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    *progress, shown = cells[3].outputs
    assert "<img" in shown.data["text/html"] and "absorb-50" in shown.data["text/html"]
    assert "100%" in json.dumps(progress)
    violins = (tmp_path / "runs" / "absorb" / "figures" / "cross-perplexity.csv").read_text()
    assert all(f"{name}-25" in violins for name in ("absorb", "reap", "m-smoe", "hc-smoe"))
