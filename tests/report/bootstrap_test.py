"""Metrics and their intervals: exactly against NumPy on the same draws, and against SciPy."""

import csv
import json

import numpy as np
import pytest
import winnow_internals
from scipy import stats
from support.in_process import caller
from support.report_runs import write_report
from support.simulated_runs import RUNS, Simulation

RESAMPLES = 2000
QUANTILES = [0, 0.01, 0.5, 0.9, 0.99, 1]


def mix(seed, value):
    """SplitMix64, as io/random.h has it."""
    seed, value = (np.atleast_1d(np.asarray(x, dtype=np.uint64)) for x in (seed, value))
    z = seed + (value + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def draws(seed, purpose, size):
    """[1 + RESAMPLES, size]: the indices as they are, and then each resample's."""
    for letter in purpose.encode():
        seed = mix(seed, letter)
    bits = mix(mix(mix(0, seed), np.arange(RESAMPLES))[:, None], np.arange(size))
    return np.vstack([np.arange(size), ((bits >> np.uint64(11)) * 2.0**-53 * size).astype(int)])


def columns(samples):
    return {key: np.array([s[key] for s in samples], float) for key in samples[0] if key != "text"}


def statistics(variant, seed):
    """By source and metric, [1 + RESAMPLES]: the figure and then its replicates."""

    def drawn(samples):
        index = draws(seed, "bootstrap", len(samples))
        return {key: values[index] for key, values in columns(samples).items()}

    figures = {}
    for source, result in variant["text"].items():
        rows = drawn(result["rows"])
        for key in ("nll", "kl", "jsd", "top1"):
            figures[source, key] = np.average(rows[key], axis=1, weights=rows["tokens"])
        figures[source, "perplexity"] = np.exp(figures.pop((source, "nll")))
    for source, result in variant["prompts"].items():
        answers = drawn(result["completions"])
        for key in ("cross_perplexity", "cross_perplexity_no_prompt"):
            figures[source, f"median_{key}"] = np.nanmedian(answers[key], axis=1)
        names = {"mean_length": "tokens", "stop_rate": "stopped", "empty_rate": "empty"}
        for key, field in (names | {"loop_rate": "loops"}).items():
            figures[source, key] = answers[field].mean(axis=1)
        for i, n in enumerate((2, 3, 4)):
            figures[source, f"diversity_{n}"] = np.nanmean(answers["diversity"][..., i], axis=1)
    for source, result in variant["choices"].items():
        items = drawn(result)
        figures[source, "accuracy"] = items["correct"].mean(axis=1)
        figures[source, "accuracy_normalized"] = items["correct_normalized"].mean(axis=1)
    return figures


def over_seeds(variants, run_seed):
    seeds = [statistics(variant, run_seed) for variant in variants]
    index = draws(run_seed, "seeds", len(seeds))
    stacked = {key: np.stack([seed[key] for seed in seeds], axis=1) for key in seeds[0]}
    means = {key: np.take_along_axis(each, index, 1).mean(axis=1) for key, each in stacked.items()}
    for source, key in (key for key in means if key[1].startswith("median_")):
        field = key.removeprefix("median_")
        values = np.array([columns(v["prompts"][source]["completions"])[field] for v in variants])
        prompts = draws(run_seed, "bootstrap", values.shape[1])
        means[source, key] = np.nanmedian(values[index[:, :, None], prompts[:, None]], axis=(1, 2))
    return means


def summary(figure):
    bounds = np.nanquantile(figure[1:], [0.025, 0.975])
    return pytest.approx([figure[0], *bounds], rel=1e-11, abs=1e-13)


def check_metrics(record, figures):
    found = {
        (source, key): list(estimate.values())
        for source, metrics in record["metrics"].items()
        for key, estimate in metrics.items()
        if not key.startswith("kl_p")
    }
    assert found == {key: summary(figure) for key, figure in figures.items()}


def analysed(run, folder, command="results"):
    write_report(run, folder, command)
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize(("samples", "count"), [(2, 2), (3, 1), (7, 7), (12, 150), (40, 25)])
def test_every_replicate_agrees_with_numpy(samples, count):
    random = np.random.default_rng(samples)
    owners, weights = random.integers(samples, size=count), random.uniform(1, 9, count)
    values = random.lognormal(size=count).round(1)  # so that some tie
    request = {"owners": owners.tolist(), "values": values.tolist(), "weights": weights.tolist()}
    request |= {"samples": samples, "seed": 3, "q": QUANTILES}
    answer = winnow_internals.bootstrap(caller(), request)

    expected = np.full((1 + RESAMPLES, 1 + len(QUANTILES)), np.nan)
    for row, index in zip(expected, draws(3, "bootstrap", samples), strict=True):
        drawn = np.repeat(np.arange(count), np.bincount(index, minlength=samples)[owners])
        if len(drawn):
            row[0] = np.average(values[drawn], weights=weights[drawn])
            row[1:] = np.quantile(values[drawn], QUANTILES)
    found = np.column_stack([answer["values"], np.array(answer["resampled"], float)])
    np.testing.assert_allclose(found.T, expected, rtol=1e-13)


@pytest.mark.filterwarnings("ignore:All-NaN slice", "ignore:Mean of empty slice")
def test_the_oracles_metrics_agree_with_numpy(tmp_path):
    run = RUNS["oracle"]()
    for record in analysed(run, tmp_path)["variants"]:
        check_metrics(record, statistics(record, run["seed"]))


def test_seeds_and_paired_differences_agree_with_numpy(tmp_path):
    world = Simulation({"code": 20}, {"wiki": 16, "code": 9}, {"code": 50}, deepest=0)
    seeds = [("reap", 1), ("reap", 2), ("ean", 5), ("reap", 5), ("ean", 2), ("ean", 1)]
    variants = [world.variant(m, 0.5, 0.4 + s / 50, s, empty_rate=0.1) for m, s in seeds]
    run = world.results([*variants, world.variant("dense", None, 0.3, text={})])
    written = analysed(run, tmp_path, "report")

    figures = {}
    for record in written["contenders"]:
        own = [v for v in run["variants"] if v["contender"] == record["name"]]
        own.sort(key=lambda variant: variant["seed"])
        assert record["variants"] == [variant["name"] for variant in own]
        figures[record["name"]] = over_seeds(own, run["seed"])
        check_metrics(record, figures[record["name"]])
        if len(own) > 1:
            mean = np.mean([variant["text"]["wiki"]["kl_tail"][2]["value"] for variant in own])
            tail = {"value": pytest.approx(mean), "low": None, "high": None}
            assert record["metrics"]["wiki"]["kl_p99"] == tail
    assert list(figures) == ["original", "reap-50", "ean-50", "dense"]
    for record in written["variants"][:-1]:
        tails = [record["metrics"]["wiki"][f"kl_p{p}"] for p in (90, 95, 99)]
        assert tails == record["text"]["wiki"]["kl_tail"]

    with (tmp_path / "differences.csv").open(newline="") as file:
        rows = [row for row in csv.reader(file) if not row[3].startswith("kl_p")]
    assert rows[0] == ["name", "versus", "source", "metric", "difference", "low", "high"]
    assert {tuple(row[:4]): list(map(float, row[4:])) for row in rows[1:]} == {
        (a, b, *key): summary(figures[a][key] - figures[b][key])
        for later, a in enumerate(figures)
        for b in list(figures)[:later]
        for key in figures[a].keys() & figures[b].keys()
    }


def test_intervals_agree_with_scipy(tmp_path):
    world = Simulation({"chat": 200}, {"wiki": 60}, {"quiz": 400}, deepest=0)
    run = world.results([world.variant("reap", 0.5, 0.5), world.variant("ean", 0.5, 0.52)])
    written = analysed(run, tmp_path)
    _, reap, ean = written["variants"]
    a, b = (columns(variant["text"]["wiki"]["rows"]) for variant in (reap, ean))
    answers = columns(reap["prompts"]["chat"]["completions"])
    items = columns(reap["choices"]["quiz"])

    def mean(values, tokens, axis):
        return np.average(values, axis, tokens)

    def difference(first, second, tokens, axis):
        return mean(first, tokens, axis) - mean(second, tokens, axis)

    metrics = reap["metrics"]
    for found, statistic, *data in [
        (metrics["wiki"]["kl"], mean, a["kl"], a["tokens"]),
        (metrics["chat"]["median_cross_perplexity"], np.median, answers["cross_perplexity"]),
        (metrics["quiz"]["accuracy"], np.mean, items["correct"]),
        (written["verdict"][0]["difference"], difference, a["kl"], b["kl"], a["tokens"]),
    ]:
        scipys = stats.bootstrap(data, statistic, method="percentile", paired=True, rng=0)
        # Each bound must be a 2.5% tail of SciPy's replicates, within four standard errors.
        error = 4 * np.sqrt(0.025 * 0.975 * (1 / RESAMPLES + 1 / 9999))
        for bound, share in ((found["low"], 0.025), (found["high"], 0.975)):
            least, most = np.quantile(scipys.bootstrap_distribution, [share - error, share + error])
            assert least <= bound <= most


def test_one_sample_has_no_interval(tmp_path):
    for record in analysed(RUNS["one-sample"](), tmp_path)["contenders"]:
        estimates = [each for source in record["metrics"].values() for each in source.values()]
        assert len(estimates) == 18
        assert all(e["value"] is not None and e["low"] is e["high"] is None for e in estimates)
