"""Who is degenerate and who is picked, on cases whose answer is known."""

import json

import numpy as np
import pytest
from scipy import stats
from support.report_runs import answers, chosen, completion, results, scored, variant, write_report
from support.simulated_runs import RUNS

ROWS = np.linspace(0.5, 1.5, 16)  # the KLs of rows that differ far more than the variants do
WOBBLE = np.resize([0.1, -0.1], 16)


def prompts(count=200, loops=0, empty=0, cut=0):
    """The first so many completions have each fault."""
    faults = ({"loops": i < loops, "empty": i < empty, "stopped": i >= cut} for i in range(count))
    return {"chat": answers(completion(2.0, **each) for each in faults)}


def entrant(method, kls=ROWS, ratio=0.5, seed=None, count=200, **faults):
    parts = {"text": {"wiki": scored(kls)}, "prompts": prompts(count, **faults)}
    return variant(method, ratio, seed=seed, **parts)


def original(rows=16, **faults):
    return entrant("original", [0] * rows, None, **faults)


def judge(folder, variants):
    """results.json, and the terminal's summary on one line, without its word on shipping."""
    summary = write_report(results(variants), folder, "results")
    summary = " ".join(summary.split()).partition(" None is called fit to ship")[0]
    return json.loads((folder / "results.json").read_text()), summary


def outcomes(written):
    return [(pick["outcome"], pick["winner"], pick["runner_up"]) for pick in written["verdict"]]


@pytest.mark.parametrize(
    ("count", "before", "after", "fault"),
    [
        (200, {}, {"loops": 19}, None),
        (200, {}, {"loops": 20}, "loops on 10% of the prompts (the original: 0%)"),
        (200, {"loops": 40}, {"loops": 60}, "loops on 30% of the prompts (the original: 20%)"),
        (200, {"loops": 150}, {"loops": 160}, None),
        (200, {"loops": 150}, {}, None),
        (200, {}, {"empty": 19}, None),
        (200, {}, {"empty": 20}, "is empty on 10% of the prompts (the original: 0%)"),
        (200, {}, {"cut": 49}, None),
        (200, {}, {"cut": 50}, "stops on 75% of the prompts (the original: 100%)"),
        (200, {"cut": 100}, {}, None),
        (10, {}, {"loops": 2}, None),
        (10, {}, {"loops": 4}, None),  # by the exact sign test, p is 1/16
        (10, {}, {"loops": 7}, "loops on 70% of the prompts (the original: 0%)"),
        (3, {}, {"loops": 3}, None),
        (1, {}, {"loops": 1}, None),
    ],
)
def test_the_rule_for_degeneracy(tmp_path, count, before, after, fault):
    variants = [original(count=count, **before), entrant("reap", count=count, **after)]
    written, _ = judge(tmp_path, variants)
    for records in (written["variants"], written["contenders"]):
        assert [record["faults"] for record in records] == [[], [fault] if fault else []]
        assert [record["degenerate"] for record in records] == [False, bool(fault)]


def test_a_fault_names_its_source_among_several(tmp_path):
    variants = [original(), entrant("reap")]
    for each, loops in zip(variants, (0, 100), strict=True):
        each["prompts"]["code"] = prompts(loops=loops)["chat"]
    _, summary = judge(tmp_path, variants)
    assert "reap-50 is degenerate: it loops on 50% of the code prompts" in summary


def test_a_flag_must_hold_over_the_seeds(tmp_path):
    seeds = [entrant("reap", seed=seed, loops=90 * (seed == 1)) for seed in range(3)]
    written, _ = judge(tmp_path, [original(), *seeds])
    assert [record["degenerate"] for record in written["variants"]] == [False, False, True, False]
    assert written["contenders"][1]["faults"] == []
    seeds = [entrant("reap", seed=seed, loops=20 + 10 * seed) for seed in range(3)]
    written, _ = judge(tmp_path, [original(), *seeds])
    assert written["contenders"][1]["faults"] == ["loops on 15% of the prompts (the original: 0%)"]


def test_a_flag_must_hold_over_many_comparisons(tmp_path):
    variants = [original(count=32), entrant("reap", count=32, loops=7)]
    assert judge(tmp_path, variants)[0]["contenders"][1]["degenerate"]
    variants += [entrant(f"m{i}", count=32) for i in range(20)]
    assert not judge(tmp_path, variants)[0]["contenders"][1]["degenerate"]


def test_a_flag_alone_loses_to_no_rival(tmp_path):
    variants = [original(), entrant("reap", ROWS / 2, loops=24), entrant("ean", loops=18)]
    written, summary = judge(tmp_path, variants)
    assert [c["degenerate"] for c in written["contenders"]] == [False, True, False]
    assert outcomes(written) == [("best_degenerate", "reap-50", "ean-50")]
    assert "reap-50 comes first, but is degenerate. The KL of reap-50 is 0.500" in summary


def test_a_variant_competes_at_the_size_that_it_really_has(tmp_path):
    def sized(method, kl, ratio, removed):
        return entrant(method, kl * ROWS, ratio) | {"removed": removed}

    rounded = sized("reap:multiple_of=8", 0.3, 0.35, 0.25)
    rivals = [sized("ean", 0.2, 0.25, 0.25), sized("ean", 0.5, 0.35, 11 / 32)]
    written, summary = judge(
        tmp_path, [original(), rounded, *rivals, sized("slim", 0.4, 0.35, 0.355)]
    )
    assert outcomes(written) == [
        ("clear", "ean-25", rounded["name"]),
        ("clear", "slim-35", "ean-35"),
    ]
    assert [(p["ratio"], p["removed"]) for p in written["verdict"]] == [
        (0.25, 0.25),
        (0.35, 11 / 32),
    ]
    assert "At 34.4% on wiki" in summary


def test_the_tested_interval_is_students_for_the_runs_number_of_contests(tmp_path):
    lead = 0.05 + np.random.default_rng(0).normal(0, 0.1, 16)
    for contests in (1, 3):
        ratios = [0.25, 0.5, 0.75][:contests]
        pairs = [
            entrant(m, k, r) for r in ratios for m, k in (("reap", ROWS), ("ean", ROWS + lead))
        ]
        found = judge(tmp_path, [original(), *pairs])[0]["verdict"][0]["tested_difference"]
        low, high = stats.ttest_rel(ROWS, ROWS + lead).confidence_interval(1 - 0.04 / contests)
        assert found["value"] == pytest.approx((low + high) / 2)
        # The variance comes from 2,000 resamples, so its root has a standard error of 1.6%.
        assert found["high"] - found["low"] == pytest.approx(high - low, rel=0.05)


def test_the_lowest_cross_perplexity_does_not_win_the_oracles_run(tmp_path):
    written, _ = judge(tmp_path, RUNS["oracle"]()["variants"])
    half = {c["name"]: c for c in written["contenders"] if c["ratio"] == 0.5}
    lowest = min(half, key=lambda n: half[n]["metrics"]["chat"]["median_cross_perplexity"]["value"])
    assert lowest == "hc-smoe-50"
    assert {lowest, "m-smoe-50"} <= set(written["verdict"][1]["degenerate"])


def test_pairing_makes_a_small_steady_lead_clear(tmp_path):
    written, summary = judge(tmp_path, [original(), entrant("ean", ROWS + 0.01), entrant("reap")])
    assert outcomes(written) == [("clear", "reap-50", "ean-50")]
    pick = written["verdict"][0]
    assert list(pick["difference"].values()) == pytest.approx([-0.01] * 3)
    assert pick["checked"] and not pick["compact_only"]
    assert summary.endswith(
        "At 50% on wiki, reap-50 is the best of these. The KL of reap-50 is 1.00, against 1.01 for "
        "ean-50. The paired difference is -0.0100, and its interval over 16 samples, -0.0100 to "
        "-0.0100, excludes 0."
    )


def test_an_unsteady_lead_is_too_close_to_call(tmp_path):
    rivals = [entrant("ean", ROWS + 0.01 + WOBBLE), entrant("man", ROWS + 0.02 - WOBBLE)]
    written, summary = judge(
        tmp_path, [original(), entrant("reap"), *rivals, entrant("x", 2 * ROWS)]
    )
    assert outcomes(written) == [("too_close", "reap-50", "ean-50")]
    assert "reap-50 and ean-50 are too close to call" in summary and "best" not in summary
    assert summary.endswith("includes 0. Not clearly behind: man-50.")


def test_equal_variants_are_too_close_to_call(tmp_path):
    written, _ = judge(tmp_path, [original(), entrant("reap"), entrant("ean")])
    assert outcomes(written) == [("too_close", "reap-50", "ean-50")]


def test_seeds_that_disagree_leave_a_lead_unclear(tmp_path):
    leads = {"reap": (0, 0, 0), "ean": (0.1, -0.06, 0.02)}
    seeds = [entrant(m, ROWS + leads[m][seed], seed=seed) for m in leads for seed in range(3)]
    written, summary = judge(tmp_path, [original(), *seeds])
    assert outcomes(written) == [("too_close", "reap-50", "ean-50")]
    assert "reap-50 comes first, on too few seeds to tell." in summary


def test_a_variant_that_clearly_loops_more_loses_but_is_not_hidden(tmp_path):
    variants = [original(), entrant("m-smoe", ROWS / 2, loops=160), entrant("hc-smoe")]
    variants += [entrant("reap", ratio=0.75, empty=200), entrant("reap", ratio=0.25)]
    written, summary = judge(tmp_path, variants)
    assert outcomes(written) == [
        ("unopposed", "reap-25", None),
        ("only_sound", "hc-smoe-50", None),
        ("all_degenerate", None, None),
    ]
    assert [pick["compact_only"] for pick in written["verdict"]] == [False, True, False]
    assert "only hc-smoe-50 is not degenerate" in summary
    assert "every variant is degenerate" in summary
    assert "m-smoe-50 has the lowest KL, 0.500, but it loops on 80% of the prompts (hc-" in summary
    assert "takes 10.6 MB only in the compact layout; in the stock layout it takes 17.6" in summary


@pytest.mark.parametrize(("factor", "bold"), [(0.5, False), (1, False), (2, True)])
def test_a_winner_by_faults_is_bold_only_if_its_figure_is_better_too(tmp_path, factor, bold):
    variants = [original(), entrant("reap"), entrant("ean", ROWS * factor, loops=160)]
    written, _ = judge(tmp_path, variants)
    assert outcomes(written) == [("only_sound", "reap-50", None)]
    write_report(results(variants), tmp_path / "report")
    (table,) = tmp_path.glob("report/tables/kl-*.md")
    assert ("**" in table.read_text()) == bold


def test_a_compact_winner_comes_with_the_best_in_the_stock_layout(tmp_path):
    rivals = [entrant(m, ROWS * factor) for m, factor in (("hc-smoe", 2), ("ean", 4), ("reap", 3))]
    written, summary = judge(tmp_path, [original(), entrant("m-smoe"), *rivals])
    assert outcomes(written) == [("clear", "m-smoe-50", "hc-smoe-50")]
    assert written["verdict"][0]["best_stock"] == "reap-50"
    assert summary.endswith("The best that needs no compact layout is reap-50.")


def test_outside_variants_compete_only_at_a_ratio(tmp_path):
    theirs = entrant("theirs", ROWS / 2, None) | {"ratio": 0.5, "prompts": {}}
    unscored = entrant("unscored", ratio=None) | {"ratio": 0.5, "text": {}}
    variants = [original(), entrant("reap"), theirs, unscored, entrant("dense", ROWS / 4, None)]
    written, summary = judge(tmp_path, variants)
    assert outcomes(written) == [("clear", "theirs", "reap-50")]
    assert written["verdict"][0]["unranked"] == ["unscored"]
    assert not written["verdict"][0]["checked"] and "theirs answered no prompts" in summary


def test_a_kl_that_is_undefined_on_one_row_is_not_ranked(tmp_path):
    broken = entrant("reap")
    broken["text"]["wiki"]["rows"][3]["kl"] = None
    written, summary = judge(tmp_path, [original(), broken])
    assert outcomes(written) == [("unmeasured", None, None)]
    assert summary.endswith("Not ranked, for lack of a KL: reap-50.")


def test_one_sample_gives_an_order_and_no_more(tmp_path):
    written, summary = judge(tmp_path, [original(1), entrant("reap", [0.3]), entrant("ean", [0.2])])
    assert outcomes(written) == [("too_few", "ean-50", "reap-50")]
    assert summary.endswith("one sample gives no interval.")


@pytest.mark.parametrize(("rows", "outcome"), [(9, "too_few"), (10, "clear")])
def test_nothing_wins_on_a_few_samples(tmp_path, rows, outcome):
    variants = [original(rows), entrant("reap", ROWS[:rows]), entrant("ean", ROWS[:rows] + 0.1)]
    written, summary = judge(tmp_path, variants)
    assert outcomes(written) == [(outcome, "reap-50", "ean-50")]
    assert ("is the best" in summary) == (outcome == "clear")


def test_without_text_the_normalised_accuracy_decides(tmp_path):
    def quizzed(method, ratio, plain, normalized):
        items = chosen(np.arange(100) < plain, np.arange(100) < normalized)
        return variant(method, ratio, text={}, choices={"quiz": items})

    variants = [("original", None, 90, 90), ("reap", 0.5, 80, 60), ("ean", 0.5, 50, 70)]
    written, summary = judge(tmp_path, [quizzed(*each) for each in variants])
    assert outcomes(written) == [("clear", "ean-50", "reap-50")]
    assert "The paired difference is +10.0 pts" in summary
    assert "Degeneracy was not checked." in summary

    for benchmark, winner in [("hellaswag", "ean-50"), ("winogrande", "reap-50")]:
        run = results([quizzed(*each) for each in variants])
        run["sources"][0]["benchmark"] = benchmark
        (tmp_path / benchmark).mkdir()
        write_report(run, tmp_path / benchmark, "results")
        [pick] = json.loads((tmp_path / benchmark / "results.json").read_text())["verdict"]
        assert pick["winner"] == winner


@pytest.mark.parametrize(
    ("case", "sentence"),
    [("no-kl", "No variant is named."), ("depth-only", "There is nothing to choose between.")],
)
def test_a_run_without_a_pick_says_why(tmp_path, case, sentence):
    assert sentence in write_report(RUNS[case](), tmp_path, "results")
    assert json.loads((tmp_path / "results.json").read_text())["verdict"] == []
