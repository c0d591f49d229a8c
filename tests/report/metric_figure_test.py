"""Quality, diversity and JSD by position: the CSV against NumPy, and the SVG against the CSV."""

import numpy as np
import pytest
from support.figure_reading import (
    PIXELS,
    centre,
    drawing,
    groups,
    name_of,
    panels,
    points,
    texts,
    words,
)

CASES = ["everything", "one-sample", "nulls", "many-ratios", "many-methods"]
FEW_PROMPTS = 5


def of_chat(case, kind):
    return f"{kind}-chat" if case == "everything" else kind


def numbers(rows, *keys):
    return np.array([[row[key] or "nan" for key in keys] for row in rows], dtype=float)


def check_estimate(mark, row, key, y):
    """Returns the marker's x."""
    _, *bars, marker = mark
    value, low, high = numbers([row], key, "low", "high")[0]
    assert centre(marker)[1] == pytest.approx(y(value), abs=PIXELS)
    assert (marker.get("fill") == "#ffffff") == (row["degenerate"] == "true")
    assert bool(bars) == bool(row["low"])
    if bars:
        ends = [float(bars[0].get(end)) for end in ("y1", "y2")]
        assert ends == pytest.approx([y(low), y(high)], abs=PIXELS)
        assert low <= value * (1 + 1e-12) and value <= high * (1 + 1e-12)
    return centre(marker)[0]


def quality_of(seeds, metric, source):
    """All seeds have the same samples, so a mean over all of those is the mean of their means."""
    if metric == "kl":
        rows = [row for seed in seeds for row in seed["text"][source]["rows"]]
        return np.average([r["kl"] for r in rows], weights=[r["tokens"] for r in rows])
    if metric == "accuracy":
        return np.mean([item["correct"] for seed in seeds for item in seed["choices"][source]])
    answers = [c for seed in seeds for c in seed["prompts"][source]["completions"]]
    return np.median([c["cross_perplexity"] for c in answers])


@pytest.mark.parametrize("case", [*CASES, "eight-decades", "all-ones", "choices-only"])
def test_quality_against_size(case):
    drawn = drawing(case)
    contenders = drawn.contenders()
    tables = {}
    for row in drawn.rows("quality"):
        variants = contenders[row["contender"]]
        expected = quality_of(variants, row["metric"], row["source"])
        assert float(row["value"]) == pytest.approx(expected, rel=1e-12)
        assert int(row["bytes"]) == variants[0]["bytes"]
        tables.setdefault((row["metric"], row["source"]), {})[row["contender"]] = row
    assert len(tables) == len(drawn.run["sources"])

    found = panels(
        drawn.svg("quality"), logarithmic_y=lambda panel: "perplexity" in words(panel, "title")
    )
    for ((metric, _), table), (panel, x, y) in zip(tables.items(), found, strict=True):
        assert words(panel, "x-title") == "Size of the weights (MB)"
        factor = 100 if metric == "accuracy" else 1
        marks = {name_of(mark): mark for mark in groups(panel, "estimate")}
        assert marks.keys() == table.keys()
        places = {}
        for name, row in table.items():
            at = check_estimate(marks[name], row, "value", lambda v, y=y, f=factor: y(f * v))
            places.setdefault(round(int(row["bytes"]) / 1e6, 1), []).append((at, int(row["bytes"])))
        for cluster in places.values():
            # Those of one size are set apart, around the place of the first.
            at, sizes = np.transpose(cluster)
            assert at.mean() == pytest.approx(x(sizes[0] / 1e6), abs=PIXELS)
            assert np.all(np.diff(at) > 0.5) and np.ptp(at) <= 14 + PIXELS
        lines = {name_of(line): points(line[1]) for line in groups(panel, "method")}
        assert lines.keys() == {row["method"] for row in table.values()} - {""}
        for method, line in lines.items():
            own = sorted((r["ratio"], n) for n, r in table.items() if r["method"] == method)
            stops = ["original", *(name for _, name in own)]
            np.testing.assert_allclose(
                line[::-1], [centre(marks[n][-1]) for n in stops], atol=PIXELS
            )


def test_quality_names_the_models_that_it_shows_and_those_that_it_cannot():
    svg = drawing("everything").svg("quality")
    assert texts(groups(svg, "legend")[0]) == [
        "Original",
        "REAP",
        "ean",
        "M-SMoE",
        "their-pruned",
        "dense",
        "Hollow: degenerate",
    ]
    assert words(svg, "notes").endswith("for want of a size: from-a-file.")


def test_methods_differ_in_their_markers_too():
    legend = groups(drawing("many-ratios").svg("quality"), "legend")[0]
    outlines = [points(shape) - centre(shape) for shape in legend.findall("{*}polygon")]
    assert len({tuple(outline[0].round(1)) for outline in outlines}) == 5
    assert len(legend.findall("{*}circle")) == 1


@pytest.mark.parametrize("case", [*CASES, "oracle", "original-alone"])
def test_diversity(case):
    drawn, figure = drawing(case), of_chat(case, "diversity")
    expected = {}
    for name, variants in drawn.contenders().items():
        shares = np.array(
            [[c["diversity"] for c in v["prompts"]["chat"]["completions"]] for v in variants],
            dtype=float,
        )
        if not np.isnan(shares).all():
            means = np.nanmean(shares, axis=1).mean(axis=0)
            expected |= {(name, n): mean for n, mean in zip((2, 3, 4), means, strict=True)}
    rows = {(row["contender"], int(row["n"])): row for row in drawn.rows(figure)}
    assert {key: float(row["diversity"]) for key, row in rows.items()} == pytest.approx(
        expected, rel=1e-12
    )

    seen = set()
    for panel, x, y in panels(drawn.svg(figure)):
        marks = groups(panel, "estimate")
        assert name_of(marks[0]) == "original"
        for mark in marks:
            n = min((2, 3, 4), key=lambda n: abs(x(n) - centre(mark[-1])[0]))
            check_estimate(mark, rows[name_of(mark), n], "diversity", y)
            seen.add((name_of(mark), n))
    assert seen == rows.keys()


BIN_STARTS = np.r_[1:33, 33:65:2, 65:129:4, 129:257:8, 257:513:16, 513:1025:32]


def pooled_positions(variants):
    """Position, prompts, mean, low and high, over the seeds and each bin of positions."""
    parts = np.array(
        [
            [i + 1, p["prompts"], *(p["jsd"][key] for key in ("value", "low", "high"))]
            for variant in variants
            for i, p in enumerate(variant["prompts"]["chat"]["positions"])
            if p["jsd"]["value"] is not None
        ],
        dtype=float,
    )
    bins = np.digitize(parts[:, 0], BIN_STARTS)
    for index in np.unique(bins):
        position, prompts, mean, *ends = parts[bins == index].T
        ends = [
            np.nan
            if np.isnan(end).all()
            else np.average(np.where(np.isnan(end), mean, end), weights=prompts)
            for end in ends
        ]
        position = np.unique(position)
        per_seed = prompts.sum() / len(position) / len(variants)
        yield [position.mean(), per_seed, np.average(mean, weights=prompts), *ends]


@pytest.mark.parametrize("case", [*CASES, "holes", "long-completions"])
def test_jsd_by_position(case):
    drawn, figure = drawing(case), of_chat(case, "jsd-by-position")
    expected = {
        name: np.array(list(pooled_positions(variants)))
        for name, variants in drawn.contenders().items()
        if variants[0]["prompts"]["chat"]["positions"]
    }
    for name, table in expected.items():
        rows = [row for row in drawn.rows(figure) if row["contender"] == name]
        stored = numbers(rows, "position", "prompts", "jsd", "low", "high")
        np.testing.assert_allclose(stored, table, rtol=1e-12)

    svg = drawn.svg(figure)
    assert "Past position 32" in words(svg, "notes")
    for kind in ("line", "band", "prompts"):
        assert sorted(map(name_of, groups(svg, kind))) == sorted(expected)
    for panel, x, y in panels(svg, logarithmic_x=True):
        for strip in groups(panel, "prompts"):
            position, prompts, *_ = expected[name_of(strip)].T
            np.testing.assert_allclose(
                points(strip[1])[:-1].T, [x(position), y(prompts)], atol=PIXELS
            )
        for line, band in zip(groups(panel, "line"), groups(panel, "band"), strict=True):
            position, prompts, mean, low, high = expected[name_of(line)].T
            firm = np.count_nonzero(prompts >= FEW_PROMPTS)
            curve = np.column_stack([x(position), y(mean)])
            pieces = {"stroke-dasharray" in piece.attrib: points(piece) for piece in line[1:]}
            assert (False in pieces, True in pieces) == (firm > 0, firm < len(curve))
            for dashed, piece in pieces.items():
                part = curve[max(firm - 1, 0) :] if dashed else curve[:firm]
                np.testing.assert_allclose(piece, part, atol=PIXELS)
            assert len(band[1:]) == (firm > 0)
            for outline in band[1:]:
                ends = np.concatenate([high[:firm], low[:firm][::-1]])
                np.testing.assert_allclose(points(outline)[:, 1], y(ends), atol=PIXELS)
