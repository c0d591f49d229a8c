"""What is fit to ship, against limits and outside graders' scores, and a run that was misjudged."""

import json
import lzma

import numpy as np
import pytest
from support.cli import refused, winnow, write_rows
from support.paths import ROOT
from support.report_runs import answers, completion, looping, results, scored, variant, write_report

ROWS = np.linspace(0.9, 1.1, 16)


def entrant(method, ratio, kl, rows=16, **changes):
    return variant(method, ratio, text={"wiki": scored(kl * ROWS[:rows])}, **changes)


def ship(folder, variants, kl):
    run = results(variants, limits=[{"kind": "kl", "source": None, "value": kl}])
    summary = " ".join(write_report(run, folder, "results").split())
    found = json.loads((folder / "results.json").read_text())["shipping"]
    return found["ship"], {c["name"]: c["standing"] for c in found["contenders"]}, summary


SWEEP = [entrant("original", None, 0)]
SWEEP += [entrant("reap", ratio, ratio) for ratio in (0.1, 0.25, 0.5, 0.85)]


def test_the_smallest_that_is_shown_to_meet_the_limits_is_shipped(tmp_path):
    name, standings, summary = ship(tmp_path, SWEEP, kl=0.505)
    assert name == "reap-25"
    assert list(standings.values()) == ["fails", "unproven", "meets", "meets"]
    assert "Ship reap-25: it is the smallest that meets the limits. It takes 14.1 MB;" in summary
    assert "reap-85 fails: its KL on wiki is 0.850, against a limit of 0.505." in summary


def test_nothing_is_shipped_beyond_the_limits_or_without_any(tmp_path):
    assert "Ship none: no variant meets the limits." in ship(tmp_path, SWEEP, kl=0.05)[2]
    summary = write_report(results(SWEEP), tmp_path, "results")
    assert "None is called fit to ship" in summary and "Ship " not in summary
    assert "shipping" not in json.loads((tmp_path / "results.json").read_text())


def test_a_merge_that_only_winnow_loads_small_counts_at_its_stock_size(tmp_path):
    assert ship(tmp_path, [*SWEEP, entrant("m-smoe", 0.5, 0.1)], kl=0.3)[0] == "reap-25"


def test_few_samples_a_bad_seed_and_loops_keep_a_variant_from_shipping(tmp_path):
    few = [entrant("original", None, 0, rows=9), entrant("reap", 0.5, 0.1, rows=9)]
    assert ship(tmp_path, few, kl=1)[:2] == (None, {"reap-50": "unproven"})
    seeds = [entrant("reap", 0.5, kl, seed=seed) for seed, kl in enumerate((0.1, 0.1, 0.4))]
    assert "with seed 2 its KL on wiki is 0.400" in ship(tmp_path, [SWEEP[0], *seeds], kl=0.3)[2]
    pair = [
        entrant(method, ratio, kl, prompts={"chat": answers([answer] * 32)})
        for method, ratio, kl, answer in [
            ("original", None, 0, completion(2.0)),
            ("reap", 0.5, 0.1, looping()),
        ]
    ]
    assert ship(tmp_path, pair, kl=1)[:2] == (None, {"reap-50": "fails"})


def graded(rights, count=400):
    return [
        {"variant": name, "id": i, "score": i < right}
        for name, right in rights.items()
        for i in range(count)
    ]


@pytest.fixture
def run(tmp_path):
    write_report(results([*SWEEP, entrant("ean", 0.25, 0.2)]), tmp_path / "run", "results")
    return tmp_path / "run"


def test_a_graders_scores_get_intervals_a_figure_and_a_say(run, tmp_path):
    rights = {"original": 300, "reap-10": 298, "reap-25": 290, "ean-25": 200, "reap-50": 20}
    scores = write_rows(tmp_path / "tests.jsonl", graded(rights)[::-1])
    before = (run / "results.json").read_bytes()
    limits = ("--max-kl", 0.6, "--min-accuracy-kept", "tests=90%")
    summary = " ".join(winnow("report", run, "--scores", scores, *limits).stdout.split())
    assert "reap-25 14.1 MB 72.5% 68." in summary
    assert "At 25% on wiki, ean-25 is the best" in summary
    assert "At 25% on tests, reap-25 is the best" in summary
    assert "Ship reap-25" in summary
    assert "its accuracy on tests is 5.0%, against a limit of 67.5% (90% of the orig" in summary
    assert '"task_accuracy","tests",0.725,' in (run / "figures/quality.csv").read_text()
    assert (run / "results.json").read_bytes() == before


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (graded({"reap25": 1}), "s.jsonl:1: unknown variant 'reap25'; did you mean 'reap-25'"),
        (graded({"original": 1, "reap-25": 1})[:-1], 'reap-25 has no score for the id "399"'),
        (graded({"original": 1}, 1) * 2, "s.jsonl:2: original has a score for the id 0 already"),
        ([{"variant": "original", "id": 1, "score": None}], "s.jsonl:1: 'score' is missing"),
        ([{"variant": "original", "id": 1, "score": "good"}], "must be a number, true or false"),
    ],
)
def test_bad_scores_are_refused(run, tmp_path, rows, message):
    assert message in refused("report", run, "--scores", write_rows(tmp_path / "s.jsonl", rows))
    assert not (run / "report.html").exists()


def test_a_noisy_sweep_is_judged_by_its_clear_differences(tmp_path):
    """Six methods at three ratios and three seeds, on 16 prompts, as version 0.1.0 stored them."""
    stored = lzma.decompress((ROOT / "tests/data/noisy-verdict.results.json.xz").read_bytes())
    write_report(json.loads(stored), tmp_path, "results")
    written = json.loads((tmp_path / "results.json").read_text())
    assert [pick["leader"] for pick in written["verdict"]] == ["reap-12.5", "reap-25", "reap-50"]
    assert (written["verdict"][1]["outcome"], written["verdict"][1]["winner"]) == (
        "clear",
        "reap-25",
    )
    assert {c["ratio"] for c in written["contenders"] if c["degenerate"]} == {0.5}
    [merged] = (c for c in written["contenders"] if c["name"] == "m-smoe-25")
    seeds = [v for v in written["variants"] if v["contender"] == "m-smoe-25"]
    pooled = [c["cross_perplexity"] for v in seeds for c in v["prompts"]["python"]["completions"]]
    median = merged["metrics"]["python"]["median_cross_perplexity"]["value"]
    assert median == pytest.approx(np.median(pooled)) == pytest.approx(35.8, abs=0.05)
